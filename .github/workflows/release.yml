name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
  IMAGE_FILE: kubectl_rollsafe/sandbox/engine-image.txt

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
      - name: Name the repository of the image that macOS will pull
        run: echo "ghcr.io/$GITHUB_REPOSITORY" | tr '[:upper:]' '[:lower:]' > "$IMAGE_FILE"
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

  image:
    strategy:
      matrix:
        # Either could build both. Each builds its own, so that it can try it.
        include:
          - { architecture: amd64, runner: ubuntu-24.04 }
          - { architecture: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install --yes mmdebstrap debian-archive-keyring
      - run: make image ARCHITECTURES=${{ matrix.architecture }}
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Rehearse in the image, as macOS does
        working-directory: examples/walkthrough
        env:
          ROLLSAFE_ENGINE: docker
        run: |
          docker load --input ../../dist/*.tar
          ./build_images.py
          ../../.venv/bin/kubectl-rollsafe rehearse -f release-1.1.1.yaml --live cluster.json \
            --image registry.example/db-operator=images.tar --download --settle 3s
      - uses: actions/upload-artifact@v4
        with:
          name: image_${{ matrix.architecture }}
          path: dist/*.tar
          if-no-files-found: error

  publish:
    needs: [build, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      packages: write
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
      - name: Publish the image, before any archive that would pull it
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          for architecture in amd64 arm64; do
            docker load --input built/image_"$architecture"/*.tar
            docker tag "localhost/kubectl-rollsafe:$GITHUB_REF_NAME" "$image-$architecture"
            docker push "$image-$architecture"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          built/*/*.tar.gz built/linux_amd64/*.whl dist/rollsafe.yaml
