// Calls the functions that both CUDA and newer versions of glibc declare.
#include <cmath>
#include <cstdio>

__global__ void apply(double *value) { *value = rsqrtf(*value) + sinpi(*value); }

int main() {
    apply<<<1, 1>>>(nullptr);
    std::printf("CUDA %d, glibc 2.%d, GCC %d\n", CUDART_VERSION, __GLIBC_MINOR__, __GNUC__);
}
