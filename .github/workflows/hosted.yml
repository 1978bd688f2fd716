# What only GitHub's runners can check: NVIDIA's real servers, MSVC, junctions and Arm hardware.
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

  readme:
    name: The README's example, ${{ matrix.os }}
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl, file: setup-cuda }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, file: setup-cuda.exe }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, file: setup-cuda.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      SETUP_CUDA_BINARY: binary/${{ matrix.file }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ matrix.target }}
          path: binary
      - if: runner.os == 'Linux'
        run: chmod +x "$SETUP_CUDA_BINARY"
      - uses: ./
        with:
          cuda-version: "12.6"
          components: cublas nvrtc
          cudnn: "9"
      - run: nvcc kernel.cu -lcublas -lcudnn
        working-directory: tests/projects/kernel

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
    env:
      SETUP_CUDA_BINARY: binary/setup-cuda
    steps:
      - name: Install a C++ compiler
        if: matrix.container
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          if command -v dnf; then
            dnf install --assumeyes gcc-c++
          else
            apt-get update && apt-get install --yes --no-install-recommends g++
          fi
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ runner.arch == 'ARM64' && 'aarch64' || 'x86_64' }}-unknown-linux-musl
          path: binary
      - run: chmod +x "$SETUP_CUDA_BINARY"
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
          - { os: windows-2022, cuda: "12.8", source: network-installer }
          - { os: windows-latest, cuda: "11.8", source: redist }
          - { os: windows-latest, cuda: "12.6", source: redist }
          - { os: windows-latest, cuda: latest, source: redist }
          - { os: windows-11-arm, cuda: latest, source: redist }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: pwsh
    env:
      SETUP_CUDA_BINARY: binary/setup-cuda.exe
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ${{ runner.arch == 'ARM64' && 'aarch64' || 'x86_64' }}-pc-windows-msvc
          path: binary
      - uses: ./
        id: cuda
        with:
          cuda-version: ${{ matrix.cuda }}
          source: ${{ matrix.source }}
          components: curand
          link-standard-path: true
          cache: false
      - name: Compile a kernel
        # From CUDA 13.2, Thrust refuses MSVC's traditional preprocessor.
        run: nvcc -std=c++17 -Xcompiler /Zc:preprocessor tests/projects/kernel/kernel.cu -o kernel.exe
      # Only Visual Studio's generator takes -A. Wheels lack the MSBuild files that it needs.
      - name: Build with CMake and Visual Studio
        if: matrix.source != 'wheels'
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          cmake -S tests/projects/cmake -B build -A ($env:RUNNER_ARCH -eq 'ARM64' ? 'ARM64' : 'x64')
          cmake --build build --config Release
      - name: Build with CMake and Ninja, and with Meson, under bash
        if: matrix.source == 'redist'
        shell: bash
        run: |
          pip install meson ninja
          cmake -S tests/projects/cmake -B build-ninja -G Ninja
          cmake --build build-ninja
          meson setup build-meson tests/projects/meson
          meson compile -C build-meson
      - name: Build with cargo, under bash
        if: matrix.source == 'redist'
        shell: bash
        run: cargo build --manifest-path tests/projects/rust/Cargo.toml
      - name: Run doctor
        run: setup-cuda doctor
      # NVIDIA's installers make a real folder there.
      - name: Check the junction
        if: ${{ !contains(matrix.source, 'installer') }}
        env:
          VERSION: ${{ steps.cuda.outputs.cuda-major-minor }}
        run: |
          $link = Get-Item "$env:ProgramFiles/NVIDIA GPU Computing Toolkit/CUDA/v$env:VERSION"
          if ($link.LinkType -ne 'Junction') { throw "$link is not a junction" }
          & "$link/bin/nvcc.exe" --version
