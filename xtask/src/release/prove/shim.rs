//! The released action: a copy of dist/ whose release.json points at a server on loopback.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::Server;

use super::{RELEASE, compile_a_kernel, isolated};
use crate::files::write;
use crate::release::package::{LINUX_X64, pack};
use crate::release::{manifest, version};
use crate::shell::Run;
use crate::workspace::repository;
use crate::{cmd, tools};

/// The runner's variables that name folders.
const RUNNER_FOLDERS: [&str; 4] = [
    "RUNNER_TOOL_CACHE",
    "RUNNER_TEMP",
    "GITHUB_WORKSPACE",
    "HOME",
];
/// The runner's variables that name files.
const RUNNER_FILES: [&str; 5] = [
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

pub fn installs(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let packages = work.join("packages");
    let _server = publish(binary, &packages, work)?;
    action_step(mirror, work)?.run_quietly()?;
    let outputs = fs::read_to_string(work.join("GITHUB_OUTPUT"))?;
    let nvcc = find_output(&outputs, "nvcc-path").context("the step set no nvcc-path")?;
    compile_a_kernel(Path::new(nvcc), work)?;

    fs::remove_file(packages.join(LINUX_X64.file_name()))?;
    action_step(mirror, work)?
        .run_quietly()
        .context("a second run should need no download")
}

pub fn refuses_a_changed_binary(binary: &Path, mirror: &Path, work: &Path) -> Result<()> {
    let packages = work.join("packages");
    let _server = publish(binary, &packages, work)?;
    let mut changed = fs::read(binary)?;
    let last_byte = changed.last_mut().context("the binary is empty")?;
    *last_byte ^= 1;
    write(&work.join("changed"), changed)?;
    pack(LINUX_X64.target, &work.join("changed"), &packages)?;

    let log = action_step(mirror, work)?.read_failure()?;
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

/// Imitates a release: serves the binary from `packages`, and pins it in a copy of dist/.
fn publish(binary: &Path, packages: &Path, work: &Path) -> Result<Server> {
    pack(LINUX_X64.target, binary, packages)?;
    let server = Server::folder(packages);
    cmd!("cp", "-R", repository().join("dist"), work).run()?;
    let pins = manifest::render(&version::current()?, &server.url(), packages, &[LINUX_X64])?;
    write(&work.join("dist/release.json"), pins)?;
    Ok(server)
}

/// The action's step. The runner's files and folders are in `work`, named after their variables.
fn action_step(mirror: &Path, work: &Path) -> Result<Command> {
    let mut node = isolated(cmd!(tools::bin_dir()?.join("node"), "dist/main.js"), work);
    for name in RUNNER_FOLDERS {
        fs::create_dir_all(work.join(name))?;
        node.env(name, work.join(name));
    }
    for name in RUNNER_FILES {
        write(&work.join(name), "")?;
        node.env(name, work.join(name));
    }
    node.env("GITHUB_ACTIONS", "true")
        .env("INPUT_CUDA-VERSION", RELEASE)
        .env("INPUT_MIRROR", mirror);
    Ok(node)
}

/// A one-line output, written as `name=value`, or on the line after `name<<DELIMITER`.
fn find_output<'a>(outputs: &'a str, name: &str) -> Option<&'a str> {
    let mut lines = outputs.lines();
    while let Some(line) = lines.next() {
        if let Some(value) = line.strip_prefix(&format!("{name}=")) {
            return Some(value);
        }
        if line.starts_with(&format!("{name}<<")) {
            return lines.next();
        }
    }
    None
}
