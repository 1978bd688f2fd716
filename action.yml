name: Set up CUDA
description: Installs a verified CUDA toolkit in seconds, on Linux and Windows, without root
branding:
  icon: cpu
  color: green

# The binary holds the defaults, so that a runner's SETUP_CUDA_* variables can stand in for them.
inputs:
  cuda-version:
    description: '"12.6.3", "12.6", "12", cu126, ">=12.4 <13", latest or driver. Default: the version file, else latest.'
  cuda-version-file:
    description: "A file that names the version; also reads .tool-versions. Default: .cuda-version, if present."
  check-latest:
    description: "Ask NVIDIA for a newer patch even when X.Y is known. Default: false."
  components:
    description: What to add to the compiler, such as "cublas nvrtc". -name leaves one out, and name? means where available.
  cudnn:
    description: latest, "9", "9.5.1", or true for the release's customary pairing.
  cudnn-archive:
    description: Your own cuDNN archive, by path or URL.
  cudnn-sha256:
    description: The SHA-256 that the cuDNN archive must have.
  hip:
    description: "HIP on the NVIDIA platform: true or a ROCm version."
  source:
    description: "auto, redist, wheels, installer, network-installer, packages or system, or several to try in order. Default: auto."
  static-libraries:
    description: "false drops the static math libraries. Default: true, unless link-only is on."
  link-only:
    description: "true installs the math libraries, cuDNN and their like as headers and stubs, which link but cannot run. Exceptions such as -nvrtc stay whole. Default: false."
  host-compiler:
    description: "auto, install, a compiler's path, an MSVC toolset such as 14.29, or none to leave it alone. Default: auto."
  patch-headers:
    description: "false keeps NVIDIA's headers as they are, even where this machine's glibc clashes with them. Default: true."
  runtime-stubs:
    description: "Let programs load a stub libcuda.so.1 where there is no driver. Give auditwheel --exclude libcuda.so.1 --exclude libnvidia-ml.so.1. Default: false."
  cuda-architectures:
    description: 'The GPUs to build for: "80;90", "8.0 9.0+PTX", sm_90a, all, all-major or native. Exported for CMake, PyTorch and candle.'
  cache:
    description: "The Actions cache: auto, true, false or restore-only. Default: auto."
  lockfile:
    description: Install exactly the plan in this file, which `setup-cuda lock` writes.
  mirror:
    description: A URL or folder that replaces the origin of every download.
  platform:
    description: "linux-x86_64, linux-sbsa, linux-aarch64, windows-x86_64 or windows-arm64. Default: this machine."
  target:
    description: Cross-compile for this platform.
  root:
    description: "The folder for the store and the toolkits. Default: in RUNNER_TEMP on a hosted runner, else in the tool cache."
  install-dir:
    description: Put a copy of the toolkit here, which outlasts the job.
  link-standard-path:
    description: "Also make the toolkit reachable at /usr/local/cuda or under Program Files. Default: false."
  update-environment:
    description: 'false, or variables to leave alone, such as "-LD_LIBRARY_PATH". Default: true.'
  dry-run:
    description: "Resolve and set the outputs, but install nothing. Default: false."

outputs:
  cuda-version:
    description: The release, such as 12.6.3.
  cuda-major-minor:
    description: Such as 12.6.
  cuda-tag:
    description: Such as cu126.
  cuda-path:
    description: The toolkit's folder.
  nvcc-path:
    description: The compiler.
  libdevice-path:
    description: The file libdevice.10.bc.
  stubs-path:
    description: The folder of stub libraries, on Linux.
  runtime-library-path:
    description: The folder of DLLs or shared libraries to bundle.
  cudnn-version:
    description: The cuDNN that was installed, if any.
  architectures:
    description: The GPU architectures that nvcc compiles for, as a CMake list.
  host-compiler:
    description: The C++ compiler that nvcc will use.
  msvc-toolset:
    description: Its MSVC toolset as cmake -T takes it, on Windows.
  source:
    description: The source that was used.
  cache-hit:
    description: true when no package came from an origin.
  components:
    description: A JSON array with the name, version, url, sha256, size and verified-by of each download.

runs:
  using: node24
  main: dist/main.js
  post: dist/post.js
  post-if: always()
