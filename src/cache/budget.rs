//! Limits how much of the repository's cache one job's packages take, and how many entries.
//!
//! What is left is kept in the job's temporary folder, so all uses of the action share it.

use std::fs;
use std::path::PathBuf;

use super::pending::PendingSave;
use crate::base::files;
use crate::base::vars::Vars;

/// What `auto` lets one job's packages take of the repository's 10 GB.
const JOB_BUDGET: u64 = 1_500_000_000;
const BYTES_FILE: &str = "setup-cuda-cache-budget";

/// The service takes 200 new entries a minute, which is ten each for a matrix of 20 jobs. Every use
/// of the action may make one, so this leaves room for two more uses.
const ENTRIES_PER_JOB: u64 = 8;
const ENTRIES_FILE: &str = "setup-cuda-cache-entries";

/// A number of bytes or of entries.
pub struct Budget {
    left: u64,
    file: Option<PathBuf>,
}

impl Budget {
    pub fn of_bytes(pending: &PendingSave, vars: &Vars) -> Self {
        if !pending.is_budgeted {
            return Self {
                left: u64::MAX,
                file: None,
            };
        }
        let mut budget = Self::open(BYTES_FILE, JOB_BUDGET, vars);
        // Restored entries count too, or every run would add another budget's worth.
        budget.spend(pending.restored);
        budget
    }

    /// What an earlier use of the action left in the file, or else the `whole` budget.
    fn open(file_name: &str, whole: u64, vars: &Vars) -> Self {
        let file = vars.path("RUNNER_TEMP").map(|dir| dir.join(file_name));
        let text = file.as_ref().and_then(|file| fs::read_to_string(file).ok());
        let left = text.unwrap_or_default().parse().unwrap_or(whole);
        Self { left, file }
    }

    pub fn has_room_for(&self, amount: u64) -> bool {
        amount <= self.left
    }

    pub fn spend(&mut self, amount: u64) {
        self.left = self.left.saturating_sub(amount);
        if let Some(file) = &self.file {
            // A failure only gives the action's next use in this job a larger budget.
            let _ = files::write_atomic(file, self.left.to_string().as_bytes());
        }
    }
}

/// How many entries to spread `packages` over. They count as made.
pub fn take_entries(packages: usize, vars: &Vars) -> usize {
    let mut budget = Budget::open(ENTRIES_FILE, ENTRIES_PER_JOB, vars);
    let taken = packages.min(budget.left.max(1) as usize);
    budget.spend(taken as u64);
    taken
}
