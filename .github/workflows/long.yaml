# The scenarios that are too slow to run on every change.
name: Long scenarios

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/lab.yaml
    with:
      command: npm ci && npm run test:long && npm run test:platforms
      timeout-minutes: 240
