//! The post step: saves to the cache and ends the toolkit's lease. It never fails a job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Log;
use super::file_commands::FileCommands;
use crate::base::error::Result;
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::cache::{self, PendingSave};
use crate::ops::install::Outcome;
use crate::request::{Context, Inputs, Settings};

/// The shim starts the binary for the post step only if this state is set.
const STATE: &str = "pending";

#[derive(Serialize, Deserialize)]
struct Pending {
    lease: Option<PathBuf>,
    unsaved: Option<PendingSave>,
}

pub fn prepare(outcome: &Outcome, runner: &FileCommands) -> Result<()> {
    let lease = outcome
        .lease
        .as_ref()
        .and_then(|lease| lease.extend_to_job().ok());
    let pending = Pending {
        lease,
        unsaved: outcome.unsaved.clone(),
    };
    runner.record(
        "GITHUB_STATE",
        STATE,
        &serde_json::to_string(&pending).unwrap_or_default(),
    )
}

pub fn run(vars: &Vars) {
    let pending = vars
        .get(&format!("STATE_{STATE}"))
        .and_then(|state| serde_json::from_str(state).ok());
    let Some(Pending { lease, unsaved }) = pending else {
        return;
    };
    if let Some(unsaved) = unsaved {
        let inputs = Inputs {
            root: Some(unsaved.root.display().to_string()),
            cache: Some("true".into()),
            ..Inputs::default()
        };
        match Settings::new(&inputs, vars) {
            Ok(settings) => cache::save(&unsaved, &Context::new(&settings, vars, &Log)),
            Err(error) => Log.info(&format!("Not saving to the Actions cache: {error}")),
        }
    }
    if let Some(Err(error)) = lease.as_deref().map(files::remove) {
        Log.info(&format!("The toolkit stays leased for a few days: {error}"));
    }
}
