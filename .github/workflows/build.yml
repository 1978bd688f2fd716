# The four binaries, each built on its own platform and left in an artifact named after its target.
# Each also becomes a wheel, in an artifact whose name starts with `wheel-`.
name: Build

on: workflow_call

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  build:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-musl, file: setup-cuda }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, file: setup-cuda }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, file: setup-cuda.exe }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc, file: setup-cuda.exe }
    runs-on: ${{ matrix.os }}
    # Nothing depends on this platform. A release without its binary says so to those who need it.
    continue-on-error: ${{ matrix.os == 'windows-11-arm' }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      # Already so with musl; on Windows it removes the need for the Visual C++ runtime.
      RUSTFLAGS: -Ctarget-feature=+crt-static
    steps:
      - name: Keep line endings, since the catalog is compiled in
        run: git config --global core.autocrlf false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Install musl
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - name: Build
        # Below the job's limit, so that a build that hangs is an ordinary failure.
        timeout-minutes: 35
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
          cargo build --release --locked --target "$TARGET"
          "target/$TARGET/release/setup-cuda" --version
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ matrix.target }}
          path: target/${{ matrix.target }}/release/${{ matrix.file }}
          if-no-files-found: error
          retention-days: 7
      - name: Build the wheel
        # The Linux binary is static, so it suits both kinds of system. Windows ignores these tags.
        run: >-
          pipx run maturin==1.17.3 build --release --locked --target "$TARGET" --out wheels
          --compatibility manylinux_2_17 musllinux_1_1
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: wheel-${{ matrix.target }}
          path: wheels/*.whl
          if-no-files-found: error
          retention-days: 7
