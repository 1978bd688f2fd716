#include <cuda.h>
#include <cuda/std/cstdint>

cuda::std::int32_t start() { return cuInit(0); }
