//! pip's real PyTorch, beside a toolkit from real wheels.

use std::env;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::job::{AssertOutput, Job};
use super::recipe::Runner;
use super::recipes;
use crate::files::cached_dir;
use crate::shell::Run;
use crate::{cmd, tools};

pub fn all(job: &Job) -> Result<()> {
    imports_beside_an_older_cuda(job)?;
    imports_beside_runtime_stubs(job)?;
    the_recipe_gives_a_small_wheel(job, true)?;
    the_recipe_gives_a_small_wheel(job, false)?;
    an_extension_builds_where_the_default_gcc_is_too_new(job)
}

fn install_torch(version: &str) -> Result<PathBuf> {
    cached_dir(&format!("torch-{version}"), |dir| {
        cmd!("python3", "-m", "venv", dir).run()?;
        let torch = format!("torch=={version}");
        let packages = [
            "install",
            "-q",
            "--no-cache-dir",
            "--no-compile",
            &torch,
            "setuptools",
        ];
        cmd!(dir.join("bin/pip")).args(packages).run()
    })
}

/// A script that has that PyTorch's `python`, and reaches pip's index.
fn with_torch(job: &Job, version: &str, script: &str) -> Result<Command> {
    let mut command = job.script(&format!("PATH=$TORCH/bin:$PATH\n{script}"));
    let ours = ["PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH"];
    command.envs(env::vars().filter(|(name, _)| !ours.contains(&name.as_str())));
    command.env("TORCH", install_torch(version)?);
    Ok(command)
}

/// This PyTorch is for CUDA 12.4, and its cuSPARSE needs at least that nvJitLink.
fn imports_beside_an_older_cuda(job: &Job) -> Result<()> {
    let script = r#"
        use 12.1.1 --source wheels --components "-compiler cusparse"
        echo 'int cusparseGetProperty(int, int *);
              int main(void) { int major; return cusparseGetProperty(0, &major); }' > sparse.c
        gcc sparse.c -lcusparse
        ./a.out
        python -c 'import torch; print("torch for", torch.version.cuda)'
        LD_LIBRARY_PATH=$CUDA_PATH/lib64 python -c 'import torch' 2>&1 || true
    "#;
    with_torch(job, "2.5.1", script)?.assert_prints(&["torch for 12.4", "symbol: __nvJitLink"])
}

/// One PyTorch is for a later CUDA than the stubs, and the other for the same.
fn imports_beside_runtime_stubs(job: &Job) -> Result<()> {
    for (torch, cuda) in [("2.5.1", "12.1.1"), ("2.11.0", "13.0.2")] {
        let script = format!(
            r#"
            use {cuda} --source wheels --components "pytorch -compiler" --cudnn 9 --link-only --runtime-stubs
            ls "$CUDA_PATH"/stubs/libraries/lib64
            python -c 'import torch; print("sum", int(torch.ones(3).sum()), torch.cuda.is_available())'
            "#
        );
        with_torch(job, torch, &script)?.assert_prints(&["libnvJitLink.so", "sum 3 False"])?;
    }
    Ok(())
}

fn the_recipe_gives_a_small_wheel(job: &Job, link_only: bool) -> Result<()> {
    let mut runner = Runner::new(job, "pytorch")?;
    runner
        .add_to_path(install_torch("2.11.0")?.join("bin").display())
        .use_wheels()
        .input("link-only", link_only)
        .run(recipes::PYTORCH)?;
    let script = r#"
        nvcc --version
        test "$(stat -c %s wheelhouse/*.whl)" -lt 1000000
        python -m zipfile -e wheelhouse/*.whl site
        cd site
        env -i "$(command -v python)" -c 'import torch, twice; print("cuBLAS", twice.cublas_major())'
    "#;
    runner
        .script(script)
        .assert_prints(&["release 13.0", "cuBLAS 13"])
}

fn an_extension_builds_where_the_default_gcc_is_too_new(job: &Job) -> Result<()> {
    let gcc_16 = tools::conda_env("gcc-16", &["gxx_impl_linux-64=16"])?.join("bin");
    for name in ["gcc", "g++", "c++"] {
        let compiler = gcc_16.join(format!("x86_64-conda-linux-gnu-{name}"));
        symlink(compiler, job.path("bin").join(name))?;
    }
    let script = r#"
        use 13.0.2 --source wheels --components pytorch --cuda-architectures 8.0 --compiler-cache
        cd pytorch
        (unset CXX; python setup.py build_ext --inplace 2>&1 || true)
        python setup.py build_ext --inplace >&2
        rm -rf build *.so
        python setup.py build_ext --inplace >&2
        setup-cuda compiler-cache
        python -c 'import torch, twice; print("cuBLAS", twice.cublas_major())'
    "#;
    with_torch(job, "2.11.0", script)?.assert_prints(&[
        "greater than the maximum",
        "Hits: 1. Misses: 1.",
        "cuBLAS 13",
    ])
}
