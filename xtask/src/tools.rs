//! Programs that tasks need and that Debian lacks or has too old, installed by package name.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cmd;
use crate::shell::{Run, kept};

/// The `bin` folder of act, actionlint, zizmor, Node.js 24 and xz 5.8.
pub fn bin() -> Result<PathBuf> {
    let packages = ["act", "actionlint", "zizmor", "nodejs=24", "xz>=5.8"];
    Ok(kept("tools", |dir| conda(&dir.join("env"), &packages))?.join("env/bin"))
}

/// This machine's `PATH`, after the folder of [`bin`].
pub fn path() -> Result<String> {
    Ok(format!("{}:{}", bin()?.display(), std::env::var("PATH")?))
}

/// Creates a conda-forge environment.
pub fn conda(prefix: &Path, arguments: &[&str]) -> Result<()> {
    let mut create = cmd!(
        "micromamba",
        "create",
        "-qy",
        "-c",
        "conda-forge",
        "-p",
        prefix
    );
    create.args(arguments).text().map(drop)
}
