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
      command: >-
        export LAB_ETCD_RELEASES=/var/tmp/etcd-releases && .ci/fetch-etcd &&
        npm ci && npm run test:long && npm run test:platforms
      timeout-minutes: 240

  # The other jobs run most scenarios on etcd 3.5. These depend most on the release.
  releases:
    strategy:
      fail-fast: false
      matrix:
        minor: ["3.6", "3.7"]
    uses: ./.github/workflows/lab.yaml
    with:
      command: >-
        export LAB_ETCD_RELEASES=/var/tmp/etcd-releases E2E_ETCD_MINOR=${{ matrix.minor }} && .ci/fetch-etcd &&
        npm ci && npm run test:e2e -- e2e/maintenance/ && npm run test:long -- e2e/maintenance/ e2e/plugin/usage
      timeout-minutes: 120
