// The least that needs nvcc and cudart.
#include <cstdio>

__global__ void set(int *value) { *value = 1; }

extern "C" int cuda_version() {
    int version = 0;
    set<<<1, 1>>>(nullptr);
    cudaRuntimeGetVersion(&version);
    return CUDART_VERSION;
}

#ifndef LIBRARY
int main() { std::printf("CUDA %d\n", cuda_version()); }
#endif
