#include <cstdio>
#include <cudss.h>
#include <nvcomp.h>

int main() {
    int minor = 0;
    cudssGetProperty(MINOR_VERSION, &minor);
    nvcompProperties_t properties;
    nvcompGetProperties(&properties);
    std::printf("cuDSS 0.%d, nvCOMP %u\n", minor, properties.version);
}
