#include <cstdio>
#include <hip/hip_runtime.h>

__global__ void set(int *value) { *value = hipThreadIdx_x; }

int main() {
    hipLaunchKernelGGL(set, dim3(1), dim3(1), 0, 0, nullptr);
    std::puts("HIP");
}
