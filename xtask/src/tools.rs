//! Programs from conda-forge, where Debian's are missing or too old.

use std::path::PathBuf;

use anyhow::Result;

use crate::cmd;
use crate::files::cached_dir;
use crate::shell::Run;

const PACKAGES: &[&str] = &["act", "nodejs=24", "xz>=5.8"];

/// Installs [`PACKAGES`] if need be, and returns the folder of their programs.
pub fn bin_dir() -> Result<PathBuf> {
    Ok(conda_env("tools", PACKAGES)?.join("bin"))
}

/// This machine's `PATH`, with [`bin_dir`] in front.
pub fn search_path() -> Result<String> {
    let inherited = std::env::var("PATH")?;
    Ok(format!("{}:{inherited}", bin_dir()?.display()))
}

/// Creates a conda-forge environment in `<dev dir>/<name>` if need be, and returns its prefix.
pub fn conda_env(name: &str, arguments: &[&str]) -> Result<PathBuf> {
    let dir = cached_dir(name, |dir| {
        cmd!("micromamba", "create", "-qy", "-c", "conda-forge", "-p")
            .arg(dir.join("env"))
            .args(arguments)
            .run_quietly()
    })?;
    Ok(dir.join("env"))
}
