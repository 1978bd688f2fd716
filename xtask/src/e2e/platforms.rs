//! Other platforms: Windows under Wine, Arm as a target, and HIP.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::Server;
use testkit::archive::Archive;
use testkit::mirror::Mirror;
use testkit::repository::{DebPackage, publish};
use walkdir::WalkDir;

use super::job::{AssertOutput, Job};
use super::recipe::Runner;
use super::{msvc, recipes};
use crate::files::cached_dir;
use crate::shell::Run;
use crate::{apt, cross};

const ELF_MAGIC: &[u8] = b"\x7fELF";

pub fn wine(job: &Job) -> Result<()> {
    let mirror = Server::folder(&job.mirror);
    let setup_cuda = cross::build_windows_test_binary()?;
    under_wine(job, &setup_cuda, &mirror)?
        .args(["install", "13.0.99", "--json"])
        .assert_prints(&[r"bin\\nvcc.exe", r"bin\\x64"])?;
    under_wine(job, &setup_cuda, &mirror)?
        .args(["exec", "--", "nvcc", "--version"])
        .assert_prints(&["V13.0.88"])?;

    // nvcc.exe cannot compile without MSVC, so the PTX for ptxas.exe is made on Linux.
    let compile_to_ptx = r"
        use 13.0.99
        nvcc -ptx -arch=sm_90 kernel/small.cu
    ";
    job.script(compile_to_ptx).run_quietly()?;
    under_wine(job, &setup_cuda, &mirror)?
        .args(["exec", "--"])
        .args(["ptxas", "-arch=sm_90", "small.ptx", "-o", "small.cubin"])
        .run_quietly()?;
    ensure!(fs::read(job.path("small.cubin"))?.starts_with(ELF_MAGIC));
    msvc::check(job, || under_wine(job, &setup_cuda, &mirror))
}

/// The root's name has spaces and non-ASCII letters, as a Windows user's home folder may.
fn under_wine(job: &Job, setup_cuda: &Path, mirror: &Server) -> Result<Command> {
    let mut command = cross::wine(setup_cuda)?;
    command
        .current_dir(job.dir())
        .env("LC_ALL", "C.UTF-8")
        .env("SETUP_CUDA_ROOT", "Grüße aus Wine")
        .env("SETUP_CUDA_MIRROR", mirror.url());
    Ok(command)
}

pub fn arm_target(job: &Job) -> Result<()> {
    let script = r"
        use 13.0.99 --target linux-sbsa
        nvcc kernel/kernel.cu
        setup-cuda doctor
        readelf -h a.out
        LD_LIBRARY_PATH= qemu-aarch64 -L /usr/aarch64-linux-gnu a.out
    ";
    job.script(script)
        .assert_prints(&["AArch64", "no device"])?;

    // Linking fails with any of this machine's libraries.
    let other_tools = r#"
        use 13.0.99 --target linux-sbsa
        aarch64-linux-gnu-g++ cross/main.cpp $(pkg-config --cflags --libs cudart)
        cmake -S cross -B build -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
            -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc
        cmake --build build
        for program in a.out build/with-toolkit build/with-findcuda; do
            readelf -h $program | grep -c AArch64
        done
    "#;
    job.script(other_tools).assert_prints(&["\n1\n1\n1\n"])?;
    runtime_stubs_run_on_arm(job)
}

/// The library is a stand-in for NPP, whose status is negative.
fn runtime_stubs_run_on_arm(job: &Job) -> Result<()> {
    let build = r"
        echo 'void nppsAdd(void) {} void nppGetGpuName(void) {}' > npp.c
        aarch64-linux-gnu-gcc -shared npp.c -Wl,-soname,libnpps.so.13 -o libnpps.so.13
    ";
    job.script(build).run_quietly()?;
    let npp = Archive::new().file("lib/libnpps.so.13", fs::read(job.path("libnpps.so.13"))?);
    let release = Mirror::new(&job.path("arm")).cuda("13.0.99", "linux-sbsa");
    release.add("libnpp", "13.0.1", npp);
    let script = r#"
        toolkit=$(setup-cuda install 13.0.99 npp --platform linux-sbsa --link-only --mirror arm --root arm-root)
        echo '#include <stdio.h>
              int nppsAdd(void); const char *nppGetGpuName(void);
              int main(void) { printf("%d %d %s\n", nppsAdd(), nppsAdd(), nppGetGpuName()); }' > main.c
        aarch64-linux-gnu-gcc main.c -L"$toolkit/lib64" -lnpps
        qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$toolkit/stubs/libraries/\$LIB" a.out 2>&1
    "#;
    let output = job.script(script).read_stdout()?;
    let expected = "every call to it fails\n-2 -2 this library is a stub";
    ensure!(
        output.contains(expected) && output.lines().count() == 2,
        "{output}"
    );
    Ok(())
}

/// Debian 13's HIP 5.7, the newest real headers that have the NVIDIA platform.
pub fn fetch_hip_headers() -> Result<PathBuf> {
    cached_dir("hip-headers", |dir| {
        apt::unpack_foreign("amd64", Some("trixie"), &["libamdhip64-dev"], dir)
    })
}

pub fn hip(job: &Job) -> Result<()> {
    publish_hip_packages(&job.path("served/rocm/apt/5.7.1"))?;
    job.script(r#"ln -s "$SETUP_CUDA_MIRROR/compute" served"#)
        .run()?;
    let mut runner = Runner::new(job, "hip")?;
    runner
        .input("hip", "5.7.1")
        .input("mirror", job.path("served").display())
        .run(recipes::HIP)?;
    runner
        .script("command -v hipcc; echo $HIP_PLATFORM; ./a.out")
        .assert_prints(&["rocm/bin/hipcc", "nvidia\nHIP\n"])
}

/// Packs the real headers as AMD does, and an empty file in place of hipcc.
fn publish_hip_packages(dir: &Path) -> Result<()> {
    let headers = read_hip_headers()?.under("opt/rocm-5.7.1");
    let hipcc = Archive::new().program("opt/rocm-5.7.1/bin/hipcc", "");
    let packages = [
        DebPackage::new("hip-dev", "5.7.1-1", headers),
        DebPackage::new("hipcc-nvidia", "5.7.1-1", hipcc),
    ];
    publish(dir, "dists/jammy/main/binary-amd64", &packages);
    Ok(())
}

fn read_hip_headers() -> Result<Archive> {
    let usr = fetch_hip_headers()?.join("usr");
    let mut headers = Archive::new();
    for entry in WalkDir::new(usr.join("include")).into_iter().flatten() {
        if entry.file_type().is_file() {
            let path = entry.path().strip_prefix(&usr)?;
            let path = path.to_str().context("a header's name is not UTF-8")?;
            headers = headers.file(path, fs::read(entry.path())?);
        }
    }
    Ok(headers)
}
