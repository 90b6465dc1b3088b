# Include this file in .gitlab-ci.yml. docs/gitlab.md gives the variables and the schedule that it needs.

.failsig:
  image: python:3.12
  inherit:
    default: [tags]
  before_script:
    - failsig_home=$(mktemp -d)
    - python3 -m venv "$failsig_home/venv"
    - export PATH="$failsig_home/venv/bin:$PATH" FAILSIG_STORE="$failsig_home/store"
    - 'test -n "${GITLAB_TOKEN:?add it as a CI/CD variable, and untick Protect, or only protected branches get it}"'
    - package=${FAILSIG_PACKAGE:?set it to the git address of your copy of failsig}
    - case "$FAILSIG_LIGHT $package" in *"#"*) ;; "yes git+"*) package="$package#subdirectory=client" ;; esac
    - pip install --quiet "$package"

# `failsig restore` looks for this job's name, and for its artifact in .failsig/.
failsig-nightly:
  extends: .failsig
  stage: test
  needs: []
  resource_group: failsig-store # each run builds on the store of the one before
  rules:
    - if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
      when: never
    # None of these needs a pipeline variable, which new projects do not allow.
    - if: $CI_PIPELINE_SOURCE == "schedule"
    - if: $CI_PIPELINE_SOURCE != "web"
      when: never
    - if: $FAILSIG_NIGHTLY || $FAILSIG_CORRECTION
    # To press its button is to allow a new store, if there is none.
    - when: manual
      allow_failure: true
      variables: { FAILSIG_NIGHTLY: first-run }
  script:
    - if [ "$FAILSIG_NIGHTLY" = first-run ]; then optional=--optional; fi
    - failsig restore "$CI_PROJECT_PATH" --provider gitlab $optional
    # A step that depends on a service must not cost the night: it fails the job once the store is safe.
    - failsig pull gitlab "$CI_PROJECT_PATH" --since "${FAILSIG_SINCE:-30d}" || failed=3
    - days=${FAILSIG_HISTORY_DAYS:-90}
    - failsig prune --keep-days "$days"
    - if [ -n "$FAILSIG_CORRECTION" ]; then
        failsig correct "$FAILSIG_CORRECTION" --author "$GITLAB_USER_LOGIN" || failed=3; fi
    - failsig nightly --require-store
    - if [ -n "$FAILSIG_TICKETS$FAILSIG_ALERT_URL" ]; then
        failsig notify --provider gitlab --repo "$CI_PROJECT_PATH"
        ${FAILSIG_TICKETS:+--tickets} ${FAILSIG_ALERT_URL:+--alerts} || failed=3; fi
    # GitLab refuses an artifact over its limit, which would lose this night and every later one.
    - if [ "$CI_SERVER_HOST" = gitlab.com ]; then limit=1000; else limit=100; fi
    - |
      while [ "$(tar -czf - -C "$FAILSIG_STORE" . | wc -c)" -gt $((${FAILSIG_ARTIFACT_MEGABYTES:-$limit} * 950000)) ] &&
        [ "$days" -gt 7 ]; do
        days=$((days * 4 / 5))
        echo "warning: the store is too large for an artifact, so it keeps $days days. See FAILSIG_ARTIFACT_MEGABYTES."
        failsig prune --keep-days "$days"
      done
    - rm -rf .failsig && mv "$FAILSIG_STORE" .failsig
    - test -z "$failed"
  artifacts:
    when: always
    expire_in: 30 days
    paths: [.failsig/]

failsig:
  extends: .failsig
  stage: .post
  dependencies: []
  variables: { FAILSIG_LIGHT: "yes" }
  allow_failure: true # a fault of failsig's own does not fail the pipeline
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
      when: always
  script:
    - failsig restore "$CI_PROJECT_PATH" --provider gitlab --model-only --optional
    # GitLab does not start this job again when a retry ends, so it waits.
    - failsig publish "$CI_PROJECT_PATH" --provider gitlab --sha "$CI_COMMIT_SHA" --max-requests 1000
        --status "${FAILSIG_STATUS:-advisory}" --reruns "${FAILSIG_RERUNS:-3}" --wait "${FAILSIG_WAIT_MINUTES:-50}"
