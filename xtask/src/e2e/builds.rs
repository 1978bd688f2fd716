//! Real builds, with nothing but the environment that setup-cuda exports.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::job::{Expect, Job};
use crate::shell::{Run, dev_dir, kept, repository};
use crate::{cmd, tools};

const KERNEL: &str =
    "nvcc kernel/kernel.cu -o kernel/main && kernel/main >/dev/null && echo kernel ran";
/// Without LD_LIBRARY_PATH, so that only its RUNPATH can find cuRAND.
const CURAND: &str = "rm -rf build && cmake -S cmake -B build -G Ninja && cmake --build build && LD_LIBRARY_PATH= build/main";

pub fn from_redist(job: &Job) -> Result<()> {
    for release in ["13.0.99", "12.6.99"] {
        // With no PATH, neither curl, tar nor xz can have helped.
        let bare = format!(
            "PATH= bin/setup-cuda install {release} --components curand --host-compiler none"
        );
        job.script(&format!(
            "{bare}\nuse {release} --components curand\nsetup-cuda doctor\n{KERNEL}\n{CURAND}"
        ))
        .prints(&["kernel ran", "\nrandom\n"])?;
    }
    let moved = r#"mv "$(setup-cuda install 13.0.99 --components curand)" moved; rm -rf root; export PATH=$PWD/moved/bin:$PATH"#;
    job.script(&format!("{moved}\n{CURAND}"))
        .prints(&["\nrandom\n"])?;
    // The control: the fixtures are faithful enough that a plain merge does not link.
    let merge = r#"mkdir merged; for archive in "$SETUP_CUDA_MIRROR"/compute/cuda/redist/*/linux-x86_64/*-13.0.*; do
        tar -xf "$archive" -C merged --strip-components 1; done; merged/bin/nvcc kernel/small.cu"#;
    job.script(merge).fails_with("cannot find -lcudadevrt")
}

pub fn from_wheels(job: &Job) -> Result<()> {
    let mut install = cmd!(
        job.path("bin/setup-cuda"),
        "install",
        "13.0.2",
        "--source",
        "wheels",
        "--components",
        "curand",
        "--root"
    );
    install.arg(job.path("root")).text()?;
    // With no pip in reach, a second run can make no request.
    let again = "PATH= bin/setup-cuda install 13.0.2 --source wheels --components curand --json";
    job.script(&format!(
        "{again}\nuse 13.0.2 --source wheels --components curand\n{KERNEL}\n{CURAND}"
    ))
    .prints(&["\"cache-hit\": true", "kernel ran", "\nrandom\n"])
}

pub fn driver_api(job: &Job) -> Result<()> {
    let build = "rm -rf build; cmake -S driver -B build -G Ninja; cmake --build build";
    for release in ["13.0.99", "12.6.99"] {
        let links = "nvcc driver/main.cpp -Lbuild -lbackend -o with-nvcc; nvcc driver/main.cpp driver/backend.cu -lcuda -o direct";
        let dynamic = job
            .script(&format!(
                "use {release}\n{{ {build}; {links}; }} >&2\nreadelf -d build/main build/libbackend.so direct"
            ))
            .text()?;
        ensure!(
            dynamic.contains("[libcuda.so.1]")
                && dynamic.contains("RUNPATH")
                && !dynamic.contains("stubs"),
            "{dynamic}"
        );
    }
    if cmd!("ldconfig", "-p").text()?.contains("libcuda.so.1") {
        return job.script("build/main").prints(&["cuInit"]);
    }
    job.script("use 12.6.99; build/main")
        .fails_with("libcuda.so.1")?;
    // 34 is CUDA_ERROR_STUB_LIBRARY.
    job.script("use 12.6.99 --runtime-stubs; build/main")
        .prints(&["cuInit 34"])?;
    job.script(&format!("use 12.6.99; unset LDFLAGS; {build}"))
        .fails_with("undefined reference to `cuInit'")
}

fn meson() -> Result<PathBuf> {
    Ok(kept("meson", |dir| tools::conda(&dir.join("env"), &["meson"]))?.join("env/bin/meson"))
}

