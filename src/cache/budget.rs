//! Limits how much of the repository's cache one job's packages take, and how many entries.
//!
//! What is left is kept in the job's temporary folder, so all uses of the action share it.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::pending::PendingSave;
use crate::base::files;
use crate::base::vars::Vars;

/// What `auto` lets one job's packages take of the repository's 10 GB.
const JOB_BUDGET: u64 = 1_500_000_000;
const TALLY_FILE: &str = "setup-cuda-cache-budget";

/// The service takes 200 new entries a minute, which is ten each for a matrix of 20 jobs. Every use
/// of the action may make one, so this leaves room for two more uses.
const ENTRIES_PER_JOB: usize = 8;
const ENTRIES_FILE: &str = "setup-cuda-cache-entries";

pub struct Budget {
    /// `None` if there is no limit.
    bytes_left: Option<u64>,
    tally_file: Option<PathBuf>,
}

impl Budget {
    pub fn open(pending: &PendingSave, vars: &Vars) -> Self {
        if !pending.is_budgeted {
            return Self {
                bytes_left: None,
                tally_file: None,
            };
        }
        let tally_file = vars.path("RUNNER_TEMP").map(|dir| dir.join(TALLY_FILE));
        let left_by_earlier_use = tally_file.as_deref().and_then(read_tally);
        let mut budget = Self {
            bytes_left: Some(left_by_earlier_use.unwrap_or(JOB_BUDGET)),
            tally_file,
        };
        // Restored entries count too, or every run would add another budget's worth.
        budget.spend(pending.restored);
        budget
    }

    pub fn has_room_for(&self, size: u64) -> bool {
        self.bytes_left.is_none_or(|left| size <= left)
    }

    pub fn spend(&mut self, size: u64) {
        let Some(left) = &mut self.bytes_left else {
            return;
        };
        *left = left.saturating_sub(size);
        if let Some(file) = &self.tally_file {
            // A failure only gives the action's next use in this job a larger budget.
            let _ = files::write_atomic(file, left.to_string().as_bytes());
        }
    }
}

/// How many entries to spread `packages` over. They count as made.
pub fn take_entries(packages: usize, vars: &Vars) -> usize {
    let file = vars.path("RUNNER_TEMP").map(|dir| dir.join(ENTRIES_FILE));
    let left = file
        .as_deref()
        .and_then(read_tally)
        .unwrap_or(ENTRIES_PER_JOB);
    let taken = packages.min(left.max(1));
    if let Some(file) = &file {
        let _ = files::write_atomic(file, left.saturating_sub(taken).to_string().as_bytes());
    }
    taken
}

fn read_tally<T: FromStr>(file: &Path) -> Option<T> {
    fs::read_to_string(file).ok()?.parse().ok()
}
