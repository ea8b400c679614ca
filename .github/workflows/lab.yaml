# Runs one command in a container that can host the lab. The other workflows call this one.
name: Lab

on:
  workflow_call:
    inputs:
      command:
        type: string
        required: true
      timeout-minutes:
        type: number
        required: true

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.timeout-minutes }}
    container:
      # The lab needs root on Debian, and GitHub's runners are Ubuntu.
      image: node:24-bookworm
      # The lab creates namespaces and mounts, so it must be privileged. It also creates cgroups at the top of the
      # hierarchy, which cgroup v2 refuses in a container's own cgroup, because that one has processes in it.
      options: --privileged --cgroupns=host --init
      volumes:
        # The nodes' containerd uses overlayfs, which cannot be stacked on the container's own overlayfs.
        - /var/tmp
        - /lib/modules:/lib/modules:ro
    env:
      # On the same volume as the nodes' disks, so that the nodes share image layers as hard links.
      LAB_CACHE: /var/tmp/etcd-operator-lab-cache
    steps:
      - uses: actions/checkout@v5
        with:
          # The upgrade scenario builds the last release from the history.
          fetch-depth: 0
          persist-credentials: false
      - name: Let root use the checkout, which the runner's user owns
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - name: Load the kernel modules that Kubernetes needs
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends kmod
          modprobe --all overlay br_netfilter
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
          post-cleanup: none
      - name: Run ${{ inputs.command }}
        env:
          COMMAND: ${{ inputs.command }}
        run: sh -ec "$COMMAND"
