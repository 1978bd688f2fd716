//! Debian packages that tasks need.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cmd;
use crate::files::{lock, scratch_dir, write};
use crate::shell::Run;

const DEBIAN_KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// Installs those of `packages` that the machine lacks.
pub fn install(packages: &[&str]) -> Result<()> {
    let _lock = lock("apt")?;
    let mut missing = packages.to_vec();
    missing.retain(|package| !is_installed(package));
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    eprintln!("installing {names}");
    update_and_install(&missing).with_context(|| format!("as root, run `apt-get install {names}`"))
}

fn is_installed(package: &str) -> bool {
    let status = cmd!("dpkg-query", "--show", "--showformat=${db:Status-Status}")
        .arg(package)
        .read_stdout();
    status.is_ok_and(|status| status == "installed")
}

fn update_and_install(packages: &[&str]) -> Result<()> {
    unattended_apt_get().arg("update").run_quietly()?;
    unattended_apt_get()
        .args(["install", "-y", "--no-install-recommends"])
        .args(packages)
        .run_quietly()
}

fn unattended_apt_get() -> Command {
    let mut apt_get = cmd!("apt-get", "-qq", "-oDPkg::Lock::Timeout=300");
    apt_get.env("DEBIAN_FRONTEND", "noninteractive");
    apt_get
}

/// Unpacks the packages of another architecture or suite into `root`.
///
/// apt keeps its state in a scratch folder, so the machine's package database is not changed.
pub fn unpack_foreign(
    architecture: &str,
    suite: Option<&str>,
    packages: &[&str],
    root: &Path,
) -> Result<()> {
    let scratch = scratch_dir()?;
    let lists = scratch.path().join("lists");
    let cache = scratch.path().join("cache");
    let debs = scratch.path().join("debs");
    let status = scratch.path().join("status");
    for dir in [&lists.join("partial"), &cache, &debs] {
        fs::create_dir_all(dir)?;
    }
    write(&status, "")?;

    let mut options = vec![
        format!("-oAPT::Architecture={architecture}"),
        format!("-oAPT::Architectures={architecture}"),
        format!("-oDir::State::Lists={}", lists.display()),
        format!("-oDir::State::status={}", status.display()),
        format!("-oDir::Cache={}", cache.display()),
    ];
    if let Some(suite) = suite {
        let server = debian_server()?;
        let source = format!("deb [signed-by={DEBIAN_KEYRING}] {server} {suite} main non-free\n");
        let source_list = scratch.path().join("sources.list");
        write(&source_list, source)?;
        options.push(format!("-oDir::Etc::SourceList={}", source_list.display()));
        options.push("-oDir::Etc::SourceParts=-".into());
    }

    cmd!("apt-get", "update").args(&options).run_quietly()?;
    cmd!("apt-get", "download")
        .args(&options)
        .args(packages)
        .current_dir(&debs)
        .run_quietly()?;
    for deb in fs::read_dir(&debs)? {
        cmd!("dpkg-deb", "--extract", deb?.path(), root).run()?;
    }
    Ok(())
}

/// The URL of the Debian repository that this machine uses.
pub fn debian_server() -> Result<String> {
    let servers = cmd!("apt-get", "indextargets", "--format=$(REPO_URI)")
        .args(["Origin: Debian", "Label: Debian"])
        .read_stdout()?;
    let server = servers
        .lines()
        .next()
        .context("this machine has no Debian repository")?;
    Ok(server.to_owned())
}
