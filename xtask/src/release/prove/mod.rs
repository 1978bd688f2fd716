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
use crate::files::{scratch_dir, write};
use crate::shell::Run;

/// A release of the fixture mirror.
const RELEASE: &str = "13.0.99";
const KERNEL: &str = "__global__ void fill(int *out) { out[threadIdx.x] = 1; }\n";

pub fn prove(mirror: &Path) -> Result<()> {
    let x64 = cross::build_release_binary(MUSL_X64)?;
    let arm64 = cross::build_release_binary(MUSL_ARM64)?;
    check("the shim installs with the pinned binary", |work| {
        shim::installs(&x64, mirror, work)
    })?;
    check("the shim refuses a changed binary", |work| {
        shim::refuses_a_changed_binary(&x64, mirror, work)
    })?;
    check("x64 installs in an empty chroot, over HTTPS", |work| {
        standalone::in_chroot(&x64, mirror, work)
    })?;
    check("arm64 fits the download limit", |work| {
        package::pack(MUSL_ARM64, &arm64, work)?;
        Ok(())
    })?;
    check("arm64 installs under qemu, over HTTPS", |work| {
        standalone::under_qemu(&arm64, mirror, work)
    })?;
    check("cargo installs from git", |work| {
        from_source::git(mirror, work)
    })?;
    check("cargo installs from the crate", |work| {
        from_source::packaged_crate(mirror, work)
    })
}

/// Runs `test` in an empty scratch folder, and reports whether `claim` holds.
fn check(claim: &str, test: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let work = scratch_dir()?;
    test(work.path()).with_context(|| format!("not proven: {claim}"))?;
    println!("ok: {claim}");
    Ok(())
}

/// Starts in `work` with nothing but PATH, so that the caller's settings have no effect.
fn isolated(mut command: Command, work: &Path) -> Command {
    command
        .current_dir(work)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}

/// Runs `setup_cuda install` and returns the nvcc that it reports.
fn install(setup_cuda: &mut Command, mirror: &str, root: &Path) -> Result<PathBuf> {
    let report = setup_cuda
        .args(["install", RELEASE, "--platform", "linux-x86_64", "--json"])
        .args(["--mirror", mirror])
        .arg("--root")
        .arg(root)
        .read_stdout()?;
    let report: Value = serde_json::from_str(&report)?;
    let nvcc = report["nvcc-path"]
        .as_str()
        .context("the report has no nvcc-path")?;
    Ok(nvcc.into())
}

fn compile_a_kernel(nvcc: &Path, work: &Path) -> Result<()> {
    write(&work.join("fill.cu"), KERNEL)?;
    isolated(cmd!(nvcc, "-cubin", "fill.cu"), work).run_quietly()?;
    let cubin = work.join("fill.cubin");
    ensure!(cubin.exists(), "{} wrote no cubin", nvcc.display());
    Ok(())
}
