// The headers that most often break between nvcc, GCC and glibc.
#include <cmath>
#include <functional>

#include <thrust/device_vector.h>

#if defined(__x86_64__)
#include <immintrin.h>
float twice(float value) { return _mm_cvtss_f32(_mm_add_ss(_mm_set_ss(value), _mm_set_ss(value))); }
#elif defined(NEON_IN_ANOTHER_FILE)
float twice(float value);
#else
#include <arm_neon.h>
float twice(float value) { return vaddv_f32(vdup_n_f32(value)); }
#endif

__global__ void invert(float *value) { *value = rsqrtf(*value) + std::sin(*value); }

int main() {
    std::function<float(float)> function = twice;
    thrust::device_vector<float> values(1, function(2));
    invert<<<1, 1>>>(values.data().get());
}
