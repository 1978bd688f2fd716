//! Other platforms: Windows under Wine, Arm as a target, and HIP.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use testkit::archive::Archive;
use testkit::repository::{DebPackage, publish};

use super::job::{Expect, Job};
use crate::shell::{Run, kept};
use crate::{apt, cross};

pub fn wine(job: &Job) -> Result<()> {
    let server = testkit::Server::folder(&job.mirror);
    let binary = cross::windows_test_binary()?;
    let windows = |arguments: &[&str]| -> Result<std::process::Command> {
        let mut command = cross::wine(&binary)?;
        command
            .args(arguments)
            .current_dir(job.dir())
            .env("LC_ALL", "C.UTF-8");
        command
            .env("SETUP_CUDA_ROOT", "Grüße aus Wine")
            .env("SETUP_CUDA_MIRROR", server.url());
        Ok(command)
    };
    windows(&["install", "13.0.99", "--json"])?.prints(&[r"bin\\nvcc.exe", r"bin\\x64"])?;
    windows(&["exec", "--", "nvcc", "--version"])?.prints(&["V13.0.88"])?;
    // nvcc.exe needs MSVC for anything more, so the PTX comes from Linux.
    job.script("use 13.0.99; nvcc -ptx -arch=sm_90 kernel/small.cu")
        .text()?;
    windows(&[
        "exec",
        "--",
        "ptxas",
        "-arch=sm_90",
        "small.ptx",
        "-o",
        "small.cubin",
    ])?
    .text()?;
    ensure!(std::fs::read(job.path("small.cubin"))?.starts_with(b"\x7fELF"));
    Ok(())
}

pub fn arm_target(job: &Job) -> Result<()> {
    let build = "use 13.0.99 --target linux-sbsa; nvcc kernel/kernel.cu; setup-cuda doctor; readelf -h a.out
        LD_LIBRARY_PATH= qemu-aarch64 -L /usr/aarch64-linux-gnu a.out";
    job.script(build).prints(&["AArch64", "no device"])
}

/// Debian 13's HIP 5.7, the newest real headers that have the NVIDIA platform.
pub fn hip_headers() -> Result<PathBuf> {
    kept("hip-headers", |dir| {
        apt::unpack_foreign("amd64", Some("trixie"), &["libamdhip64-dev"], dir)
    })
}

/// The headers are packed as AMD packs them. hipcc is only a name here.
pub fn hip(job: &Job) -> Result<()> {
    let (usr, mut headers) = (hip_headers()?.join("usr"), Archive::new());
    for file in walkdir::WalkDir::new(usr.join("include"))
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file())
    {
        headers = headers.file(
            file.path()
                .strip_prefix(&usr)?
                .to_str()
                .context("an odd name")?,
            std::fs::read(file.path())?,
        );
    }
    let packages = [
        ("hip-dev", headers),
        ("hipcc-nvidia", Archive::new().program("bin/hipcc", "")),
    ];
    let packages = packages
        .map(|(name, files)| DebPackage::new(name, "5.7.1-1", files.under("opt/rocm-5.7.1")));
    publish(
        &job.path("served/rocm/apt/5.7.1"),
        "dists/jammy/main/binary-amd64",
        &packages,
    );
    let build = r#"ln -s "$SETUP_CUDA_MIRROR/compute" served; use 12.6.99 --hip 5.7.1 --mirror served; command -v hipcc
        nvcc -x cu -D__HIP_PLATFORM_NVIDIA__ -isystem "$HIP_PATH/include" hip/main.cpp -lcuda -lcudart; echo $HIP_PLATFORM; ./a.out"#;
    job.script(build)
        .prints(&["rocm/bin/hipcc", "nvidia\nHIP\n"])
}
