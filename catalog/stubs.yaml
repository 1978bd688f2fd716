# What the functions of a link-only library return, where a program loads its stub. README.md explains the fields.

returns-text:
  ends: [ErrorString, ErrorName, StatusString, StatusName, GetLastError]
  whole: [nppGetLibVersion, nppGetGpuName]
returns-zero:
  starts: [nppiMalloc, nppsMalloc]
  ends: [GetCudartVersion]
  whole: [cudnnGetVersion, cublasLtGetVersion, cutensorGetVersion, nvshmem_malloc, nvshmem_calloc, nvshmem_align, nvshmem_ptr]

# In cuBLAS, cuSOLVER, cuSPARSE and most others, this is "not initialised".
usual-status: 1
statuses:
  - {library: '^cudnn.*(\.so\.|_)[78](\.dll)?$', status: 1} # CUDNN_STATUS_NOT_INITIALIZED, before cuDNN 9
  - {library: ^cudnn, status: 1001} # CUDNN_STATUS_NOT_INITIALIZED
  - {library: ^cufftw, status: 0} # no plan
  - {library: ^cufft, status: 7} # CUFFT_SETUP_FAILED
  - {library: ^curand, status: 101} # CURAND_STATUS_NOT_INITIALIZED
  - {library: ^nccl, status: 2} # ncclSystemError
  - {library: ^npp, status: -2} # NPP_ERROR
  - {library: ^nvcomp, status: 1000} # nvcompErrorCudaError
  - {library: ^nvinfer|^nvonnxparser, status: 0} # no object
  - {library: ^nvJitLink, status: 6} # NVJITLINK_ERROR_INTERNAL
  - {library: ^nvrtc, status: 11} # NVRTC_ERROR_INTERNAL_ERROR
