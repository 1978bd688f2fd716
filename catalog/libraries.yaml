# Products with versions of their own. One that is missing here installs all the same, from its
# manifests. README.md explains the fields.

cudnn:
  title: cuDNN
  needs: [cublas, nvrtc]
  link-only: [cudnn]
  wheel: nvidia-cudnn
  version-macros: [CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL]
  headers: [cudnn_version.h, cudnn.h]
  variables: &cudnn-variables
    root: [CUDNN_HOME, CUDNN_PATH, CUDNN_ROOT, CUDNN_ROOT_DIR]
    include: [CUDNN_INCLUDE_DIR]
    lib: [CUDNN_LIB_DIR, CUDNN_LIB]
  pairings:
    "10.0": 7.6.5
    "10.1": 7.6.5
    "10.2": 7.6.5
    "11.0": 8.0.5.39
    "11.1": 8.0.5.39
    "11.2": 8.1.1.33
    "11.3": 8.2.1.32
    "11.4": 8.2.4.15
    "11.5": 8.3.3.40
    "11.6": 8.4.1.50
    "11.7": 8.5.0.96
  legacy:
    first-manifest: "8.5"
    file: cudnn-legacy.yaml
    any-minor: [{version: ">=8.1", cuda: "11"}]
  packages-any-minor: ">=11"
  partly-pinned: ">9.14"

cudnn_jit:
  title: cuDNN JIT
  published-as: cudnn
  linux-only: true
  needs: [nvrtc]
  link-only: [cudnn]
  wheel: nvidia-cudnn-jit
  variables: *cudnn-variables
  partly-pinned: ">9.14"

nccl:
  title: NCCL
  linux-only: true
  link-only: [nccl]
  wheel: nvidia-nccl
  pkg-config: true
  partly-pinned: "*"
  version-macros: [NCCL_MAJOR, NCCL_MINOR, NCCL_PATCH]
  headers: [nccl.h]
  variables:
    root: [NCCL_HOME, NCCL_ROOT, NCCL_ROOT_DIR]
    include: [NCCL_INCLUDE_DIR]
    lib: [NCCL_LIB_DIR]
  debs:
    names: [libnccl2, libnccl-dev]
    # For each CUDA, the oldest distribution first, since its builds run on the oldest glibc.
    repositories:
      - {cuda: "9", path: compute/machine-learning/repos/ubuntu1604}
      - {cuda: "10.2", path: compute/cuda/repos/ubuntu1804}
      - {cuda: "10", path: compute/machine-learning/repos/ubuntu1804}
      - {cuda: "11", path: compute/cuda/repos/ubuntu1804}
      - {cuda: ">=11 <13", path: compute/cuda/repos/ubuntu2004}
      - {cuda: ">=12", path: compute/cuda/repos/ubuntu2204}

cutensor:
  title: cuTENSOR
  needs: [cublas]
  link-only: [cutensor]
  wheel: cutensor
  variables: {root: [CUTENSOR_ROOT, CUTENSOR_PATH]}
  unlabelled: [{version: "<2.3", cuda: "<13"}]

cusparselt:
  title: cuSPARSELt
  aliases: [cusparse_lt]
  needs: [cusparse, nvrtc]
  link-only: [cusparseLt]
  wheel: nvidia-cusparselt
  unlabelled: [{version: "<0.5", cuda: "11"}, {version: "<0.8", cuda: "12"}]

nvshmem:
  title: NVSHMEM
  link-only: [nvshmem]
  wheel: nvidia-nvshmem
  partly-pinned: "*"
  variables: {root: [NVSHMEM_HOME]}

cuquantum:
  title: cuQuantum
  needs: [cublas, curand, cusolver, cusparse, nvjitlink, nvml, cutensor]
  link-only: [custatevec, cutensornet, cudensitymat]
  variables: {root: [CUQUANTUM_ROOT]}

tensorrt:
  title: TensorRT
  aliases: [trt, tensorrt_libs, nvinfer, nvinfer_bin, nvinfer_dispatch, nvinfer_lean, nvinfer_plugin,
    nvinfer_vc_plugin, nvonnxparsers]
  needs: [cudart, cudla]
  link-only: [nvinfer, nvonnxparser]
  version-macros: [NV_TENSORRT_MAJOR, NV_TENSORRT_MINOR, NV_TENSORRT_PATCH, NV_TENSORRT_BUILD]
  headers: [NvInferVersion.h]
  variables: {root: [TENSORRT_ROOT, TensorRT_ROOT, TENSORRT_DIR]}
  legacy:
    file: tensorrt.yaml
    any-minor: [{version: "*", cuda: "11"}, {version: "*", cuda: "12"}, {version: "*", cuda: "13"}]

# Where CUDA's own manifest has it, that comes first.
compat:
  title: forward compatibility package
  published-as: nvidia-driver
  first-cuda-with-manifest: "13.4"
  linux-only: true
  debs:
    names: [cuda-compat]
    repositories:
      - {cuda: "<12", path: compute/cuda/repos/ubuntu1804}
      - {cuda: ">=11 <13", path: compute/cuda/repos/ubuntu2004}
      - {cuda: ">=11.7", path: compute/cuda/repos/ubuntu2204}
      - {cuda: ">=12.5", path: compute/cuda/repos/ubuntu2404}

cudss: {title: cuDSS, needs: [cublas], link-only: [cudss], wheel: nvidia-cudss}
nvcomp: {title: nvCOMP, needs: [cudart], link-only: [nvcomp]}
nvpl: {title: NVPL}
