// ptxas refuses this, and names no file.
__global__ void kernel(int *out) {
  __shared__ int large[1 << 16];
  large[*out] = 1;
  *out = large[threadIdx.x];
}
