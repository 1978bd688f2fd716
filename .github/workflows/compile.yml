# One job that hosted.yml runs twice, since only runs of the same job share a compiler cache.
name: Compile

on:
  workflow_call:
    inputs:
      expected:
        description: The figures that the build must give
        type: string
        required: true

permissions:
  contents: read

jobs:
  compile:
    name: ${{ matrix.generator }}, ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, generator: Ninja }
          - { os: windows-2022, generator: Ninja }
          - { os: windows-2022, generator: Visual Studio 17 2022 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        with:
          cuda-version: "13.0"
          components: curand
          compiler-cache: true
          cache: true
      - name: Build, run, and check the figures
        shell: bash
        env:
          EXPECTED: ${{ inputs.expected }}
          GENERATOR: ${{ matrix.generator }}
        # The definition makes the first job of each attempt miss.
        run: |
          cmake -S tests/projects/cmake -B build -G "$GENERATOR" -DCMAKE_BUILD_TYPE=Release \
            -DCMAKE_CUDA_FLAGS="-DRUN=${GITHUB_RUN_ID}_$GITHUB_RUN_ATTEMPT"
          cmake --build build --config Release
          "$(find build -name main -type f -o -name main.exe)" | grep random
          setup-cuda compiler-cache | tee figures.txt
          grep -F "$EXPECTED" figures.txt
