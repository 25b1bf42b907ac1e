name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}

jobs:
  build:
    strategy:
      matrix:
        # An archive needs the C library that it was built on, or a later one: keep these old.
        include:
          - { platform: linux_amd64, runner: ubuntu-22.04 }
          - { platform: linux_arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin_amd64, runner: macos-15-intel }
          - { platform: darwin_arm64, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make dist
      - name: Check that the tag names this version, and run the demo from the archive
        env:
          PLATFORM: ${{ matrix.platform }}
        run: |
          mkdir unpacked
          tar -C unpacked -xzf "dist/kubectl-rollsafe_${GITHUB_REF_NAME}_${PLATFORM}.tar.gz"
          PATH="$PWD/unpacked:$PATH" examples/demo.sh
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist/*.tar.gz
            dist/*.whl
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Write one manifest for all four archives
        run: |
          python -m pip install PyYAML
          python -m tools.release --url "$RELEASE_URL" \
            --homepage "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" built/*/*.tar.gz
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          built/*/*.tar.gz built/linux_amd64/*.whl dist/rollsafe.yaml
