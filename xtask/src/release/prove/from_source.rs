//! `cargo install --locked` gives a binary that works away from its sources.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::{compile_a_kernel, install, isolated};
use crate::cmd;
use crate::release::version;
use crate::shell::{Run, dev_dir, repository};

/// Builds the last commit: changes in the working tree play no part.
pub fn git(mirror: &Path, work: &Path) -> Result<()> {
    let url = format!("file://{}", repository().display());
    let commit = cmd!("git", "-C", repository(), "rev-parse", "HEAD").text()?;
    cargo_install(work)?
        .args(["--git", &url, "--rev", commit.trim(), "setup-cuda"])
        .text()?;
    try_installed(mirror, work)
}

pub fn packaged_crate(mirror: &Path, work: &Path) -> Result<()> {
    let mut package = cmd!(
        "cargo",
        "package",
        "--locked",
        "--allow-dirty",
        "--no-verify"
    );
    package
        .arg("--target-dir")
        .arg(work)
        .current_dir(repository())
        .text()?;
    let name = format!("setup-cuda-{}", version::current()?);
    // A crate's files all carry one old date, and cargo would take an earlier build for current.
    cmd!("tar", "--touch", "-xzf", format!("package/{name}.crate"))
        .current_dir(work)
        .run()?;
    cargo_install(work)?.args(["--path", &name]).text()?;
    fs::remove_dir_all(work.join(name))?;
    try_installed(mirror, work)
}

fn cargo_install(work: &Path) -> Result<Command> {
    // Kept, so that dependencies are built once; apart, so that the checkout's build is not reused.
    let target = dev_dir()?.join("install-target");
    let mut cargo = cmd!(
        "cargo",
        "install",
        "--locked",
        "--root",
        work,
        "--target-dir",
        target
    );
    cargo.current_dir(work);
    Ok(cargo)
}

fn try_installed(mirror: &Path, work: &Path) -> Result<()> {
    let mut binary = isolated(cmd!(work.join("bin/setup-cuda")), work);
    compile_a_kernel(
        &install(&mut binary, &mirror.to_string_lossy(), &work.join("cuda"))?,
        work,
    )
}
