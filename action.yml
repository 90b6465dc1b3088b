name: failsig
description: Tell a pull request's own CI failures from flaky ones and broken trunk

inputs:
  command:
    description: >-
      `nightly` to update the history and the model, `publish` to score a commit, `correct` to obey the corrections in
      comments, `run` to run tests with the history, or `records` to keep what your own `failsig run` recorded
    required: true
  token:
    description: The token for GitHub's API
    default: ${{ github.token }}
  settings:
    description: The settings file in the workspace, if it is not failsig.toml
    default: ""
  max-requests:
    description: The most API requests to spend on reading. 800 for nightly and 200 for publish, if not given.
    default: ""
  nightly-workflow:
    description: "publish, run: the file of the only workflow whose model is trusted"
    default: failsig-nightly.yml
  first-run:
    description: "nightly: `true` allows it to start without an earlier store"
    default: "false"
  since:
    description: "nightly: how far back to look for runs that are not stored yet"
    default: 30d
  history-days:
    description: "nightly: how many days of jobs the store keeps"
    default: "90"
  keep-days:
    description: "nightly, correct: how many days to keep each store, model and report that is uploaded"
    default: "30"
  correction:
    description: "nightly: a correction to apply, such as `label 3f9a1c0b2d FLAKY`"
    default: ""
  tickets:
    description: "nightly: `true` to keep an issue for each costly signature, which needs the permission issues: write"
    default: "false"
  alert-url:
    description: "nightly: a webhook's address, from a secret, for news of trunk and of flakes"
    default: ""
  sha:
    description: "publish: the commit to score"
    default: ${{ github.event.workflow_run.head_sha }}
  status:
    description: "publish: `advisory`, or `gate` to fail the commit status when a job blocks"
    default: advisory
  reruns:
    description: "publish: how many FLAKY and UNSURE jobs to rerun on a commit, once each"
    default: "0"
  wait:
    description: "publish: how many minutes to wait for its reruns, whose end starts no workflow under the default token"
    default: "0"
  run:
    description: "run: the test command, such as `pytest tests`"
    default: ""
  working-directory:
    description: "run: the folder to run it in"
    default: .
  score-workflow:
    description: "correct: the workflow that scores a corrected pull request again"
    default: failsig-score.yml
  records:
    description: "records: the file that was given to `failsig run --records`"
    default: failsig-run.jsonl

outputs:
  blocking:
    description: "publish: `true` if any of the jobs that have finished blocks"
    value: ${{ steps.wait.outputs.blocking || steps.publish.outputs.blocking }}
  rerun-job-ids:
    description: "publish: the ids of the jobs worth a rerun, as a JSON list"
    value: ${{ steps.wait.outputs.rerun-job-ids || steps.publish.outputs.rerun-job-ids }}

