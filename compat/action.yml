name: Set up CUDA (compatible)
description: A drop-in for Jimver/cuda-toolkit and mjun0812/setup-cuda that installs in seconds

inputs:
  cuda:
    description: "The CUDA version. Default: 13.2.0."
  version:
    description: The same as cuda.
  sub-packages:
    description: A JSON array of apt or installer names. None means the whole toolkit.
  non-cuda-sub-packages:
    description: A JSON array of further apt names, such as libcublas.
  method:
    description: Accepted. The fastest source is always used.
  linux-local-args:
    description: Accepted. Only --installpath and --toolkitpath have an effect.
  use-github-cache:
    description: false turns the Actions cache off.
  use-local-cache:
    description: Accepted, with no effect.
  log-file-suffix:
    description: Accepted, with no effect.
  cache-installer:
    description: Accepted, with no effect.
  cache-toolkit:
    description: true caches the whole toolkit, on any runner.
  cuda-version-file:
    description: A file that names the version, where neither cuda nor version is set.
  check-latest:
    description: As in the main action.
  components:
    description: Adds to sub-packages or to the whole toolkit; -name leaves one out.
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
    description: "As in the main action, with its --exclude for auditwheel. Default: true where apt would have installed the driver's libraries."
  cache:
    description: As in the main action. It beats use-github-cache and cache-toolkit.
  lockfile:
    description: Install exactly the plan in this file, in place of the default version and the whole toolkit.
  mirror:
    description: As in the main action.
  platform:
    description: As in the main action.
  target:
    description: As in the main action.
  root:
    description: As in the main action.
  install-dir:
    description: As in the main action. It beats --installpath and --toolkitpath.
  link-standard-path:
    description: "false leaves /usr/local and Program Files alone. Default: true."
  update-environment:
    description: As in the main action.
  dry-run:
    description: As in the main action.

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
