//! A scratch folder with the sample projects, and shell scripts that run in it with a bare environment.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::cmd;
use crate::shell::{Run, dev_dir, repository, target_dir};

pub struct Job {
    dir: tempfile::TempDir,
    pub mirror: PathBuf,
}

impl Job {
    /// In the system's temporary folder, which other users can reach too.
    pub fn new() -> Result<Self> {
        let job = Self {
            dir: tempfile::tempdir()?,
            mirror: dev_dir()?.join("mirror"),
        };
        std::fs::create_dir(job.path("bin"))?;
        cmd!(
            "cp",
            target_dir().join("release/setup-cuda"),
            job.path("bin")
        )
        .run()?;
        cmd!("cp", "-r", repository().join("tests/projects/."), job.dir()).run()?;
        cmd!("chmod", "755", job.dir()).run()?;
        Ok(job)
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    /// Stops at the first command that fails. `use ARGS` installs a toolkit and exports its variables.
    pub fn script(&self, script: &str) -> Command {
        let prelude = r#"use() { setup-cuda install "$@" >&2; variables=$(setup-cuda env "$@"); eval "$variables"; }"#;
        let mut bash = cmd!(
            "bash",
            "-euo",
            "pipefail",
            "-c",
            format!("{prelude}\n{script}")
        );
        bash.current_dir(self.dir())
            .env_clear()
            .env("HOME", self.dir());
        bash.env(
            "PATH",
            format!(
                "{}:/usr/sbin:/usr/bin:/sbin:/bin",
                self.path("bin").display()
            ),
        );
        bash.env("SETUP_CUDA_MIRROR", &self.mirror)
            .env("SETUP_CUDA_ROOT", self.path("root"))
            .env("SETUP_CUDA_SYSROOT", self.path("system"));
        bash
    }
}

pub trait Expect {
    /// Succeeds, and prints each of `texts`.
    fn prints(&mut self, texts: &[&str]) -> Result<()>;
    fn fails_with(&mut self, text: &str) -> Result<()>;
}

impl Expect for Command {
    fn prints(&mut self, texts: &[&str]) -> Result<()> {
        let output = self.text()?;
        let missing: Vec<_> = texts
            .iter()
            .filter(|text| !output.contains(**text))
            .collect();
        ensure!(missing.is_empty(), "{missing:?} is not in:\n{output}");
        Ok(())
    }

    fn fails_with(&mut self, text: &str) -> Result<()> {
        let output = self.failure()?;
        ensure!(output.contains(text), "`{text}` is not in:\n{output}");
        Ok(())
    }
}
