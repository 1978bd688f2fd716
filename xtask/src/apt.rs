//! Debian packages that tasks need.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::cmd;
use crate::shell::{Run, lock, scratch, write};

/// Installs those of `packages` that the machine lacks.
pub fn install(packages: &[&str]) -> Result<()> {
    let _alone = lock("apt")?;
    let missing: Vec<_> = packages
        .iter()
        .copied()
        .filter(|package| !is_installed(package))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("installing {}", missing.join(" "));
    let apt_get = |arguments: &[&str]| {
        let mut apt_get = cmd!("apt-get", "-qq", "-oDPkg::Lock::Timeout=300");
        apt_get
            .env("DEBIAN_FRONTEND", "noninteractive")
            .args(arguments)
            .text()
            .map(drop)
    };
    apt_get(&["update"])
        .and_then(|()| {
            apt_get(&[&["install", "-y", "--no-install-recommends"], &missing[..]].concat())
        })
        .with_context(|| format!("as root, run `apt-get install {}`", missing.join(" ")))
}

fn is_installed(package: &str) -> bool {
    let status = cmd!(
        "dpkg-query",
        "--show",
        "--showformat=${db:Status-Status}",
        package
    )
    .text();
    status.is_ok_and(|status| status == "installed")
}

/// Unpacks the packages of another architecture or suite into `root`. Private lists keep them out
/// of the machine's own package database.
pub fn unpack_foreign(
    architecture: &str,
    suite: Option<&str>,
    packages: &[&str],
    root: &Path,
) -> Result<()> {
    let work = scratch()?;
    let [lists, cache, debs, status] =
        ["lists", "cache", "debs", "status"].map(|n| work.path().join(n));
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
        let servers = cmd!(
            "apt-get",
            "indextargets",
            "--format=$(REPO_URI)",
            "Origin: Debian",
            "Label: Debian"
        )
        .text()?;
        let server = servers
            .lines()
            .next()
            .context("this machine has no Debian repository")?;
        let sources = work.path().join("sources.list");
        write(
            &sources,
            format!(
                "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {server} {suite} main\n"
            ),
        )?;
        options.extend([
            format!("-oDir::Etc::SourceList={}", sources.display()),
            "-oDir::Etc::SourceParts=-".into(),
        ]);
    }
    cmd!("apt-get", "update").args(&options).text()?;
    cmd!("apt-get", "download")
        .args(&options)
        .args(packages)
        .current_dir(&debs)
        .text()?;
    fs::read_dir(&debs)?.try_for_each(|deb| cmd!("dpkg-deb", "--extract", deb?.path(), root).run())
}
