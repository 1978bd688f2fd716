// cuRAND's host generator needs no GPU.
#include <cstdio>
#include <curand.h>

int main() {
    curandGenerator_t generator;
    float value = 0;
    curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateUniform(generator, &value, 1);
    std::puts(value > 0 && value <= 1 ? "random" : "broken");
}
