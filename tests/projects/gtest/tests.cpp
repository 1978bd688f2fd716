#include <curand.h>
#include <gtest/gtest.h>

TEST(Stub, GivesTheLibrarysOwnStatus) {
    int version = 0;
    EXPECT_EQ(curandGetVersion(&version), CURAND_STATUS_NOT_INITIALIZED);
}
