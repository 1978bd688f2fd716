//! A scenario's temporary folder, and shell scripts that run in it with a bare environment.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::cmd;
use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::repository;

/// Gives every script `use ARGS`, which installs a toolkit and exports its variables.
const PRELUDE: &str = r#"
    use() {
        setup-cuda install "$@" >&2
        variables=$(setup-cuda env "$@")
        eval "$variables"
    }
"#;
const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// A folder with a copy of tests/projects/, and the binary in `bin`.
pub struct Job {
    dir: TempDir,
    pub mirror: PathBuf,
}

impl Job {
    pub fn new(binary: &Path) -> Result<Self> {
        let job = Self {
            // Not in the dev dir, which other users may be unable to reach.
            dir: tempfile::tempdir()?,
            mirror: fixtures::mirror_dir(Size::Small)?,
        };
        std::fs::create_dir(job.path("bin"))?;
        cmd!("cp", binary, job.path("bin")).run()?;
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

    pub fn search_path(&self) -> String {
        format!("{}:{SYSTEM_PATH}", self.path("bin").display())
    }

    /// Like [`Self::script`], in a mount namespace of its own and with this machine as the sysroot.
    pub fn script_with_mounts(&self, script: &str) -> Command {
        let mut unshare = self.script(r#"exec unshare --mount bash -euo pipefail -c "$SCRIPT""#);
        unshare
            .env("SCRIPT", format!("{PRELUDE}\n{script}"))
            .env_remove("SETUP_CUDA_SYSROOT");
        unshare
    }

    /// Runs `script` in bash, after [`PRELUDE`]. It stops at the first command that fails.
    pub fn script(&self, script: &str) -> Command {
        let mut bash = cmd!("bash", "-euo", "pipefail", "-c");
        bash.arg(format!("{PRELUDE}\n{script}"))
            .current_dir(self.dir())
            .env_clear()
            .env("HOME", self.dir())
            .env("PATH", self.search_path())
            .env("SETUP_CUDA_MIRROR", &self.mirror)
            .env("SETUP_CUDA_ROOT", self.path("root"))
            .env("SETUP_CUDA_SYSROOT", self.path("system"));
        bash
    }
}

pub trait AssertOutput {
    /// Runs a command that must succeed, with each of `texts` in its standard output.
    fn assert_prints(&mut self, texts: &[&str]) -> Result<()>;
    /// Runs a command that must fail, with `text` in either of its outputs.
    fn assert_fails_with(&mut self, text: &str) -> Result<()>;
}

impl AssertOutput for Command {
    fn assert_prints(&mut self, texts: &[&str]) -> Result<()> {
        let output = self.read_stdout()?;
        let mut missing = texts.to_vec();
        missing.retain(|text| !output.contains(text));
        ensure!(missing.is_empty(), "{missing:?} is not in:\n{output}");
        Ok(())
    }

    fn assert_fails_with(&mut self, text: &str) -> Result<()> {
        let output = self.read_failure()?;
        ensure!(output.contains(text), "`{text}` is not in:\n{output}");
        Ok(())
    }
}
