name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

env:
  RUSTUP_TOOLCHAIN: 1.95.0
  CARGO_INCREMENTAL: "0"

jobs:
  lint:
    name: Lint
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          key: lint-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock', '.ci/run') }}
          path: |
            target
            ~/.cargo/registry
            ~/.cache/setup-cuda-dev
      - run: .github/scripts/install-micromamba.sh
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run lint

  linux:
    name: ${{ matrix.part }}
    strategy:
      fail-fast: false
      matrix:
        part: [test, wine, e2e]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Cache Rust's builds
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          key: ${{ matrix.part }}-target-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
          path: |
            target
            ~/kept/cargo/registry
      - name: Cache the fixtures
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          key: ${{ matrix.part }}-fixtures-${{ hashFiles('xtask/src/**', '.ci/run') }}
          path: ~/kept/dev
      - run: .github/scripts/install-micromamba.sh
      - run: KEPT=~/kept .ci/in-docker "$PART"
        env:
          PART: ${{ matrix.part }}

  windows:
    name: Windows
    runs-on: windows-2022
    timeout-minutes: 45
    steps:
      - name: Keep line endings
        run: git config --global core.autocrlf false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          key: windows-${{ env.RUSTUP_TOOLCHAIN }}-${{ hashFiles('Cargo.lock') }}
          path: |
            target
            ~/.cargo/registry
      - name: Install Rust
        run: rustup toolchain install $env:RUSTUP_TOOLCHAIN --profile minimal --no-self-update
      - run: cargo test --locked
        # The default folder has a short name, RUNNER~1, which the tests do not expect.
        env:
          TEMP: ${{ runner.temp }}
          TMP: ${{ runner.temp }}
