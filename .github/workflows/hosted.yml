# What only GitHub's runners can check: NVIDIA's real servers, GitHub's cache, MSVC, junctions and
# Arm hardware. `cargo xtask e2e hosted` runs the Linux rows under act, against a mirror.
name: Hosted

on:
  push:
    branches: [main]
  schedule:
    - cron: "23 4 * * 2"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: hosted-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build:
    name: Build
    uses: ./.github/workflows/build.yml

  packages:
    name: The binaries can be packaged for a release
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: ${{ runner.temp }}/binaries
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: .github/scripts/package.sh "$RUNNER_TEMP/binaries" packages

  readme:
    name: The README's example, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, windows-2022]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        with:
          cuda-version: "12.6"
          components: cublas nvrtc
          cudnn: "9"
          link-only: true
          compiler-cache: true
      - run: nvcc -c kernel.cu -o kernel.o && nvcc kernel.o -lcublas -lcudnn
        working-directory: tests/projects/kernel

  save:
    name: Save to the cache, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - run: .github/scripts/unique-package.sh unique.tar
        shell: bash
      - uses: ./
        id: cuda
        with:
          cuda-version: "13.0"
          components: curand tools -cublas -nvrtc
          cudnn-archive: unique.tar
          cache: true

  restore:
    name: Restore from the cache, ${{ matrix.os }}
    needs: [build, save]
    # A failed save on one system must not hide the restore on the other.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - run: .github/scripts/unique-package.sh unique.tar
        shell: bash
      - uses: ./
        id: cuda
        with:
          cuda-version: "13.0"
          components: curand tools -cublas -nvrtc
          cudnn-archive: unique.tar
          cache: true
      - name: Every package came from the cache
        shell: bash
        env:
          HIT: ${{ steps.cuda.outputs.cache-hit }}
        run: test "$HIT" = true
      - run: nvcc tests/projects/cmake/main.cpp -lcurand -o main

  compile:
    name: The compiler cache misses
    needs: build
    uses: ./.github/workflows/compile.yml
    with:
      expected: "Hits: 0. Misses: 1."

  compile-again:
    name: The compiler cache hits
    needs: [build, compile]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    uses: ./.github/workflows/compile.yml
    with:
      expected: "Hits: 1. Misses: 0."

  compat:
    name: compat, ${{ matrix.cuda }}, ${{ matrix.method }}, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-latest
            cuda: 12.6.2
            method: network
            packages: '["nvcc", "cudart"]'
            nvcc: /usr/local/cuda-12.6/bin/nvcc
          - { os: ubuntu-24.04, cuda: 13.1.1, method: local, packages: "[]", nvcc: /usr/local/cuda/bin/nvcc }
          - os: windows-latest
            cuda: 12.4.0
            method: network
            packages: '["nvcc", "cudart", "cublas", "cublas_dev", "thrust", "visual_studio_integration"]'
            nvcc: C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v12.4/bin/nvcc.exe
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./compat
        with:
          cuda: ${{ matrix.cuda }}
          method: ${{ matrix.method }}
          sub-packages: ${{ matrix.packages }}
          use-github-cache: false
      - name: Compile with the nvcc at the standard path
        shell: bash
        env:
          NVCC: ${{ matrix.nvcc }}
        run: |
          "$NVCC" tests/projects/kernel/small.cu -o small

  libraries:
    name: ${{ matrix.components }}, link-only ${{ matrix.link-only }}, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, components: cudnn nccl, link-only: false }
          - { os: ubuntu-latest, components: cudnn nccl, link-only: true }
          - { os: ubuntu-latest, components: tensorrt, link-only: false }
          - { os: ubuntu-latest, components: tensorrt, link-only: true }
          - { os: windows-latest, components: cudnn tensorrt, link-only: false }
          - { os: windows-latest, components: cudnn tensorrt, link-only: true }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        with:
          cuda-version: "13.0"
          components: ${{ matrix.components }}
          link-only: ${{ matrix.link-only }}
          static-libraries: false
          runtime-stubs: true
          cache: false
      - name: Link against each library, and run the program
        shell: bash
        env:
          COMPONENTS: ${{ matrix.components }}
          LINK_ONLY: ${{ matrix.link-only }}
        run: .github/scripts/libraries.sh

  cibuildwheel:
    name: The recipe for cibuildwheel
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: tests/projects/wheel
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        id: cuda
        with:
          cuda-version: "12.6"
          components: curand
          link-only: true
          cuda-architectures: "80;90"
          compiler-cache: true
      - run: pipx run cibuildwheel --only cp312-manylinux_x86_64
        env:
          CIBW_ENVIRONMENT_LINUX: ${{ steps.cuda.outputs.cibuildwheel-environment }}
          CIBW_REPAIR_WHEEL_COMMAND_LINUX: auditwheel repair --exclude 'libcurand.so.*' -w {dest_dir} {wheel}
      - name: The wheel is small, and its compile went through the cache
        run: |
          test "$(stat -c %s wheelhouse/*.whl)" -lt 2000000
          setup-cuda compiler-cache | grep -E '(Hits|Misses): [1-9]'

  old-container:
    name: The recipe for containers that cannot run actions
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        with: { cuda-version: "12.6", components: -compiler }
      - working-directory: tests/projects/kernel
        run: |
          docker run --rm -v "$(command -v setup-cuda)":/usr/local/bin/setup-cuda:ro -v "$PWD":/src -w /src \
            quay.io/pypa/manylinux2014_x86_64 setup-cuda exec 12.6 -- nvcc small.cu -o main
          test -x main

  origin:
    name: What setup-cuda assumes of NVIDIA's server
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - name: The server answers a request for a range with that range
        run: .github/scripts/origin.sh ranges 13.0 libnvvm
      - name: A large archive of CUDA 13 has several xz blocks
        if: ${{ !cancelled() }}
        run: .github/scripts/origin.sh blocks 13.0 libnvvm several
      - name: A large archive of CUDA 12 has one xz block
        if: ${{ !cancelled() }}
        run: .github/scripts/origin.sh blocks 12.6 libcurand one
      - name: Count the xz blocks of cuDNN
        if: ${{ !cancelled() }}
        run: .github/scripts/origin.sh blocks 12.6 cudnn
      - name: A math library's archive has NVIDIA's stubs
        if: ${{ !cancelled() }}
        run: .github/scripts/origin.sh stubs 13.0 libcurand
      - name: The catalog's manifests are the server's, and its other files are there with their sizes
        if: ${{ !cancelled() }}
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo xtask catalog-audit
      - name: The server of wheels serves ranges, and has the headers that the catalog pins
        if: ${{ !cancelled() }}
        run: cargo xtask catalog-audit-headers

  linux:
    name: ${{ matrix.cuda }}, ${{ matrix.source }}, ${{ matrix.container || matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, cuda: "11.8", source: redist }
          - { os: ubuntu-24.04, cuda: "12.6", source: redist }
          - { os: ubuntu-24.04, cuda: latest, source: redist }
          - { os: ubuntu-24.04, cuda: 13.0.2, source: wheels }
          - { os: ubuntu-24.04, cuda: "12.6", source: installer }
          - { os: ubuntu-24.04, cuda: "12.8", source: packages }
          - { os: ubuntu-24.04-arm, cuda: "12.4", source: redist }
          - { os: ubuntu-24.04-arm, cuda: "12.9", source: redist }
          - { os: ubuntu-24.04-arm, cuda: latest, source: redist }
          - { os: ubuntu-24.04, cuda: "11.2", source: auto, container: "ubuntu:20.04" }
          - { os: ubuntu-24.04, cuda: "13.0", source: redist, container: "debian:12-slim" }
          - { os: ubuntu-24.04, cuda: "12.6", source: packages, container: "rockylinux:9" }
          - { os: ubuntu-24.04, cuda: "12.6", source: system, container: "nvidia/cuda:12.6.3-devel-ubuntu24.04" }
    runs-on: ${{ matrix.os }}
    # Not pinned: the point is to meet these images as they are today.
    container: ${{ matrix.container }}
    timeout-minutes: 30
    steps:
      - name: Make room for the runfile
        if: matrix.source == 'installer'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Install a C++ compiler, and the library that NVIDIA's runfile needs
        if: matrix.container
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          if command -v dnf; then
            dnf install --assumeyes gcc-c++
          else
            apt-get update && apt-get install --yes --no-install-recommends g++ libxml2
          fi
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        with:
          cuda-version: ${{ matrix.cuda }}
          source: ${{ matrix.source }}
          # A cache hit would leave NVIDIA's servers untested.
          cache: false
      - name: Compile a kernel
        run: nvcc -std=c++17 tests/projects/kernel/kernel.cu -o kernel

  windows:
    name: ${{ matrix.cuda }}, ${{ matrix.source }}, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-2022, cuda: "12.6", source: redist }
          - { os: windows-2022, cuda: "13.0", source: redist }
          - { os: windows-2022, cuda: 13.0.2, source: wheels }
          - { os: windows-2022, cuda: "12.6", source: installer }
          - { os: windows-2022, cuda: 12.8.1, source: network-installer }
          - { os: windows-latest, cuda: "11.8", source: redist }
          - { os: windows-latest, cuda: "12.6", source: redist }
          - { os: windows-latest, cuda: latest, source: redist }
          - { os: windows-latest, cuda: "11.2", source: auto }
          - { os: windows-11-arm, cuda: latest, source: redist }
    runs-on: ${{ matrix.os }}
    # NVIDIA lists archives for this platform, but nothing shows that they work on this image.
    continue-on-error: ${{ matrix.os == 'windows-11-arm' }}
    timeout-minutes: 60
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/use-build
      - uses: ./
        id: cuda
        with:
          cuda-version: ${{ matrix.cuda }}
          source: ${{ matrix.source }}
          components: curand
          link-standard-path: true
          cache: false
      - name: Compile a kernel
        # It uses Thrust, which from CUDA 13.2 on needs the /Zc:preprocessor that setup-cuda supplies.
        run: nvcc -std=c++17 tests/projects/kernel/kernel.cu -o kernel.exe
      # Each later check runs even if one before it has failed, so that one run shows them all.
      # Only Visual Studio's generator takes -A. Wheels lack the MSBuild files that it needs.
      - name: Build with CMake and Visual Studio
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source != 'wheels' }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake -S tests/projects/cmake -B build -A ($env:RUNNER_ARCH -eq 'ARM64' ? 'ARM64' : 'x64')
          cmake --build build --config Release
      - name: The recipe that gives C++ and nvcc one toolset
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source == 'redist' }}
        working-directory: tests/projects/cmake
        env:
          TOOLSET: ${{ steps.cuda.outputs.msvc-toolset }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake -B build -T "$env:TOOLSET"
          cmake --build build
      - name: Build with CMake and Ninja, under bash
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source == 'redist' }}
        shell: bash
        run: |
          pip install ninja
          cmake -S tests/projects/cmake -B build-ninja -G Ninja
          cmake --build build-ninja
      - name: Build with Meson, under bash
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source == 'redist' }}
        shell: bash
        run: |
          pip install meson ninja
          meson setup build-meson tests/projects/meson
          meson compile -C build-meson
      - name: Build with cargo, under bash
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source == 'redist' }}
        shell: bash
        run: cargo build --manifest-path tests/projects/rust/Cargo.toml
      - name: nvcc does not run vcvars
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' }}
        shell: bash
        run: |
          nvcc --dryrun -c tests/projects/kernel/small.cu > steps.txt 2>&1
          grep -q cudafe steps.txt
          if grep -i 'vcvars.*[.]bat' steps.txt; then exit 1; fi
      - name: Build a project without CUDA, with the options that the cmake crate passes
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && runner.arch == 'X64' }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $generator = (cmake --help | Select-String '^\* (Visual Studio \d+ \d+)').Matches[0].Groups[1].Value
          cmake -S tests/projects/plain -B build-plain -G $generator -Thost=x64
          cmake --build build-plain
      - name: Build with the toolkit named in -T
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && matrix.source == 'redist' }}
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake -S tests/projects/cmake -B build-named -T "cuda=$env:CUDA_PATH"
          cmake --build build-named
      - name: A program that imports the driver starts with its stub
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' && runner.arch == 'X64' }}
        shell: bash
        run: |
          printf '#include <cuda.h>\nint main() { return cuInit(0) != 34; }\n' > driver.cpp
          nvcc driver.cpp -lcuda -o driver.exe
          setup-cuda exec --runtime-stubs -- ./driver.exe
      - name: Run doctor
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' }}
        run: setup-cuda doctor
      - name: Check the junction
        if: ${{ !cancelled() && steps.cuda.outcome == 'success' }}
        env:
          VERSION: ${{ steps.cuda.outputs.cuda-major-minor }}
        run: |
          $link = Get-Item "$env:ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v$env:VERSION"
          if ($link.LinkType -ne 'Junction') { throw "$link is not a junction" }
          & "$link/bin/nvcc.exe" --version