pub fn prepare_other_tools() -> Result<()> {
    meson()?;
    // Fetches the `cc` crate for the build, which is offline.
    let copy = crate::shell::scratch()?;
    cmd!(
        "cp",
        "-r",
        repository().join("tests/projects/rust/."),
        copy.path()
    )
    .run()?;
    cmd!("cargo", "fetch", "--quiet")
        .current_dir(copy.path())
        .run()
}

pub fn other_tools(job: &Job) -> Result<()> {
    let use_it = "use 13.0.99 --components curand";
    job.script(&format!(
        "{use_it}; $MESON setup build meson; ninja -C build; build/main"
    ))
    .env("MESON", meson()?)
    .prints(&["CUDA 13000"])?;
    let plain =
        "g++ cmake/main.cpp -o main $(pkg-config --cflags --libs curand cudart-13.0); ./main";
    job.script(&format!("{use_it}; {plain}"))
        .prints(&["random"])?;
    let mut rust = job.script(&format!(
        r#"{use_it}; cd rust; PATH=$PATH:$THEIR_PATH HOME=$THEIR_HOME cargo run --offline --quiet"#
    ));
    rust.envs(
        std::env::vars().filter(|(name, _)| {
            ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].contains(&&**name)
        }),
    );
    rust.env("THEIR_PATH", std::env::var("PATH")?)
        .env("THEIR_HOME", std::env::var("HOME")?)
        .prints(&["CUDA 13000"])?;
    // As cibuildwheel's container has it: the files under /host, and not in their own place.
    let container = r#"variables=$(setup-cuda env --prefix "$PWD/host"); mkdir -p "host$PWD/root"; mount --bind root "host$PWD/root"
        mount -t tmpfs none root; eval "$variables"; nvcc kernel/small.cu; ./a.out; umount root "host$PWD/root""#;
    job.script(container).prints(&["CUDA 13000"])?;
    // A program that takes its libraries along.
    let bundle = r#"mkdir dist; g++ cmake/main.cpp $(pkg-config --cflags --libs curand) -Wl,-rpath,'$ORIGIN' -o dist/main
        cp -L "$CUDA_PATH"/lib64/libcurand.so.* dist; rm -rf root; LD_LIBRARY_PATH= dist/main"#;
    job.script(&format!("{use_it}; {bundle}"))
        .prints(&["random"])
}

/// The folder of a GCC that is too new for CUDA 12.6.
pub fn newer_gcc() -> Result<PathBuf> {
    Ok(kept("gcc-14", |dir| {
        tools::conda(&dir.join("env"), &["gxx_impl_linux-64=14"])
    })?
    .join("env/bin"))
}

pub fn host_compiler(job: &Job) -> Result<()> {
    for name in ["gcc", "g++"] {
        std::os::unix::fs::symlink(
            newer_gcc()?.join(format!("x86_64-conda-linux-gnu-{name}")),
            job.path("bin").join(name),
        )?;
    }
    job.script("use 12.6.99 --host-compiler none; nvcc kernel/small.cu")
        .fails_with("unsupported GNU version")?;
    job.script("use 12.6.99 --host-compiler g++; setup-cuda doctor")
        .fails_with("GCC 14")?;
    let build = format!(
        "use 12.6.99 --components curand; echo $CUDAHOSTCXX; nvcc kernel/small.cu; ./a.out; setup-cuda doctor; {CURAND}"
    );
    job.script(&build)
        .prints(&["/usr/bin/g++", "CUDA 12060", "\nrandom\n"])
}

pub fn libraries(job: &Job) -> Result<()> {
    let build = "use 13.0.99 --cudnn 9.14.99 --components nccl; nvcc libraries/main.cu -lcudnn -lnccl -lcublas; ./a.out";
    job.script(build)
        .env("SETUP_CUDA_MIRROR", dev_dir()?.join("mirror-large"))
        .prints(&["cuDNN 91400, NCCL 22803, cuBLAS 13"])
}
