# The rules that decide a package's files, as they were when keys did not yet cover them. A rule
# that differs from its line here becomes part of the key. Never edit this file.

linked-by-nvcc: libcudart, libcudadevrt, libculibos, libnvptxcompiler, libnvrtc, libnvJitLink
nvrtc link-only: nvrtc
nvjitlink link-only: nvJitLink
nvfatbin link-only: nvfatbin
cublas link-only: cublas, nvblas
cufft link-only: cufft
curand link-only: curand
cusparse link-only: cusparse
cusolver link-only: cusolver
npp link-only: npp
nvjpeg link-only: nvjpeg
nvgraph link-only: nvgraph
cudnn link-only: cudnn
cudnn_jit link-only: cudnn
nccl link-only: nccl
cutensor link-only: cutensor
cusparselt link-only: cusparseLt
nvshmem link-only: nvshmem
cuquantum link-only: custatevec, cutensornet, cudensitymat
tensorrt link-only: nvinfer, nvonnxparser
cudss link-only: cudss
nvcomp link-only: nvcomp
cudss cmake-needs-dlls: "true"
nvcomp cmake-needs-dlls: "true"
tensorrt left-out: data, python, samples after doc>doc/tensorrt, targets/aarch64-linux-gnu>, targets/x86_64-linux-gnu>
tensorrt left-out-when-link-only: libnvinfer_builder_resource
