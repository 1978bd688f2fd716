//! The `wheels` source, with the real pip and NVIDIA's real wheels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::{Reply, Server};

use super::builds::{BUILD_AND_RUN_CURAND, BUILD_AND_RUN_KERNEL, BUILD_DRIVER_PROJECT};
use super::job::{AssertOutput, Job};
use crate::fixtures::conda_libraries_of;
use crate::fixtures::peers::use_index;
use crate::shell::Run;
use crate::{cmd, cross};

const SELECTION: &str = "13.0.2 --source wheels --components curand,nvml";
/// conda-forge has no NVML of CUDA 13.0.
const NVML_SELECTION: &str = "12.6.3 --source wheels --components -compiler,nvml";
const NVIDIAS_DRIVER_STUB: &str = "cuda-driver-dev_linux-64=13.0.96";
const NVIDIAS_NVML_STUB: &str = "cuda-nvml-dev=12.6.77";

/// Not a script, since pip needs this machine's environment to find its index.
fn install(job: &Job, arguments: &str) -> Command {
    let mut command = cmd!(job.path("bin/setup-cuda"), "install");
    command
        .args(arguments.split(' '))
        .env("SETUP_CUDA_ROOT", job.path("root"));
    command
}

fn installed(job: &Job, arguments: &str) -> Result<PathBuf> {
    Ok(install(job, arguments).read_stdout()?.trim().into())
}

pub fn linux(job: &Job) -> Result<()> {
    let toolkit = installed(job, SELECTION)?;
    // With an empty PATH there is no pip, so the second install cannot make a request.
    let script = format!(
        r"
        PATH= bin/setup-cuda install {SELECTION} --json
        use {SELECTION} --runtime-stubs
        {BUILD_AND_RUN_KERNEL}
        {BUILD_AND_RUN_CURAND}
        {BUILD_DRIVER_PROJECT}
        build/main
        "
    );
    job.script(&script).assert_prints(&[
        r#""cache-hit": true"#,
        r#""verified-by": "catalog""#,
        "kernel ran",
        "\nrandom\n",
        "cuInit ",
    ])?;

    // No header declares the debugger's functions, or NVML's internal and renamed ones.
    compare_stub(&toolkit, "libcuda.so", NVIDIAS_DRIVER_STUB, &["cudbg"])?;
    let toolkit = installed(job, NVML_SELECTION)?;
    let undeclared = ["nvmlInternal", "nvmlGetBlacklist"];
    compare_stub(&toolkit, "libnvidia-ml.so", NVIDIAS_NVML_STUB, &undeclared)
}

/// From CUDA 13.2.1 on, the wheels of CCCL and nvcc have another layout.
pub fn newer_layout(job: &Job) -> Result<()> {
    // In this release, the sanitizer's headers still clash with cupti's.
    let native = "13.2.2 --source wheels --components tools";
    let cross = "13.5.0 --source wheels --target linux-sbsa";
    installed(job, native)?;
    installed(job, cross)?;
    let script = format!(
        r"
        mkdir cccl
        echo 'cmake_minimum_required(VERSION 3.18)
              project(cccl CXX)
              find_package(CCCL CONFIG REQUIRED)' > cccl/CMakeLists.txt
        (use {native}; cmake -S cccl -B build -G Ninja)
        use {cross}
        nvcc kernel/small.cu
        readelf -h a.out
        "
    );
    job.script(&script)
        .assert_prints(&["Found CCCL", "AArch64"])
}

/// Ours has all of NVIDIA's symbols, except those with an `undeclared` prefix.
fn compare_stub(toolkit: &Path, name: &str, package: &str, undeclared: &[&str]) -> Result<()> {
    let ours = symbols_of(&toolkit.join("lib64/stubs").join(name))?;
    let theirs = symbols_of(&conda_libraries_of(package)?.join("stubs").join(name))?;
    let mut missing: Vec<_> = theirs.difference(&ours).collect();
    missing.retain(|symbol| !undeclared.iter().any(|start| symbol.starts_with(start)));
    ensure!(missing.is_empty(), "our {name} lacks {missing:?}");
    // A few are declared for other systems only.
    let extra: Vec<_> = ours.difference(&theirs).collect();
    ensure!(extra.len() < 5, "our {name} also has {extra:?}");
    Ok(())
}

fn symbols_of(library: &Path) -> Result<BTreeSet<String>> {
    let listing = cmd!("nm", "-D", "--defined-only", "--format=just-symbols")
        .arg(library)
        .read_stdout()?;
    Ok(listing.lines().map(str::to_owned).collect())
}

/// Programs link against our import libraries, and run under Wine with the DLL that `bundle` fetches.
pub fn windows(job: &Job) -> Result<()> {
    let arguments = format!("{SELECTION},-nvcc,-nvvm --platform windows-x86_64");
    let stubbed = installed(job, &format!("{arguments} --link-only"))?;
    let script = r#"
        echo 'int nvmlInit_v2(void); int main(void) { return nvmlInit_v2(); }' > nvml.c
        x86_64-w64-mingw32-gcc nvml.c "$TOOLKIT/lib/x64/nvml.lib" -o nvml.exe
        x86_64-w64-mingw32-objdump -p nvml.exe

        mkdir dist
        x86_64-w64-mingw32-gcc -c -x c++ -I"$TOOLKIT/include" cmake/main.cpp
        x86_64-w64-mingw32-gcc main.o "$TOOLKIT/lib/x64/curand.lib" -o dist/random.exe

        echo 'int curandGetVersion(int *); int start(void) { return curandGetVersion(0); }' > start.c
        x86_64-w64-mingw32-gcc -c start.c
        lld-link /entry:start /subsystem:console /out:lld.exe start.o "$TOOLKIT/lib/x64/curand.lib"
        x86_64-w64-mingw32-objdump -p lld.exe
    "#;
    job.script(script)
        .env("TOOLKIT", stubbed)
        .assert_prints(&["DLL Name: nvml.dll", "DLL Name: curand64_10.dll"])?;
    cmd!(
        job.path("bin/setup-cuda"),
        "bundle",
        "dist/random.exe",
        "--to",
        "dist"
    )
    .args(["--platform", "windows-x86_64", "--root", "root"])
    .current_dir(job.dir())
    .assert_prints(&["dist/curand64_10.dll", "dist/licenses/"])?;
    cross::wine(&job.path("dist/random.exe"))?.assert_prints(&["random"])
}

/// pip itself says "no matching distribution" for each of these.
pub fn index_faults(job: &Job) -> Result<()> {
    for (status, cause) in [
        (401, "its index answered 401, so check its credentials"),
        (503, "its index answered 503"),
        (404, "pip's index has no wheels of CUDA"),
    ] {
        let index = Server::new(move |_| Reply::new(status, ""));
        for spec in ["13", "13.0.2"] {
            let mut command = install(job, &format!("{spec} --source wheels"));
            use_index(&mut command, &index.url());
            command.env("PIP_RETRIES", "1").assert_fails_with(cause)?;
        }
    }
    Ok(())
}
