//! What a first build meets besides nvcc itself.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::builds::with_cargo;
use super::job::{AssertOutput, Job};
use crate::shell::Run;
use crate::tools;

const BUILD_WITH_CLANG: &str = r#"
    clang++-16 --cuda-path="$CUDA_PATH" --cuda-gpu-arch=sm_80 -Wno-unknown-cuda-version \
        kernel/small.cu -L"$CUDA_PATH/lib64" -lcudart
    ./a.out
"#;

pub fn all(job: &Job) -> Result<()> {
    cmake_builds_the_named_architectures(job)?;
    native_means_the_named_architectures(job)?;
    libraries_need_no_paths(job)?;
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

/// No GPU is visible to nvcc, even on a machine that has one.
fn native_means_the_named_architectures(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --cuda-architectures "8.6 9.0"
        export CUDA_VISIBLE_DEVICES=
        env -i PATH=/usr/bin CUDA_VISIBLE_DEVICES= "$CUDACXX" -arch=native -c kernel/small.cu
        echo "built for" $(strings small.o | grep -o 'arch sm_[0-9]*' | sort -u)
        nvcc -arch=native -ptx kernel/small.cu
        grep '^.target' small.ptx
        nvcc -arch=native -dlto -dc kernel/small.cu
        nvcc -arch=native -dlto small.o
        ./a.out
    "#;
    job.script(script).assert_prints(&[
        "built for arch sm_86 arch sm_90\n",
        ".target sm_86",
        "CUDA 13000",
    ])
}

fn libraries_need_no_paths(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99
        cat > versions.c <<< '
            #include <stdio.h>
            int cudaRuntimeGetVersion(int *), nvvmVersion(int *, int *);
            int main(void) {
                int runtime, major, minor;
                cudaRuntimeGetVersion(&runtime);
                printf("nvvm says %d\n", nvvmVersion(&major, &minor));
            }'
        gcc versions.c -lcudart -lnvvm
        ./a.out
        echo 'fn main() { println!("rustc links") }' > main.rs
        PATH=$PATH:$HOST_PATH HOME=$HOST_HOME rustc -l cudart main.rs
        ./main
    "#;
    with_cargo(job.script(script))?.assert_prints(&["nvvm says 0", "rustc links"])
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

/// The oldest that the catalog says compiles CUDA 13, and the one before it.
pub fn install_newer_clang() -> Result<PathBuf> {
    tools::conda_env("clang-21", &["clangxx=21"])?;
    tools::conda_env("clang-22", &["clangxx=22"])
}

pub fn clang_with_cuda_13(job: &Job) -> Result<()> {
    let with = |version: u32| -> Result<Command> {
        let package = format!("clangxx={version}");
        let clang = tools::conda_env(&format!("clang-{version}"), &[&package])?;
        let mut script = job.script(
            r#"
            export PATH=$CLANG/bin:$PATH
            use 13.0.99 --components clang 2>&1
            clang++ --cuda-path="$CUDA_PATH" --cuda-gpu-arch=sm_80 -c kernel/small.cu
            g++ small.o -lcudart
            ./a.out
            "#,
        );
        script.env("CLANG", clang);
        Ok(script)
    };
    with(21)?.assert_fails_with("use Clang 22 or later")?;
    with(22)?.assert_prints(&["CUDA 13000"])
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
