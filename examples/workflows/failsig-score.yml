# Whenever a workflow starts or ends on a pull request, scores the commit's jobs and updates one comment and one status.
# It never checks out or runs the pull request's code, so it is safe for forks.
name: failsig score

on:
  workflow_run:
    workflows: ["**"] # all of them, or the status would stay pending when one that is not listed ends last
    types: [in_progress, completed] # a new run or a rerun takes a green status back to pending
  workflow_dispatch:
    inputs:
      sha:
        description: The head commit to score again
        required: true

permissions: {}

jobs:
  score:
    if: >-
      github.event_name != 'workflow_run'
      || github.event.workflow_run.event == 'pull_request'
      || github.event.workflow_run.event == 'merge_group'
      || github.event.workflow_run.event == 'pull_request_target'
      || (github.event.workflow_run.event == 'push'
      && github.event.workflow_run.head_branch != github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 135 # enough to wait for the reruns, and to wait out the hourly rate limit
    # One at a time for each commit, so that the last word is the newest.
    concurrency: failsig-${{ inputs.sha || github.event.workflow_run.head_sha }}
    permissions:
      actions: write # the reruns; and to read runs, logs and the model
      checks: read # time limits and lost runners
      contents: read # failsig.toml and the overrides
      pull-requests: write # the comment
      statuses: write # the commit status
    steps:
      # From trunk, so that a pull request cannot excuse itself.
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          sparse-checkout: .github # and the files at the root
          persist-credentials: false
      - uses: your-org/failsig@main # your copy of failsig; pin a commit
        with:
          command: publish
          sha: ${{ inputs.sha || github.event.workflow_run.head_sha }}
          status: advisory # or gate
          reruns: 3 # FLAKY and UNSURE jobs on each commit, once each
          wait: 60 # minutes; with an app's token, the end of a rerun starts this workflow again, and 0 will do
