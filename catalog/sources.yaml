# Where each source begins, what wheels lack, and where HIP comes from. README.md explains the fields.

# Earlier manifests hold no toolkit.
first-redist: 11.4.2

# JetPack 7, which is Jetson Linux 38 with CUDA 13, moved Jetsons to the packages for Arm servers.
jetson-on-sbsa: {cuda: "13", jetson-linux: 38}

first-wheels-with-nvcc: "13"
wheels-without-programs: [cuxxfilt]

driver-libraries:
  - soname: libcuda.so.1
    dll: nvcuda.dll
    import-library: cuda.lib
    headers: [cuda.h, cudaProfiler.h, cudaGL.h, cudaEGL.h, cudaVDPAU.h, cudaD3D9.h, cudaD3D10.h, cudaD3D11.h]
    marker: CUDAAPI
    stub-status: 34 # CUDA_ERROR_STUB_LIBRARY
  - soname: libnvidia-ml.so.1
    dll: nvml.dll
    import-library: nvml.lib
    headers: [nvml.h]
    marker: DECLDIR
    stub-status: 9 # NVML_ERROR_DRIVER_NOT_LOADED
    returns-text: nvmlErrorString

hip:
  repository: https://repo.radeon.com/rocm/apt
  # The older first, since its hipcc runs on an older glibc.
  suites: [jammy, noble]
  packages: [hip-dev, hipcc-nvidia]
