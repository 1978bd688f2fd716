#include <cstdio>
#include <cublas_v2.h>
#include <cudnn.h>
#include <nccl.h>

int main() {
    int nccl = 0, cublas = 0;
    ncclGetVersion(&nccl);
    cublasGetProperty(MAJOR_VERSION, &cublas);
    std::printf("cuDNN %zu, NCCL %d, cuBLAS %d\n", cudnnGetVersion(), nccl, cublas);
}
