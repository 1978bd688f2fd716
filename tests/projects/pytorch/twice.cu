// Includes what extensions usually do, since those headers decide the `pytorch` group.
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <c10/cuda/CUDAGuard.h>
#include <curand_kernel.h>
#include <torch/extension.h>

__global__ void twice_kernel(float *values) { values[threadIdx.x] *= 2; }

void twice(torch::Tensor values) {
    twice_kernel<<<1, values.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(values.data_ptr<float>());
}

int cublas_major() {
    int major = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    return major;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("twice", &twice);
    module.def("cublas_major", &cublas_major);
}
