# Its end starts failsig-score.yml, so that a pull request that runs no other workflow gets its status too.
# Keep this file's name: failsig knows by it that this is no test.
name: failsig start

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled]

permissions: {}

jobs:
  start:
    runs-on: ubuntu-latest
    steps:
      - run: "true"
