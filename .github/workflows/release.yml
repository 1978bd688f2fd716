# Build first, tag last: see docs/releasing.md.
name: Release

on: workflow_dispatch

permissions: {}

concurrency: release

jobs:
  build:
    name: Build
    if: github.ref_name == github.event.repository.default_branch
    permissions:
      contents: read
    uses: ./.github/workflows/build.yml

  publish:
    name: Attest and publish
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    timeout-minutes: 30
    permissions:
      contents: write # the release and its commit
      attestations: write # the provenance
      id-token: write # its signature
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    outputs:
      tag: ${{ steps.check.outputs.tag }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Check that the release can be finished
        id: check
        env:
          IS_PRIVATE: ${{ github.event.repository.private }}
          HAS_RELEASE_TOKEN: ${{ secrets.RELEASE_TOKEN != '' }}
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          tag=$(cargo xtask release tag)
          TAG=$tag .github/scripts/release.sh check
          echo "tag=$tag" >> "$GITHUB_OUTPUT"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/binaries
      - name: Package and pin
        env:
          TAG: ${{ steps.check.outputs.tag }}
        run: |
          .github/scripts/package.sh "$RUNNER_TEMP/binaries" packages
          cargo xtask release manifest packages \
            --base-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$TAG"
      - uses: actions/attest-build-provenance@0f67c3f4856b2e3261c31976d6725780e5e4c373 # v4.1.1
        with:
          subject-path: |
            packages/*.gz
            packages/*.whl
      - name: Commit the digests and publish
        env:
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
          TAG: ${{ steps.check.outputs.tag }}
        run: |
          gh auth setup-git
          .github/scripts/release.sh publish packages

  verify:
    name: Try it on ${{ matrix.os }}
    needs: publish
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: refs/tags/${{ needs.publish.outputs.tag }}
          persist-credentials: false
      - uses: ./
        with:
          cache: false
      - run: nvcc --version

  # Nothing shows that CUDA works on this image, so the major tag does not wait for it.
  verify-windows-arm:
    name: Try it on windows-11-arm
    needs: publish
    runs-on: windows-11-arm
    continue-on-error: true
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: refs/tags/${{ needs.publish.outputs.tag }}
          persist-credentials: false
      - uses: ./
        with:
          cache: false
      - run: nvcc --version

  promote:
    name: Move the major tag
    needs: [publish, verify]
    runs-on: ubuntu-24.04
    environment: release
    timeout-minutes: 5
    permissions:
      contents: write # the tag
    env:
      TAG: ${{ needs.publish.outputs.tag }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: refs/tags/${{ needs.publish.outputs.tag }}
          persist-credentials: false
      - name: Push the tag
        env:
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }}
        run: |
          gh auth setup-git
          .github/scripts/release.sh promote
