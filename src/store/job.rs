//! Tells one job of a workflow from another, though each has many processes.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::lock::{Access, Lock};
use super::record;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::base::{files, text};

/// A runner empties `RUNNER_TEMP` between jobs, so a random token there lasts just one job. It
/// also tells apart the jobs of a matrix, whose variables can be all the same.
const TOKEN_FILE: &str = "setup-cuda-job";
/// These tell jobs apart where that folder was not emptied.
const JOB_VARIABLES: [&str; 4] = [
    "GITHUB_RUN_ID",
    "GITHUB_RUN_ATTEMPT",
    "GITHUB_JOB",
    "RUNNER_NAME",
];

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    id: String,
    /// Identifies the runner, which runs one job at a time. `None` if it has no name.
    runner: Option<String>,
    #[serde(skip)]
    temp: PathBuf,
}

impl record::Record for Job {
    const FORMAT: u32 = 1;
}

impl Job {
    /// The job that this process is part of. `None` outside a runner.
    pub fn start_or_continue(vars: &Vars) -> Option<Self> {
        let file = vars.path("RUNNER_TEMP")?.join(TOKEN_FILE);
        // Steps may run at the same time, and must all get one token.
        let _lock = Lock::wait(&file.with_extension("lock"), Access::Exclusive, &|| ()).ok()?;
        if !file.exists() {
            files::write_atomic(&file, files::unique().as_bytes()).ok()?;
        }
        Self::current(vars)
    }

    /// The job in which an earlier step used the action, if this process is part of one.
    pub fn current(vars: &Vars) -> Option<Self> {
        let temp = vars.path("RUNNER_TEMP")?;
        let mut facts = std::fs::read_to_string(temp.join(TOKEN_FILE)).ok()?;
        for name in JOB_VARIABLES {
            facts += &format!("\n{}", vars.get(name).unwrap_or_default());
        }
        // A runner's name is unique only among those of one repository or organisation.
        let repository = vars.get("GITHUB_REPOSITORY").unwrap_or_default();
        let runner = vars
            .get("RUNNER_NAME")
            .map(|name| text::fingerprint(&format!("{name}\n{repository}\n{}", temp.display())));
        Some(Self {
            id: text::fingerprint(&facts),
            runner,
            temp,
        })
    }

    /// Stands for the runner's own folders in a path. Container jobs and pods may share it.
    pub fn runner_tag(&self) -> String {
        text::fingerprint(&self.temp.to_string_lossy())[..12].to_owned()
    }

    /// Whether `dir` belongs to this job alone, and goes when the job ends.
    pub fn owns(&self, dir: &Path) -> bool {
        dir.starts_with(&self.temp)
    }

    /// A path for the job's steps to share, even where `RUNNER_TEMP` has an earlier job's files.
    pub fn file(&self, name: &str) -> PathBuf {
        self.temp.join(format!("{TOKEN_FILE}-{}-{name}", self.id))
    }

    /// Makes the job's steps take turns at `task`, as they may run at the same time.
    pub fn take_turn(&self, task: &str) -> Result<Lock> {
        let file = self.temp.join(format!("{TOKEN_FILE}-{task}.lock"));
        Lock::wait(&file, Access::Exclusive, &|| ())
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.id == other.id
    }

    /// Whether `other` must have ended, since its runner is now running this job.
    pub(super) fn follows(&self, other: &Self) -> bool {
        !self.is(other) && self.runner.is_some() && self.runner == other.runner
    }
}
