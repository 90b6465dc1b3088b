# Pulls the day's CI history, and uploads the store, the model and the report as artifacts.
# Run it once by hand, with first-run ticked. It also applies corrections, from its input or from a comment on a PR.
name: failsig nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      first-run:
        description: Start a new store if there is none
        type: boolean
        default: false
      correction:
        description: Such as "label 3f9a1c0b2d FLAKY" or "merge 3f9a1c0b2d 77e0d41a9c"
  issue_comment:
    types: [created]

permissions: {}

jobs:
  nightly:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: failsig-store # each run builds on the store of the one before
    permissions:
      actions: read # runs, logs and the last store
      checks: read # time limits and lost runners
      contents: read # failsig.toml, the overrides, and the tests' owners
      pull-requests: read # a run's PR, and the files that it changes
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: your-org/failsig@main # your copy of failsig; pin a commit
        with:
          command: nightly
          first-run: ${{ inputs.first-run || false }}
          correction: ${{ inputs.correction }}

  correct:
    # failsig itself checks that the comment's author has write access.
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/failsig')
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: failsig-store
    permissions:
      actions: write # as above, and to have the PR scored again
      checks: read
      contents: read
      issues: read # the comments
      pull-requests: write # the reply
    steps:
      - uses: actions/checkout@v6
        with:
          sparse-checkout: .github
          persist-credentials: false
      - uses: your-org/failsig@main
        with:
          command: correct
