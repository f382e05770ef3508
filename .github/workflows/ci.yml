name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CGO_ENABLED: "0"

jobs:
  test:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            packages: ./...
          - os: macos-latest
            packages: ./core/... ./engine/... ./platform/... ./agent/...
          - os: windows-latest
            packages: ./platform/osfs ./platform/private ./platform/watch ./agent/state
    steps:
      - name: Keep line ends as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: go vet ${{ matrix.packages }}
      - run: go test ${{ matrix.packages }}
      - name: Check licences
        if: runner.os == 'Linux'
        run: |
          go test -C tools/licences .
          go run -C tools/licences .
      - name: Test on exFAT, NTFS, full disks and power cuts
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends exfat-fuse exfatprogs fuse3 ntfs-3g xfsprogs
          sudo --preserve-env env "PATH=$PATH" go test -p 1 ./platform/osfs ./platform/watch ./conformance/e2e -run '^TestDisks' -disks
