//! The post step: reports on the compiler cache, saves to the Actions cache and ends
//! the toolkit's lease. It never fails a job.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::file_commands::FileCommands;
use super::log::Log;
use super::{add_summary, summary};
use crate::base::error::Result;
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::cache::{self, PendingSave};
use crate::ops::compiler_cache::CachedBuild;
use crate::ops::install::Outcome;
use crate::request::{Context, Inputs, Settings};

/// The shim starts the binary for the post step only if this state is set.
const STATE: &str = "pending";

/// What the main step leaves for the post step to do.
#[derive(Serialize, Deserialize)]
struct Pending {
    lease: Option<PathBuf>,
    unsaved: Option<PendingSave>,
    build: Option<CachedBuild>,
}

/// Runs in the main step.
pub fn prepare(outcome: &Outcome, build: Option<CachedBuild>, runner: &FileCommands) -> Result<()> {
    let lease = outcome.lease.as_ref();
    let pending = Pending {
        lease: lease.and_then(|lease| lease.marker.clone()),
        unsaved: outcome.unsaved.clone(),
        build,
    };
    let state = serde_json::to_string(&pending).unwrap_or_default();
    runner.save_state(STATE, &state)
}

pub fn run(vars: &Vars) {
    let state = vars.get(&format!("STATE_{STATE}")).unwrap_or_default();
    let Ok(pending) = serde_json::from_str::<Pending>(state) else {
        debug!("the main step left nothing to do");
        return;
    };
    // This comes first, since a cancelled job has little time left.
    if let Some(build) = &pending.build {
        finish_build(build, vars);
    }
    match &pending.unsaved {
        Some(_) if job_status(vars) == Some("cancelled") => {
            Log.info("Not saving packages to the Actions cache: the run was cancelled");
        }
        Some(unsaved) => with_cache(&unsaved.root, vars, |context| cache::save(unsaved, context)),
        None => debug!("there is nothing to save to the Actions cache"),
    }
    if let Some(lease) = &pending.lease {
        end_lease(lease);
    }
}

/// The runner evaluates an input's default again for the post step. `post-if` could skip the whole
/// step instead, but the lease must end in a cancelled run too.
fn job_status(vars: &Vars) -> Option<&str> {
    vars.get("INPUT_JOB-STATUS")
}

fn finish_build(build: &CachedBuild, vars: &Vars) {
    let report = build.report();
    for line in report.sentences() {
        Log.info(&line);
    }
    add_summary(&summary::of_compiler_cache(&report), vars);
    let has_succeeded = job_status(vars) == Some("success");
    with_cache(&build.task.root, vars, |context| {
        build.finish(has_succeeded, context)
    });
}

/// The main step has decided already whether the job may save.
fn with_cache(root: &Path, vars: &Vars, save: impl FnOnce(&Context)) {
    let inputs = Inputs {
        root: Some(root.display().to_string()),
        cache: Some("true".into()),
        ..Inputs::default()
    };
    match Settings::new(&inputs, vars) {
        Ok(settings) => save(&Context::new(&settings, vars, &Log)),
        Err(error) => Log.info(&format!("Not saving to the Actions cache: {error}")),
    }
}

fn end_lease(file: &Path) {
    debug!("ending the lease {}", file.display());
    if let Err(error) = files::remove(file) {
        Log.info(&format!("The toolkit stays leased for a few days: {error}"));
    }
}
