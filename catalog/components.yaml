# The component vocabulary. README.md explains the fields.

groups:
  compiler: [nvcc, cudart, crt, nvvm, cccl, culibos, nvtx, profiler_api, visual_studio_integration]
  libraries: [cudart, culibos, cccl, profiler_api, nvrtc, sandbox, cublas, cufft, cufile, curand,
              cusolver, cusparse, npp, nvjitlink, nvfatbin, nvjpeg, cuobjclient]
  tools: [cuobjdump, nvdisasm, nvprune, cuxxfilt, cupti, sanitizer, gdb]
  # PyTorch's headers include those of cublas to nvml; its CMake package also asks for cufft and nvrtc.
  pytorch: [compiler, cublas, cusparse, cusolver, curand, nvml, cufft, nvrtc]
  # clang includes cuRAND's curand_mtgp32_kernel.h in every CUDA file.
  clang: [compiler, curand]
  toolkit: [compiler, libraries, tools]

# `static-libraries: false` keeps the static libraries whose names start with these.
linked-by-nvcc: [libcudart, libcudadevrt, libculibos, libnvptxcompiler, libnvrtc, libnvJitLink]

# What people look for in the toolkit, and NVIDIA publishes apart from it.
elsewhere:
  - names: [nvcuvid, cuvid, nvdec, nvenc, nvcuvenc, nvencodeapi, nvidia_encode, nvidia_decode, video_codec_sdk]
    comes-from: NVIDIA's Video Codec SDK has its headers and stubs, and the driver has the libraries
    hint: get the SDK from https://developer.nvidia.com/video-codec-sdk
  - names: [optix, nvoptix]
    comes-from: NVIDIA's OptiX SDK has its headers, and the driver has the library
    hint: get the headers from https://github.com/NVIDIA/optix-dev
  - names: [opticalflow, optical_flow, nvidia_opticalflow]
    comes-from: NVIDIA's Optical Flow SDK has its headers, and the driver has the library
    hint: get the SDK from https://developer.nvidia.com/opticalflow/download

