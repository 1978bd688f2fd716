// ptxas refuses this, and names a line of a temporary file.
__global__ void kernel() { asm volatile("nonsense;"); }
