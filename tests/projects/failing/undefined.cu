// nvcc's front end refuses line 2.
__global__ void kernel(int *out) { *out = nowhere; }
