//! Real builds, with nothing but the environment that setup-cuda exports.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::glibc;
use super::job::{AssertOutput, Job};
use crate::files::scratch_dir;
use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::repository;
use crate::{cmd, tools};

const RELEASES: [&str; 2] = ["13.0.99", "12.6.99"];

pub const BUILD_AND_RUN_KERNEL: &str = r"
    nvcc kernel/kernel.cu -o kernel/main
    kernel/main >/dev/null
    echo kernel ran
";

/// The program prints "random". `LD_LIBRARY_PATH` is empty, so only its RUNPATH can find cuRAND.
pub const BUILD_AND_RUN_CURAND: &str = r"
    rm -rf build
    cmake -S cmake -B build -G Ninja
    cmake --build build
    LD_LIBRARY_PATH= build/main
";

pub const BUILD_DRIVER_PROJECT: &str = r"
    rm -rf build
    cmake -S driver -B build -G Ninja
    cmake --build build
";

pub fn from_redist(job: &Job) -> Result<()> {
    for release in RELEASES {
        installs_without_other_programs(job, release)?;
    }
    toolkit_can_be_moved(job)?;
    plain_merge_does_not_link(job)
}

/// `PATH` is empty during the install, so it cannot use curl, tar or xz.
fn installs_without_other_programs(job: &Job, release: &str) -> Result<()> {
    let script = format!(
        r"
        PATH= bin/setup-cuda install {release} --components curand --host-compiler none
        use {release} --components curand
        setup-cuda doctor
        {BUILD_AND_RUN_KERNEL}
        {BUILD_AND_RUN_CURAND}
        "
    );
    job.script(&script)
        .assert_prints(&["kernel ran", "\nrandom\n"])
}

fn toolkit_can_be_moved(job: &Job) -> Result<()> {
    let script = format!(
        r#"
        mv "$(setup-cuda install 13.0.99 --components curand)" moved
        rm -rf root
        export PATH=$PWD/moved/bin:$PATH
        {BUILD_AND_RUN_CURAND}
        "#
    );
    job.script(&script).assert_prints(&["\nrandom\n"])
}

