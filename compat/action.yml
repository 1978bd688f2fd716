name: Set up CUDA (compatible)
description: A drop-in for Jimver/cuda-toolkit and mjun0812/setup-cuda that installs in seconds

inputs:
  cuda:
    description: "The CUDA version. Default: 13.2.0."
  version:
    description: The same as cuda.
  sub-packages:
    description: The packages to install, as a JSON array of apt's or the installer's names. Without it, you get the whole toolkit.
  non-cuda-sub-packages:
    description: A JSON array of further apt names, such as libcublas. It is ignored without sub-packages.
  method:
    description: Does not choose how CUDA is installed; source does that. network can turn on runtime-stubs.
  linux-local-args:
    description: The runfile's flags. --installpath= and --toolkitpath= set install-dir, and the others change nothing.
  use-github-cache:
    description: false turns the Actions cache off.
  use-local-cache:
    description: Accepted for compatibility, and ignored.
  log-file-suffix:
    description: Accepted for compatibility, and ignored.
  cache-installer:
    description: Accepted for compatibility, and ignored.
  cache-toolkit:
    description: true saves every package to the Actions cache, on any runner.
  cuda-version-file:
    description: A file that holds the version. It is read only if neither cuda nor version is set.
  check-latest:
    description: As in the main action.
  components:
    description: Components to add to sub-packages, or to the whole toolkit. A leading minus leaves one out, as in -npp.
  cudnn:
    description: As in the main action.
  cudnn-archive:
    description: As in the main action.
  cudnn-sha256:
    description: As in the main action.
  hip:
    description: As in the main action.
  source:
    description: As in the main action.
  static-libraries:
    description: As in the main action.
  link-only:
    description: As in the main action.
  host-compiler:
    description: As in the main action.
  patch-headers:
    description: As in the main action.
  cuda-architectures:
    description: As in the main action.
  runtime-stubs:
    description: "On a machine with no driver, let programs load stubs of it and of link-only libraries. Default: true where Jimver/cuda-toolkit would have installed the driver's libraries with apt."
  compiler-cache:
    description: As in the main action.
  cache:
    description: As in the main action. It overrides use-github-cache and cache-toolkit.
  lockfile:
    description: Install exactly what this lockfile lists, in place of the default version and the whole toolkit.
  mirror:
    description: As in the main action.
  platform:
    description: As in the main action.
  target:
    description: As in the main action.
  root:
    description: As in the main action.
  install-dir:
    description: As in the main action. It overrides --installpath and --toolkitpath.
  link-standard-path:
    description: "false leaves /usr/local and Program Files alone. Default: true."
  update-environment:
    description: As in the main action.
  dry-run:
    description: As in the main action.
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
    description: As in the main action.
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
  cuda:
    description: The same as cuda-version.
  version:
    description: The same as cuda-version.
  CUDA_PATH:
    description: The same as cuda-path.

runs:
  using: node24
  main: ../dist/compat.js
  post: ../dist/post.js
  post-if: always()
