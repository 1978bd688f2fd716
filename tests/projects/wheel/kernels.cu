#include <cmath>
#include <curand.h>

__global__ void root(float *value) { *value = sqrtf(*value); }

extern "C" int version() {
    int number = 0;
    curandGetVersion(&number);
    return number;
}
