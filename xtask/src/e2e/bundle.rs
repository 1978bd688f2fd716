//! Bundles of NVIDIA's real libraries, which run with no variable set.

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::fixtures::{self, Size};

/// cuDNN loads its parts by name even to describe a tensor, which takes no GPU.
pub fn cublas_and_cudnn(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --cudnn 9.14.99 --components curand --link-only
        mkdir -p dist/bin
        echo '#include <cstdio>
              #include <cublas_v2.h>
              #include <cudnn.h>
              int main() {
                  int major = 0;
                  cublasGetProperty(MAJOR_VERSION, &major);
                  cudnnRNNDescriptor_t network;
                  std::printf("cuBLAS %d, cuDNN %d\n", major, cudnnCreateRNNDescriptor(&network));
              }' > main.cpp
        g++ main.cpp -I"$CUDA_PATH/include" -lcublas -lcudnn -Wl,-rpath,'$ORIGIN/../lib' -o dist/bin/main
        setup-cuda bundle dist/bin/main --to dist/lib
        test ! -e dist/lib/libcurand.so.10
        rm -rf root
        env -i dist/bin/main
    "#;
    job.script(script)
        .env("SETUP_CUDA_MIRROR", fixtures::mirror_dir(Size::Large)?)
        .assert_prints(&[
            "lib/libcublasLt.so.13\n",
            "lib/libcudnn_adv.so.9\n",
            "licenses/cudnn/LICENSE",
            "cuBLAS 13, cuDNN 0",
        ])
}
