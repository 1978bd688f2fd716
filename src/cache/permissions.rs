//! What the runner lets this job do with the Actions cache.

use crate::base::vars::Vars;

#[derive(Clone, Copy)]
pub struct RunnerPermissions {
    pub may_read: bool,
    pub may_write: bool,
}

impl RunnerPermissions {
    /// Reads `ACTIONS_CACHE_MODE`. An unset or unknown mode allows both.
    pub fn of(vars: &Vars) -> Self {
        let mode = vars.get("ACTIONS_CACHE_MODE").unwrap_or_default();
        let mode = mode.trim().to_lowercase();
        Self {
            may_read: !matches!(mode.as_str(), "none" | "write-only"),
            may_write: !matches!(mode.as_str(), "none" | "read"),
        }
    }
}

/// [`RunnerPermissions::of`] as a pair: whether the job may read, and whether it may write.
pub fn runner_allows(vars: &Vars) -> (bool, bool) {
    let permissions = RunnerPermissions::of(vars);
    (permissions.may_read, permissions.may_write)
}
