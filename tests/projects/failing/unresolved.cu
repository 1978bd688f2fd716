// ptxas refuses this, and with -rdc nvlink does.
__device__ int elsewhere();
__global__ void kernel(int *out) { *out = elsewhere(); }
