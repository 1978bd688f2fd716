# Times setup-cuda and its peers on hosted runners, each from nothing to an nvcc that starts.
name: Timing

on: workflow_dispatch

permissions:
  contents: read

concurrency: timing

jobs:
  build:
    name: Build
    uses: ./.github/workflows/build.yml

  time:
    name: ${{ matrix.tool }}, ${{ matrix.set }}, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022]
        set: [compiler, libraries]
        tool: [setup-cuda, setup-cuda-link-only, Jimver, uv, micromamba]
        exclude:
          - { set: compiler, tool: setup-cuda-link-only }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TOOL: ${{ matrix.tool }}
      SET: ${{ matrix.set }}
      IMAGE: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      # Getting the tool itself is not timed.
      - if: matrix.tool == 'uv'
        run: pipx install uv
      - if: matrix.tool == 'micromamba'
        run: .github/scripts/install-micromamba.sh
      - run: .github/scripts/timing.sh start
      - if: startsWith(matrix.tool, 'setup-cuda')
        uses: ./
        with:
          cuda-version: 13.0.2
          components: ${{ matrix.set == 'libraries' && 'cublas curand' || '' }}
          link-only: ${{ matrix.tool == 'setup-cuda-link-only' }}
          # uv and micromamba install no static libraries either.
          static-libraries: false
          cache: false
      # Its quickest way: only the packages that are needed.
      - if: matrix.tool == 'Jimver'
        uses: Jimver/cuda-toolkit@3d45d157f327c09c04b50ee6ccdea2d9d017ec76 # v0.2.35
        with:
          cuda: 13.0.2
          method: network
          use-github-cache: false
          log-file-suffix: ${{ matrix.set }}-${{ matrix.os }}.txt
          sub-packages: >-
            ${{ runner.os == 'Linux' && '["nvcc"]'
            || matrix.set == 'compiler' && '["nvcc", "cudart", "crt", "nvvm"]'
            || '["nvcc", "cudart", "crt", "nvvm", "cublas", "cublas_dev", "curand", "curand_dev"]' }}
          non-cuda-sub-packages: >-
            ${{ runner.os == 'Linux' && matrix.set == 'libraries' && '["libcublas-dev", "libcurand-dev"]' || '[]' }}
      - if: matrix.tool == 'uv' || matrix.tool == 'micromamba'
        run: .github/scripts/timing.sh install
      - run: .github/scripts/timing.sh stop times
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: time-${{ matrix.tool }}-${{ matrix.set }}-${{ matrix.os }}
          path: times

  table:
    name: Write the table
    needs: time
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: time-*
          merge-multiple: true
          path: times
      - run: .github/scripts/timing.sh table times >> "$GITHUB_STEP_SUMMARY"
