name: Set up CUDA
description: Installs a verified CUDA toolkit in seconds, on Linux and Windows, without root
branding:
  icon: cpu
  color: green

# The binary holds the defaults, so that a runner's SETUP_CUDA_* variables can stand in for them.
inputs:
  cuda-version:
    description: 'The CUDA release to install: "12.6.3", "12.6", "12", cu126, ">=12.4 <13", latest, torch for the CUDA of the installed PyTorch, or driver for the newest that this machine can run. Default: what .cuda-version, cuda.lock or .tool-versions names, else latest.'
  cuda-version-file:
    description: "A file that holds the version, or a .tool-versions file with a cuda line."
  check-latest:
    description: "Ask NVIDIA for newer patches and libraries, even if a matching version is already known. Default: false."
  components:
    description: The components to install besides the compiler, such as "cublas nvrtc". Write -npp to leave out npp, or cufile? to install cufile only if the release and platform have it.
  cudnn:
    description: 'The cuDNN version to install: "9", "9.5.1", latest, or true for the usual version for your CUDA.'
  cudnn-archive:
    description: Your own cuDNN archive, by path or URL.
  cudnn-sha256:
    description: The SHA-256 that the cuDNN archive must have.
  hip:
    description: Install HIP for NVIDIA GPUs. Give a ROCm version, or true for the default for your CUDA.
  source:
    description: "Where to get CUDA: auto, redist (NVIDIA's per-component archives), wheels, installer, network-installer, packages or system. List several to try them in order. Default: auto."
  static-libraries:
    description: "false leaves out the static math libraries on Linux. Default: true, unless link-only is on."
  link-only:
    description: "true installs GPU libraries such as cuBLAS and cuDNN as headers and stubs, so programs link but cannot run. -nvrtc installs NVRTC whole, and the other libraries as stubs. Default: false."
  host-compiler:
    description: 'The C++ compiler for nvcc: auto to find one that fits, install to also install one on any Linux machine, a compiler''s path or name, an MSVC toolset such as "14.29", or none to change nothing. Default: auto.'
  patch-headers:
    description: "false keeps NVIDIA's headers as they are, even where this machine's glibc clashes with them. Default: true."
  runtime-stubs:
    description: "On a machine with no driver, let programs load stubs of it and of link-only libraries. Default: false."
  cuda-architectures:
    description: 'The GPUs to build for: "80;90", "8.0 9.0+PTX", sm_90a, all, all-major or native. 120? is dropped if the release cannot build it. The action exports them for CMake, PyTorch and candle.'
  compiler-cache:
    description: "Keep what nvcc compiles, and reuse it in later runs when nothing has changed. Default: false."
  cache:
    description: "Whether to use the Actions cache: auto, true, false or restore-only. Default: auto."
  lockfile:
    description: Install exactly what this lockfile lists. `setup-cuda lock` writes one.
  mirror:
    description: A URL or folder to download from in place of NVIDIA's and AMD's servers.
  platform:
    description: "The platform to install for: linux-x86_64, linux-sbsa, linux-aarch64, linux-ppc64le, windows-x86_64 or windows-arm64. Default: this machine."
  target:
    description: The platform to cross-compile for, such as linux-sbsa.
  root:
    description: "The folder for the unpacked packages and the toolkits built from them. Default: in RUNNER_TEMP on a GitHub-hosted runner, else in the tool cache."
  install-dir:
    description: Put a copy of the toolkit in this folder. The copy outlasts the job.
  link-standard-path:
    description: "Link /usr/local/cuda, or the usual folder under Program Files, to the toolkit. Default: false."
  update-environment:
    description: 'false exports no variables. A list such as "-LD_LIBRARY_PATH" exports all but those. Default: true.'
  dry-run:
    description: "Choose the versions and set the outputs, but install nothing. Default: false."
  job-status:
    description: Do not set this. It tells the post step whether the run was cancelled.
    default: ${{ job.status }}
  job-matrix:
    description: Do not set this. It gives each row of a matrix its own compiler cache.
    default: ${{ toJSON(matrix) }}

outputs:
  cuda-version:
    description: The CUDA release, such as 12.6.3.
  cuda-major-minor:
    description: The release's major and minor version, such as 12.6.
  cuda-tag:
    description: The release as a wheel tag, such as cu126.
  cuda-path:
    description: The toolkit's folder.
  nvcc-path:
    description: The path of nvcc.
  libdevice-path:
    description: The path of libdevice.10.bc.
  stubs-path:
    description: The folder of stub libraries, on Linux.
  runtime-library-path:
    description: The folder that the loader takes NVIDIA's libraries from. To ship them, use `setup-cuda bundle`.
  cudnn-version:
    description: The version of cuDNN that was installed, if any.
  architectures:
    description: All the GPU architectures that this release can compile for, as a CMake list.
  host-compiler:
    description: The C++ compiler that nvcc will use.
  msvc-toolset:
    description: On Windows, the host compiler's MSVC toolset, in the form that cmake -T takes.
  cibuildwheel-environment:
    description: The value for CIBW_ENVIRONMENT_LINUX, which gives cibuildwheel's container this toolkit.
  source:
    description: The source that was used, such as redist.
  cache-hit:
    description: true if every package was already on the machine or came from the Actions cache.
  components:
    description: A JSON array with the name, version, url, sha256, size and verified-by of each download.

runs:
  using: node24
  main: dist/main.js
  post: dist/post.js
  post-if: always()