runs:
  using: composite
  steps:
    - name: Check the command
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        TRUNK: ${{ github.event.repository.default_branch || github.ref_name }}
      run: |
        if [[ ! "$COMMAND" =~ ^(nightly|publish|correct|run|records)$ ]]; then
          echo "::error::The input 'command' must be nightly, publish, correct, run or records."
          exit 2
        fi
        if [[ "$COMMAND" =~ nightly|correct && "$GITHUB_REF_NAME" != "$TRUNK" ]]; then
          echo "::error::Run this workflow on the default branch: a store from any other is never read."
          exit 2
        fi

    # On a self-hosted runner its Python finds its own library only through the environment. But tests keep their Python.
    - id: python
      if: inputs.command != 'records'
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: ${{ inputs.command != 'run' }}

    - name: Install failsig
      id: install
      if: inputs.command != 'records'
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        LIGHT: ${{ (inputs.command == 'publish' || inputs.command == 'run') && '/client' || '' }}
      run: |
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/*}/../lib"
        venv="$RUNNER_TEMP/failsig$LIGHT/venv"
        "$PYTHON" -m venv "$venv"
        "$venv/bin/pip" install --quiet "$GITHUB_ACTION_PATH$LIGHT"
        echo "failsig=$venv/bin/failsig" >> "$GITHUB_OUTPUT"
        echo "libraries=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"

    - name: Run the tests
      if: inputs.command == 'run'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FAILSIG_EXECUTABLE: ${{ steps.install.outputs.failsig }}
        FAILSIG_HISTORY: github
        FAILSIG_CI_TOKEN: ${{ inputs.token }}
        FAILSIG_MATRIX: ${{ toJSON(matrix) }}
        FAILSIG_NIGHTLY_WORKFLOW: ${{ inputs.nightly-workflow }}
        FAILSIG_SETTINGS_FILE: ${{ inputs.settings }}
        FAILSIG_TEST_COMMAND: ${{ inputs.run }}
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
      run: |
        records="$RUNNER_TEMP/failsig/failsig-run.jsonl"
        rm -f "$records"
        set -- run --records "$records" ${FAILSIG_SETTINGS_FILE:+--settings "$FAILSIG_SETTINGS_FILE"}
        eval '"$FAILSIG_EXECUTABLE" "$@" --' "$FAILSIG_TEST_COMMAND"

    # Each artifact costs the nightly run a request, and a plain pass reaches it through the API anyway.
    - name: Look for failures in the records
      id: records
      if: ${{ !cancelled() && (inputs.command == 'run' || inputs.command == 'records') }}
      shell: bash
      env:
        RECORDS: ${{ inputs.command == 'run' && format('{0}/failsig/failsig-run.jsonl', runner.temp) || inputs.records }}
      run: |
        if grep --quiet --no-messages '"failures"' -- "$RECORDS"; then
          echo "artifact=failsig-run-$RANDOM-$RANDOM-$RANDOM" >> "$GITHUB_OUTPUT"
          echo "path=$RECORDS" >> "$GITHUB_OUTPUT"
        fi

    - if: ${{ !cancelled() && steps.records.outputs.artifact != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.records.outputs.artifact }}
        path: ${{ steps.records.outputs.path }}
        retention-days: 7

    - name: Restore what the last nightly run kept
      if: inputs.command != 'records' && inputs.command != 'run'
      shell: bash
      env:
        FAILSIG: ${{ steps.install.outputs.failsig }}
        GH_TOKEN: ${{ inputs.token }}
        FAILSIG_STORE: ${{ runner.temp }}/failsig/store
        FAILSIG_NIGHTLY_WORKFLOW: ${{ inputs.command != 'publish' && github.workflow_ref || inputs.nightly-workflow }}
        COMMAND: ${{ inputs.command }}
        FIRST_RUN: ${{ inputs.first-run }}
      run: |
        # An earlier step of this job may have used the action too.
        rm -rf "$FAILSIG_STORE"
        options=()
        if [[ "$COMMAND" == publish ]]; then options+=(--model-only); fi
        if [[ "$COMMAND" == publish || "$FIRST_RUN" == true ]]; then options+=(--optional); fi
        "$FAILSIG" restore "$GITHUB_REPOSITORY" "${options[@]}"

    - name: Pull history and build the model
      id: nightly
      if: inputs.command == 'nightly'
      shell: bash
      env:
        FAILSIG: ${{ steps.install.outputs.failsig }}
        GH_TOKEN: ${{ inputs.token }}
        FAILSIG_STORE: ${{ runner.temp }}/failsig/store
        FAILSIG_ALERT_URL: ${{ inputs.alert-url }}
        CORRECTION: ${{ inputs.correction }}
        HISTORY_DAYS: ${{ inputs.history-days }}
        MAX_REQUESTS: ${{ inputs.max-requests || 800 }}
        SETTINGS: ${{ inputs.settings }}
        SINCE: ${{ inputs.since }}
        TICKETS: ${{ inputs.tickets == 'true' && '--tickets' || '' }}
      run: |
        failsig() { "$FAILSIG" "$@" ${SETTINGS:+--settings "$SETTINGS"}; }
        # A step that depends on a service must not cost the night: it is reported once the store is safe.
        failed=()
        failsig pull github "$GITHUB_REPOSITORY" --since "$SINCE" --max-requests "$MAX_REQUESTS" --run-records ||
          failed+=(pull)
        failsig prune --keep-days "$HISTORY_DAYS"
        if [[ -n "$CORRECTION" ]]; then failsig correct "$CORRECTION" || failed+=(correct); fi
        failsig nightly --require-store
        if [[ -n "$TICKETS$FAILSIG_ALERT_URL" ]]; then
          failsig notify --repo "$GITHUB_REPOSITORY" ${TICKETS:+"$TICKETS"} ${FAILSIG_ALERT_URL:+--alerts} ||
            failed+=(notify)
        fi
        cat "$FAILSIG_STORE/digest.md" >> "$GITHUB_STEP_SUMMARY"
        echo "failed=${failed[*]}" >> "$GITHUB_OUTPUT"

    - name: Apply the corrections in comments
      id: correct
      if: inputs.command == 'correct'
      shell: bash
      env:
        FAILSIG: ${{ steps.install.outputs.failsig }}
        GH_TOKEN: ${{ inputs.token }}
        FAILSIG_STORE: ${{ runner.temp }}/failsig/store
        SETTINGS: ${{ inputs.settings }}
      run: |
        "$FAILSIG" correct --comments "$GITHUB_REPOSITORY" \
          ${SETTINGS:+--settings "$SETTINGS"}

    - if: inputs.command == 'nightly' || steps.correct.outputs.changed == 'true'
      uses: actions/upload-artifact@v7
      with:
        name: failsig-store
        path: ${{ runner.temp }}/failsig/store
        retention-days: ${{ inputs.keep-days }}
        if-no-files-found: error
        overwrite: true

    - if: inputs.command == 'nightly' || steps.correct.outputs.changed == 'true'
      uses: actions/upload-artifact@v7
      with:
        name: failsig-model
        path: ${{ runner.temp }}/failsig/store/model.failsig
        retention-days: ${{ inputs.keep-days }}
        if-no-files-found: error
        overwrite: true

    - if: inputs.command == 'nightly'
      uses: actions/upload-artifact@v7
      with:
        name: failsig-report
        path: ${{ runner.temp }}/failsig/store/report.html
        retention-days: ${{ inputs.keep-days }}
        if-no-files-found: error
        overwrite: true

    - name: Report what went wrong in the night
      if: steps.nightly.outputs.failed != ''
      shell: bash
      env:
        FAILED: ${{ steps.nightly.outputs.failed }}
      run: |
        echo "::error::These failsig commands failed: $FAILED. The store, the model and the report are uploaded."
        exit 3

    # That workflow knows whether the status gates, and this one must not guess.
    - name: Have the corrected pull requests scored again
      if: steps.correct.outputs.changed == 'true'
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        COMMITS: ${{ steps.correct.outputs.commits }}
        WORKFLOW: ${{ inputs.score-workflow }}
      run: |
        for sha in $(jq --raw-output '.[]' <<< "$COMMITS"); do
          curl --fail --silent --show-error --retry 3 --header @- \
            --data "$(jq --null-input --arg ref "$GITHUB_REF_NAME" --arg sha "$sha" '{ref: $ref, inputs: {sha: $sha}}')" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/$WORKFLOW/dispatches" \
            <<< "Authorization: Bearer $GH_TOKEN"
        done

    - name: Score the commit and publish the verdicts
      id: publish
      if: inputs.command == 'publish'
      shell: bash
      env:
        FAILSIG: ${{ steps.install.outputs.failsig }}
        GH_TOKEN: ${{ inputs.token }}
        FAILSIG_STORE: ${{ runner.temp }}/failsig/store
        MAX_REQUESTS: ${{ inputs.max-requests || 200 }}
        RERUNS: ${{ inputs.reruns }}
        SETTINGS: ${{ inputs.settings }}
        SHA: ${{ inputs.sha }}
        STATUS: ${{ inputs.status }}
      run: |
        "$FAILSIG" publish "$GITHUB_REPOSITORY" --sha "$SHA" --status "$STATUS" \
          --reruns "$RERUNS" --max-requests "$MAX_REQUESTS" ${SETTINGS:+--settings "$SETTINGS"}

    - name: Wait for the reruns, and publish again
      id: wait
      if: steps.publish.outputs.rerunning > 0 && inputs.wait > 0
      shell: bash
      env:
        FAILSIG: ${{ steps.install.outputs.failsig }}
        GH_TOKEN: ${{ inputs.token }}
        FAILSIG_STORE: ${{ runner.temp }}/failsig/store
        MAX_REQUESTS: ${{ inputs.max-requests || 200 }}
        RERUNS: ${{ inputs.reruns }}
        SETTINGS: ${{ inputs.settings }}
        SHA: ${{ inputs.sha }}
        STATUS: ${{ inputs.status }}
        WAIT: ${{ inputs.wait }}
      run: |
        "$FAILSIG" publish "$GITHUB_REPOSITORY" --sha "$SHA" --status "$STATUS" \
          --wait "$WAIT" --reruns "$RERUNS" --max-requests "$MAX_REQUESTS" ${SETTINGS:+--settings "$SETTINGS"}
