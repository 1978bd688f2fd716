//! The checkout, and what cargo builds in it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::cmd;
use crate::shell::Run;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the repository")
}

pub fn target_dir() -> PathBuf {
    let dir = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    repository().join(dir)
}

/// Where [`build_release_binary`] puts the binary.
pub fn release_binary_path() -> PathBuf {
    target_dir().join("release/setup-cuda")
}

pub fn build_release_binary() -> Result<PathBuf> {
    cmd!("cargo", "build", "--quiet", "--release", "--locked")
        .current_dir(repository())
        .run()?;
    Ok(release_binary_path())
}
