//! `cargo install --locked` gives a binary that works away from its sources.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{compile_a_kernel, install, isolated};
use crate::cmd;
use crate::files::dev_dir;
use crate::release::version;
use crate::shell::Run;
use crate::workspace::repository;

/// Builds the last commit: changes in the working tree play no part.
pub fn git(mirror: &Path, work: &Path) -> Result<()> {
    let url = format!("file://{}", repository().display());
    let commit = cmd!("git", "-C", repository(), "rev-parse", "HEAD").read_stdout()?;
    cargo_install(work)?
        .args(["--git", &url, "--rev", commit.trim(), "setup-cuda"])
        .run_quietly()?;
    check_installed_binary(mirror, work)
}

pub fn packaged_crate(mirror: &Path, work: &Path) -> Result<()> {
    cmd!("cargo", "package")
        .args(["--locked", "--allow-dirty", "--no-verify"])
        .arg("--target-dir")
        .arg(work)
        .current_dir(repository())
        .run_quietly()?;
    let name = format!("setup-cuda-{}", version::current()?);
    // A crate's files have a fixed, old date. Without --touch, cargo would reuse a stale build.
    cmd!("tar", "--touch", "-xzf", format!("package/{name}.crate"))
        .current_dir(work)
        .run()?;
    cargo_install(work)?.args(["--path", &name]).run_quietly()?;
    fs::remove_dir_all(work.join(name))?;
    check_installed_binary(mirror, work)
}

fn cargo_install(work: &Path) -> Result<Command> {
    // A lasting target folder saves rebuilding the dependencies. It is not the checkout's, whose
    // build must play no part.
    let target_dir = dev_dir()?.join("install-target");
    let mut cargo = cmd!("cargo", "install", "--locked", "--root", work);
    cargo.arg("--target-dir").arg(target_dir).current_dir(work);
    Ok(cargo)
}

fn check_installed_binary(mirror: &Path, work: &Path) -> Result<()> {
    let mut binary = isolated(cmd!(work.join("bin/setup-cuda")), work);
    let nvcc = install(&mut binary, &mirror.to_string_lossy(), &work.join("cuda"))?;
    compile_a_kernel(&nvcc, work)
}
