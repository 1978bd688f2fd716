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

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Profile {
    /// The binary that `cargo test` builds, which saves minutes
    #[default]
    Test,
    Release,
}

impl Profile {
    /// Where [`Self::build`] puts the binary.
    pub fn binary(self) -> PathBuf {
        match self {
            Self::Test => target_dir().join("debug/setup-cuda"),
            Self::Release => target_dir().join("release/setup-cuda"),
        }
    }

    pub fn build(self) -> Result<PathBuf> {
        // A plain `cargo build` has other features, and would compile dependencies a second time.
        let task = match self {
            Self::Test => ["test", "--no-run"],
            Self::Release => ["build", "--release"],
        };
        let mut cargo = cmd!("cargo", "--quiet", "--locked");
        cargo.args(task).current_dir(repository()).run()?;
        Ok(self.binary())
    }
}
