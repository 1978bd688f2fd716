//! Each form in which the binary is shipped installs a toolkit that compiles a kernel.

mod from_source;
mod shim;
mod standalone;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::package;
use crate::cmd;
use crate::cross::{self, MUSL_ARM64, MUSL_X64};
use crate::shell::{Run, scratch, write};

/// A release of the fixture mirror.
const RELEASE: &str = "13.0.99";

pub fn prove(mirror: &Path) -> Result<()> {
    let (x64, arm64) = (
        cross::release_binary(MUSL_X64)?,
        cross::release_binary(MUSL_ARM64)?,
    );
    claim("the shim installs with the pinned binary", |work| {
        shim::installs(&x64, mirror, work)
    })?;
    claim("the shim refuses a changed binary", |work| {
        shim::refuses_a_change(&x64, mirror, work)
    })?;
    claim("x64 installs in an empty chroot, over HTTPS", |work| {
        standalone::in_chroot(&x64, mirror, work)
    })?;
    claim("arm64 fits the download limit", |work| {
        package::pack(MUSL_ARM64, &arm64, work).map(drop)
    })?;
    claim("arm64 installs under qemu, over HTTPS", |work| {
        standalone::under_qemu(&arm64, mirror, work)
    })?;
    claim("cargo installs from git", |work| {
        from_source::git(mirror, work)
    })?;
    claim("cargo installs from the crate", |work| {
        from_source::packaged_crate(mirror, work)
    })
}

fn claim(statement: &str, proof: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    proof(scratch()?.path()).with_context(|| format!("not proven: {statement}"))?;
    println!("ok: {statement}");
    Ok(())
}

/// Starts in `work` with nothing but PATH, so that the caller's settings cannot help.
fn isolated(mut command: Command, work: &Path) -> Command {
    command
        .current_dir(work)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// Runs `setup_cuda install` and returns the nvcc that it reports.
fn install(setup_cuda: &mut Command, mirror: &str, root: &Path) -> Result<PathBuf> {
    setup_cuda.args([
        "install",
        RELEASE,
        "--platform",
        "linux-x86_64",
        "--json",
        "--mirror",
        mirror,
    ]);
    let report: Value = serde_json::from_str(&setup_cuda.arg("--root").arg(root).text()?)?;
    Ok(report["nvcc-path"]
        .as_str()
        .context("the report has no nvcc-path")?
        .into())
}

fn compile_a_kernel(nvcc: &Path, work: &Path) -> Result<()> {
    write(
        &work.join("fill.cu"),
        "__global__ void fill(int *out) { out[threadIdx.x] = 1; }\n",
    )?;
    isolated(cmd!(nvcc, "-cubin", "fill.cu"), work).text()?;
    ensure!(
        work.join("fill.cubin").exists(),
        "{} wrote no cubin",
        nvcc.display()
    );
    Ok(())
}
