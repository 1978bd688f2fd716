# The component vocabulary. README.md explains the fields.

groups:
  compiler: [nvcc, cudart, crt, nvvm, cccl, culibos, nvtx, profiler_api, visual_studio_integration]
  libraries: [cudart, culibos, cccl, profiler_api, nvrtc, sandbox, cublas, cufft, cufile, curand,
              cusolver, cusparse, npp, nvjitlink, nvfatbin, nvjpeg]
  tools: [cuobjdump, nvdisasm, nvprune, cuxxfilt, cupti, sanitizer, gdb]
  pytorch: [compiler, cublas, cusparse, cusolver, curand, cufft, nvrtc]
  toolkit: [compiler, libraries, tools]

components:
  nvcc: {manifest: cuda_nvcc, needs: [cudart, crt, nvvm]}
  crt: {manifest: cuda_crt, held-by: nvcc, needs: [cudart]}
  nvvm: {manifest: libnvvm, held-by: nvcc}
  nvptxcompiler: {manifest: libnvptxcompiler, held-by: nvcc}
  cudart:
    manifest: cuda_cudart
    aliases: [driver_dev, driver_devel, cudart_static]
    needs: [cccl, crt, culibos]
    pkg-config: [cudart, cuda]
  cccl: {manifest: cuda_cccl, aliases: [thrust, cub, cudacxx]}
  culibos: {manifest: cuda_culibos, held-by: cudart}
  nvtx: {manifest: cuda_nvtx, aliases: [nvtx3, nvtoolsext]}
  profiler_api: {manifest: cuda_profiler_api, aliases: [profiler], held-by: nvprof}
  visual_studio_integration: {manifest: visual_studio_integration, aliases: [vs_integration]}

  nvrtc: {manifest: cuda_nvrtc, static-needs: [nvptxcompiler], pkg-config: [nvrtc]}
  nvjitlink: {manifest: libnvjitlink, static-needs: [nvptxcompiler], pkg-config: [nvJitLink]}
  nvfatbin: {manifest: libnvfatbin, pkg-config: [nvfatbin]}
  cublas: {manifest: libcublas, aliases: [cublaslt], math: true, needs: [cudart], pkg-config: [cublas]}
  cufft: {manifest: libcufft, aliases: [cufftw], math: true, needs: [cudart], pkg-config: [cufft, cufftw]}
  curand: {manifest: libcurand, math: true, needs: [cudart], pkg-config: [curand]}
  cusparse: {manifest: libcusparse, math: true, needs: [cudart, nvjitlink], pkg-config: [cusparse]}
  cusolver: {manifest: libcusolver, math: true, needs: [cublas, cusparse, nvjitlink], pkg-config: [cusolver]}
  npp: {manifest: libnpp, math: true, needs: [cudart], pkg-config: [nppc, npps]}
  nvjpeg: {manifest: libnvjpeg, math: true, needs: [cudart], pkg-config: [nvjpeg]}
  cufile: {manifest: libcufile, needs: [cudart], pkg-config: [cufile]}
  cudla: {manifest: libcudla, needs: [cudart]}
  opencl: {manifest: cuda_opencl}
  nvml: {manifest: cuda_nvml_dev}
  sandbox: {manifest: cuda_sandbox_dev}

  cuobjdump: {manifest: cuda_cuobjdump, needs: [nvdisasm]}
  nvdisasm: {manifest: cuda_nvdisasm}
  nvprune: {manifest: cuda_nvprune}
  cuxxfilt: {manifest: cuda_cuxxfilt, aliases: [cu++filt]}
  cupti: {manifest: cuda_cupti, needs: [cudart]}
  sanitizer: {manifest: cuda_sanitizer_api, aliases: [sanitizer_api, compute_sanitizer]}
  gdb: {manifest: cuda_gdb, needs: [nvdisasm, cuobjdump]}
  ctadvisor: {manifest: cuda_ctadvisor}
  tileiras: {manifest: cuda_tileiras, needs: [nvcc, nvjitlink]}
  memcheck: {manifest: cuda_memcheck}
  nvprof: {manifest: cuda_nvprof}
  nvvp: {manifest: cuda_nvvp, aliases: [visual_profiler], needs: [nvprof]}