/// Checks the fixtures: like NVIDIA's archives, they must not work when just unpacked together.
fn plain_merge_does_not_link(job: &Job) -> Result<()> {
    let script = r#"
        mkdir merged
        for archive in "$SETUP_CUDA_MIRROR"/compute/cuda/redist/*/linux-x86_64/*-13.0.*; do
            tar -xf "$archive" -C merged --strip-components 1
        done
        merged/bin/nvcc kernel/small.cu
    "#;
    job.script(script)
        .assert_fails_with("cannot find -lcudadevrt")
}

pub fn driver_api(job: &Job) -> Result<()> {
    for release in RELEASES {
        driver_stub_stays_out_of_runpath(job, release)?;
    }
    // A driver would hide what these two check. The scenario has its own mounts.
    let hide_driver = r#"
        touch empty
        for library in $(ldconfig -p | awk '/libcuda\.so/ { print $NF }'); do
            mount --bind empty "$library"
        done
    "#;
    job.script(hide_driver).run()?;
    running_needs_runtime_stubs(job)?;
    linking_needs_ldflags(job)
}

fn driver_stub_stays_out_of_runpath(job: &Job, release: &str) -> Result<()> {
    let script = format!(
        r"
        use {release}
        {{
            {BUILD_DRIVER_PROJECT}
            nvcc driver/main.cpp -Lbuild -lbackend -o with-nvcc
            nvcc driver/main.cpp driver/backend.cu -lcuda -o direct
        }} >&2
        readelf -d build/main build/libbackend.so direct
        "
    );
    let sections = job.script(&script).read_stdout()?;
    ensure!(sections.contains("[libcuda.so.1]"), "{sections}");
    ensure!(sections.contains("RUNPATH"), "{sections}");
    ensure!(!sections.contains("stubs"), "{sections}");
    Ok(())
}

fn running_needs_runtime_stubs(job: &Job) -> Result<()> {
    let without_stubs = r"
        use 12.6.99
        build/main
    ";
    job.script(without_stubs)
        .assert_fails_with("libcuda.so.1")?;

    let with_stubs = r"
        use 12.6.99 --runtime-stubs
        build/main
    ";
    // 34 is CUDA_ERROR_STUB_LIBRARY.
    job.script(with_stubs).assert_prints(&["cuInit 34"])
}

fn linking_needs_ldflags(job: &Job) -> Result<()> {
    let script = format!(
        r"
        use 12.6.99
        unset LDFLAGS
        {BUILD_DRIVER_PROJECT}
        "
    );
    job.script(&script)
        .assert_fails_with("undefined reference to `cuInit'")
}

pub fn install_meson() -> Result<PathBuf> {
    Ok(tools::conda_env("meson", &["meson"])?.join("bin/meson"))
}

/// Installs Meson, and fetches the crates of the Rust project, which is built offline.
pub fn prepare_other_tools() -> Result<PathBuf> {
    let meson = install_meson()?;
    let project = repository().join("tests/projects/rust/.");
    let copy = scratch_dir()?;
    cmd!("cp", "-r", project, copy.path()).run()?;
    cmd!("cargo", "fetch", "--quiet")
        .current_dir(copy.path())
        .run()?;
    Ok(meson)
}

pub fn other_tools(job: &Job) -> Result<()> {
    builds_with_meson(job)?;
    builds_with_pkg_config(job)?;
    builds_with_cargo(job)?;
    builds_under_a_prefix(job)?;
    libraries_can_be_bundled(job)
}

fn builds_with_meson(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99 --components curand
        $MESON setup build meson
        ninja -C build
        build/main
    ";
    job.script(script)
        .env("MESON", install_meson()?)
        .assert_prints(&["CUDA 13000"])
}

fn builds_with_pkg_config(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99 --components curand
        g++ cmake/main.cpp -o main $(pkg-config --cflags --libs curand cudart-13.0)
        ./main
    ";
    job.script(script).assert_prints(&["random"])
}

fn builds_with_cargo(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99 --components curand
        cd rust
        PATH=$PATH:$HOST_PATH HOME=$HOST_HOME cargo run --offline --quiet
    ";
    with_cargo(job.script(script))?.assert_prints(&["CUDA 13000"])
}

/// Lets a script run cargo, with `PATH=$PATH:$HOST_PATH HOME=$HOST_HOME` before it.
pub fn with_cargo(mut script: Command) -> Result<Command> {
    for name in ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        if let Some(value) = env::var_os(name) {
            script.env(name, value);
        }
    }
    script
        .env("HOST_PATH", env::var("PATH")?)
        .env("HOST_HOME", env::var("HOME")?);
    Ok(script)
}

/// Imitates cibuildwheel's container, which sees the runner's files only under /host.
fn builds_under_a_prefix(job: &Job) -> Result<()> {
    let script = r#"
        variables=$(setup-cuda env --prefix "$PWD/host")
        mkdir -p "host$PWD/root"
        mount --bind root "host$PWD/root"
        mount -t tmpfs none root
        eval "$variables"
        nvcc kernel/small.cu
        ./a.out
        umount root "host$PWD/root"
    "#;
    job.script(script).assert_prints(&["CUDA 13000"])
}

/// A program that ships with its libraries still runs once the toolkit is gone.
fn libraries_can_be_bundled(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --components curand
        mkdir dist
        g++ cmake/main.cpp $(pkg-config --cflags --libs curand) -Wl,-rpath,'$ORIGIN' -o dist/main
        cp -L "$CUDA_PATH"/lib64/libcurand.so.* dist
        rm -rf root
        LD_LIBRARY_PATH= dist/main
    "#;
    job.script(script).assert_prints(&["random"])
}

pub fn prepare_libraries() -> Result<PathBuf> {
    glibc::WITH_RSQRT.fetch_headers()?;
    fixtures::build_mirror(Size::Large)
}

/// The README's example and NCCL, with the glibc of the newest runners.
pub fn libraries(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99 --cudnn 9.14.99 --components nccl
        nvcc libraries/main.cu -lcudnn -lnccl -lcublas
        ./a.out
    ";
    glibc::WITH_RSQRT
        .script(job, script)?
        .env("SETUP_CUDA_MIRROR", fixtures::mirror_dir(Size::Large)?)
        .assert_prints(&["cuDNN 91400, NCCL 22803, cuBLAS 13"])
}
