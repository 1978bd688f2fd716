//! What a first build meets besides nvcc itself.

use anyhow::{Result, ensure};

use super::job::{AssertOutput, Job};
use crate::shell::Run;

const BUILD_WITH_CLANG: &str = r#"
    clang++-16 --cuda-path="$CUDA_PATH" --cuda-gpu-arch=sm_80 -Wno-unknown-cuda-version \
        kernel/small.cu -L"$CUDA_PATH/lib64" -lcudart
    ./a.out
"#;

pub fn all(job: &Job) -> Result<()> {
    cmake_builds_the_named_architectures(job)?;
    pkg_config_finds_thrust_and_cub(job)?;
    clang_needs_its_group(job)?;
    a_noexec_root_is_named(job)
}

fn cmake_builds_the_named_architectures(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --cuda-architectures "8.0 sm_90a compute_100"
        cmake -S architectures -B build -G Ninja >&2
        cmake --build build --verbose
    "#;
    let log = job.script(script).read_stdout()?;
    for code in ["[sm_80]", "[compute_90a,sm_90a]", "[compute_100]"] {
        ensure!(log.contains(&format!("code={code}")), "{log}");
    }
    ensure!(log.matches("--generate-code").count() == 3, "{log}");
    Ok(())
}

fn pkg_config_finds_thrust_and_cub(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99
        printf '#include <%s>\n' thrust/version.h cub/version.cuh cuda/std/utility > cccl.cpp
        g++ -fsyntax-only cccl.cpp $(pkg-config --cflags cudart-13.0)
    ";
    job.script(script).run_quietly()
}

fn clang_needs_its_group(job: &Job) -> Result<()> {
    job.script(&format!("use 12.6.99 {BUILD_WITH_CLANG}"))
        .assert_fails_with("'curand_mtgp32_kernel.h' file not found")?;
    job.script(&format!(
        "use 12.6.99 --components clang {BUILD_WITH_CLANG}"
    ))
    .assert_prints(&["CUDA 12060"])
}

fn a_noexec_root_is_named(job: &Job) -> Result<()> {
    let script = r#"
        mount --bind root root
        mount -o remount,bind,noexec root
        trap 'umount root' EXIT
        setup-cuda install 13.0.99 2>&1
        ! setup-cuda doctor
    "#;
    job.script(script)
        .assert_prints(&["warning: /", "is on a `noexec` mount", "error   noexec: "])
}
