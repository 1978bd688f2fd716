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
