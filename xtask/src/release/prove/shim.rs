//! The released action: a copy of dist/ whose release.json points at a server on loopback.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::Server;

use super::{RELEASE, compile_a_kernel, isolated};
use crate::release::package::{LINUX_X64, pack};
use crate::release::{manifest, version};
use crate::shell::{Run, repository, write};
use crate::{cmd, tools};

pub fn installs(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let (_server, packages) = publish(binary, work)?;
    step(mirror, work)?.text()?;
    let outputs = fs::read_to_string(work.join("GITHUB_OUTPUT"))?;
    let nvcc = output(&outputs, "nvcc-path").context("the step set no nvcc-path")?;
    compile_a_kernel(Path::new(nvcc), work)?;

    fs::remove_file(packages.join(LINUX_X64.file_name()))?;
    step(mirror, work)?
        .text()
        .context("a second run should need no download")
        .map(drop)
}

pub fn refuses_a_change(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let (_server, packages) = publish(binary, work)?;
    let mut changed = fs::read(binary)?;
    *changed.last_mut().context("the binary is empty")? ^= 1;
    write(&work.join("changed"), changed)?;
    pack(LINUX_X64.target, &work.join("changed"), &packages)?;

    let log = step(mirror, work)?.failure()?;
    ensure!(
        log.contains("is not the binary that this action pins"),
        "it failed otherwise:\n{log}"
    );
    ensure!(
        fs::read_dir(work.join("RUNNER_TOOL_CACHE"))?.count() == 0,
        "the tool cache is not empty"
    );
    Ok(())
}

/// Does what the release workflow does. Returns the server and the folder that it serves.
fn publish(binary: &Path, work: &Path) -> Result<(Server, PathBuf)> {
    let packages = work.join("packages");
    pack(LINUX_X64.target, binary, &packages)?;
    let server = Server::folder(&packages);
    cmd!("cp", "-R", repository().join("dist"), work).run()?;
    let pins = manifest::render(&version::current()?, &server.url(), &packages, &[LINUX_X64])?;
    write(&work.join("dist/release.json"), pins)?;
    Ok((server, packages))
}

/// The action's step, with each of the runner's files and folders named after its variable.
fn step(mirror: &Path, work: &Path) -> Result<Command> {
    let mut node = isolated(cmd!(tools::bin()?.join("node"), "dist/main.js"), work);
    for name in [
        "RUNNER_TOOL_CACHE",
        "RUNNER_TEMP",
        "GITHUB_WORKSPACE",
        "HOME",
    ] {
        fs::create_dir_all(work.join(name))?;
        node.env(name, work.join(name));
    }
    for name in [
        "GITHUB_OUTPUT",
        "GITHUB_ENV",
        "GITHUB_PATH",
        "GITHUB_STATE",
        "GITHUB_STEP_SUMMARY",
    ] {
        write(&work.join(name), "")?;
        node.env(name, work.join(name));
    }
    node.env("GITHUB_ACTIONS", "true")
        .env("INPUT_CUDA-VERSION", RELEASE)
        .env("INPUT_MIRROR", mirror);
    Ok(node)
}

/// A one-line value, in either form that the runner reads.
fn output<'a>(outputs: &'a str, name: &str) -> Option<&'a str> {
    let mut lines = outputs.lines();
    let is_record = |rest: &&str| rest.starts_with(['=', '<']);
    let rest = lines.find_map(|line| line.strip_prefix(name).filter(is_record))?;
    rest.strip_prefix('=').or_else(|| lines.next())
}
