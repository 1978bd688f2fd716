// Prints what cuBLAS and cuDNN say when they start, and what cuBLAS computes if it can.
#include <cstdio>
#include <cublas_v2.h>
#include <cudnn.h>

int main() {
    cublasHandle_t blas;
    cudnnHandle_t dnn;
    cublasStatus_t blas_status = cublasCreate(&blas);
    cudnnStatus_t dnn_status = cudnnCreate(&dnn);
    std::printf("cuBLAS %d: %s\n", blas_status, cublasGetStatusString(blas_status));
    std::printf("cuDNN %d: %s\n", dnn_status, cudnnGetErrorString(dnn_status));
    if (blas_status != CUBLAS_STATUS_SUCCESS || dnn_status != CUDNN_STATUS_SUCCESS) {
        return 0;
    }
    float *values, sum = 0;
    cudaMallocManaged(&values, 2 * sizeof(float));
    values[0] = 3;
    values[1] = 4;
    cublasSasum(blas, 2, values, 1, &sum);

    cudnnTensorDescriptor_t shape;
    cudnnCreateTensorDescriptor(&shape);
    cudnnSetTensor4dDescriptor(shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 2);
    cudnnScaleTensor(dnn, shape, values, &sum);
    cudaDeviceSynchronize();
    std::printf("sum %g, scaled %g\n", sum, values[0]);
}