components:
  nvcc: {manifest: cuda_nvcc, needs: [cudart, crt, nvvm], tool: true, shows: [bin/nvcc]}
  crt: {manifest: cuda_crt, held-by: nvcc, needs: [cudart], shows: [include/crt/host_config.h]}
  nvvm: {manifest: libnvvm, held-by: nvcc, tool: true, shows: [nvvm/libdevice]}
  nvptxcompiler: {manifest: libnvptxcompiler, held-by: nvcc, shows: [include/nvPTXCompiler.h]}
  cudart:
    manifest: cuda_cudart
    aliases: [runtime, driver_dev, driver_devel, cudart_static]
    needs: [cccl, crt, culibos]
    pkg-config: [cudart, cuda]
    shows: [include/cuda_runtime.h]
  cccl: {manifest: cuda_cccl, aliases: [thrust, cub, cudacxx], held-by: nvcc, shows: [include/thrust, include/cccl]}
  culibos: {manifest: cuda_culibos, held-by: cudart, shows: [lib64/libculibos.a]}
  nvtx: {manifest: cuda_nvtx, aliases: [nvtx3, nvtoolsext], shows: [include/nvtx3, include/nvToolsExt.h]}
  nsight_nvtx: {manifest: nsight_nvtx, windows-only: true, shows: [NvToolsExt]}
  profiler_api: {manifest: cuda_profiler_api, aliases: [profiler], held-by: nvprof,
    shows: [include/cuda_profiler_api.h]}
  visual_studio_integration: {manifest: visual_studio_integration, aliases: [vs_integration],
    tool: true, windows-only: true, shows: [extras/visual_studio_integration]}

  nvrtc: {manifest: cuda_nvrtc, static-needs: [nvptxcompiler], pkg-config: [nvrtc], shows: [include/nvrtc.h],
    link-only: [nvrtc]}
  nvjitlink: {manifest: libnvjitlink, static-needs: [nvptxcompiler], pkg-config: [nvJitLink],
    shows: [include/nvJitLink.h], link-only: [nvJitLink]}
  nvfatbin: {manifest: libnvfatbin, pkg-config: [nvfatbin], shows: [include/nvFatbin.h], link-only: [nvfatbin]}
  cublas: {manifest: libcublas, aliases: [cublaslt], math: true, needs: [cudart], pkg-config: [cublas],
    shows: [include/cublas_v2.h], link-only: [cublas, nvblas]}
  cufft: {manifest: libcufft, aliases: [cufftw], math: true, needs: [cudart], pkg-config: [cufft, cufftw],
    shows: [include/cufft.h], link-only: [cufft]}
  curand: {manifest: libcurand, math: true, needs: [cudart], pkg-config: [curand], shows: [include/curand.h],
    link-only: [curand]}
  cusparse: {manifest: libcusparse, math: true, needs: [cudart, nvjitlink], pkg-config: [cusparse],
    shows: [include/cusparse.h], link-only: [cusparse]}
  cusolver: {manifest: libcusolver, math: true, needs: [cublas, cusparse, nvjitlink], pkg-config: [cusolver],
    shows: [include/cusolverDn.h], link-only: [cusolver]}
  npp: {manifest: libnpp, math: true, needs: [cudart], pkg-config: [nppc, npps], shows: [include/npp.h],
    link-only: [npp]}
  nvjpeg: {manifest: libnvjpeg, math: true, needs: [cudart], pkg-config: [nvjpeg], shows: [include/nvjpeg.h],
    link-only: [nvjpeg]}
  cufile: {manifest: libcufile, needs: [cudart], pkg-config: [cufile], shows: [include/cufile.h]}
  cuobjclient: {manifest: libcuobjclient, needs: [cufile], shows: [include/cuobjclient.h]}
  cudla: {manifest: libcudla, needs: [cudart], shows: [include/cudla.h]}
  opencl: {manifest: cuda_opencl, shows: [include/CL, lib64/libOpenCL.so.1]}
  nvml: {manifest: cuda_nvml_dev, shows: [include/nvml.h]}
  sandbox: {manifest: cuda_sandbox_dev}

  cuobjdump: {manifest: cuda_cuobjdump, needs: [nvdisasm], tool: true, shows: [bin/cuobjdump]}
  nvdisasm: {manifest: cuda_nvdisasm, tool: true, shows: [bin/nvdisasm]}
  nvprune: {manifest: cuda_nvprune, tool: true, shows: [bin/nvprune]}
  cuxxfilt: {manifest: cuda_cuxxfilt, aliases: [cu++filt], tool: true, shows: [bin/cu++filt]}
  cupti: {manifest: cuda_cupti, needs: [cudart], shows: [include/cupti.h, extras/CUPTI]}
  sanitizer: {manifest: cuda_sanitizer_api, aliases: [sanitizer_api, compute_sanitizer],
    tool: true, shows: [compute-sanitizer]}
  gdb: {manifest: cuda_gdb, needs: [nvdisasm, cuobjdump], tool: true, shows: [bin/cuda-gdb]}
  ctadvisor: {manifest: cuda_ctadvisor, tool: true, shows: [bin/ctadvisor]}
  tileiras: {manifest: cuda_tileiras, needs: [nvcc, nvjitlink], tool: true, shows: [bin/tileiras]}
  memcheck: {manifest: cuda_memcheck, tool: true, shows: [bin/cuda-memcheck]}
  nvprof: {manifest: cuda_nvprof, tool: true, shows: [bin/nvprof]}
  nvvp: {manifest: cuda_nvvp, aliases: [visual_profiler], needs: [nvprof], tool: true, shows: [libnvvp]}
  nvgraph: {manifest: nvgraph, needs: [curand, cusolver], shows: [include/nvgraph.h], link-only: [nvgraph]}
  occupancy_calculator: {manifest: occupancy_calculator, tool: true, shows: [tools]}
  nsight_compute: {manifest: nsight_compute, aliases: [ncu], tool: true, not-in-installers: true, shows: [bin/ncu]}
  nsight_systems: {manifest: nsight_systems, aliases: [nsys], tool: true, not-in-installers: true, shows: [bin/nsys]}
  nvidia_driver: {manifest: nvidia_driver, tool: true, apart: true}
