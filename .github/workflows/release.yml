name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          # The newest patch release, since its standard library is shipped.
          go-version: "1.26"
          check-latest: true
          cache: false
      - run: go run ./tools/release -out dist "$GITHUB_REF_NAME"
      - name: Try the packages and the image
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends buildah jq
          sudo tools/release/trial deb dist
          sudo tools/release/trial image dist
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
