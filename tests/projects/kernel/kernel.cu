// Uses the headers that need more than cudart. With a GPU it also checks its result.
#include <cstdio>
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

__global__ void halve(float *values) {
    values[threadIdx.x] = __half2float(__float2half(threadIdx.x * 0.5f));
}

int main() {
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
        std::puts("no device");
        return 0;
    }
    thrust::device_vector<float> values(64);
    halve<<<1, 64>>>(thrust::raw_pointer_cast(values.data()));
    float sum = thrust::reduce(values.begin(), values.end());
    std::printf("sum %g\n", sum);
    return sum == 1008 ? 0 : 1;
}
