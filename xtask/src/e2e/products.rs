//! Each product's real files run, or link.

use std::process::Command;

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::fixtures;

pub fn all(job: &Job) -> Result<()> {
    let nsight = "use $RELEASE ncu nsys; ncu --version; nsys --version";
    for (release, ncu) in [
        ("12.6.99", "Version 2023.2.2"),
        ("13.0.99", "Version 2026.1.0"),
    ] {
        script(job, nsight)?
            .env("RELEASE", release)
            .assert_prints(&[ncu, "Nsight Systems version 2022.4.2"])?;
    }
    cmake_packages(job)?;
    libraries(job)?;
    forward_compatibility(job)?;
    tensorrt(job)
}

fn script(job: &Job, script: &str) -> Result<Command> {
    let mut command = job.script(script);
    command.env("SETUP_CUDA_MIRROR", fixtures::products::build()?);
    Ok(command)
}

fn cmake_packages(job: &Job) -> Result<()> {
    let linux = r"
        for flag in --link-only --static-libraries=false; do
            use 13.0.99 cudss nvcomp $flag
            cmake -S products -B build$flag -G Ninja
            cmake --build build$flag
        done
        build--link-only/main
        build--static-libraries=false/main
    ";
    script(job, linux)?.assert_prints(&["cuDSS 0.7, nvCOMP 5100\ncuDSS 0.7, nvCOMP 5100"])?;

    let windows = r"
        toolkit=$(setup-cuda install 13.0.99 nvcomp --platform windows-x86_64)
        cmake -S products/windows -B build-windows -G Ninja -DCMAKE_PREFIX_PATH=$toolkit
    ";
    script(job, windows)?.assert_prints(&["/bin/nvcomp64_6.dll"])
}

fn libraries(job: &Job) -> Result<()> {
    let text = r#"
        print() { printf '#include <%s>\n#include <cstdio>\nint main() { printf("%s %%zu\\n", %s()); }' "$@"; }
        use 13.0.99 --components cuquantum,-cutensor
        print custatevec.h cuStateVec custatevecGetVersion > state.cu
        nvcc state.cu -lcustatevec -o state
        setup-cuda exec --runtime-stubs ./state

        use 13.0.99 cudnn_jit
        print cudnn.h cuDNN cudnnGetVersion > jit.cu
        nvcc jit.cu -lcudnn -o jit
        ./jit
    "#;
    script(job, text)?.assert_prints(&["cuStateVec 11001", "cuDNN 92700"])
}

fn forward_compatibility(job: &Job) -> Result<()> {
    let text = r#"
        printf '#!/bin/sh\necho Driver Version: 550.90.07 CUDA Version: 12.4' > bin/nvidia-smi
        chmod +x bin/nvidia-smi
        trap 'rm bin/nvidia-smi' EXIT
        use 13.0.99 compat
        echo '#include <cuda.h>
              #include <cstdio>
              int main() { int version; cuDriverGetVersion(&version); printf("driver %d", version); }' > version.cu
        nvcc version.cu -lcuda -o version
        ./version
    "#;
    script(job, text)?.assert_prints(&["driver 13010"])
}

/// The lockfile gets the stand-in's digest, since the catalog would refuse it.
fn tensorrt(job: &Job) -> Result<()> {
    let text = r#"
        cp -al "$SETUP_CUDA_MIRROR" mirror 2> /dev/null || cp -a "$SETUP_CUDA_MIRROR" mirror
        export SETUP_CUDA_MIRROR=$PWD/mirror
        printf '#include <NvInfer.h>\n#include <cstdio>\nint main() { printf("TensorRT %%d\\n", getInferLibVersion()); }' > infer.cpp
        for link_only in true false; do
            setup-cuda lock 13.0.99 tensorrt@11.4 --link-only=$link_only
            sed -i -E "/url: .*TensorRT/,/sha256/ {
                s|(url: .*\.com/).*|\1tensorrt.tar|
                s|size: .*|size: $(stat -c %s mirror/tensorrt.tar)|
                s|sha256: .*|sha256: $(sha256sum mirror/tensorrt.tar | cut -c 1-64)|
            }" cuda.lock
            use --lockfile cuda.lock
            g++ infer.cpp -I$TENSORRT_ROOT/include -L$TENSORRT_ROOT/lib -lnvinfer_lean -o infer-$link_only
        done
        ./infer-true
        ./infer-false
    "#;
    script(job, text)?.assert_prints(&["TensorRT 110400\nTensorRT 110400"])
}
