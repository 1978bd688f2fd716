#include <cuda_runtime.h>

int main() {
    int version = 0;
    return cudaRuntimeGetVersion(&version);
}
