//! This source's errors, which point to a source that works everywhere.

use crate::base::error::{Error, Result};
use crate::base::process::Finished;
use crate::catalog::sources;

pub fn unavailable(message: impl Into<String>) -> Error {
    suggest_redist(Error::unavailable(message))
}

/// Unless the program succeeded, fails with `message` and the end of its output.
pub fn require_success(finished: &Finished, message: &str) -> Result<()> {
    if finished.succeeded() {
        return Ok(());
    }
    let error = match finished.status {
        Some(_) => Error::machine(message),
        None => Error::machine(format!("{message} in time")),
    };
    Err(suggest_redist(finished.explain(error)))
}

fn suggest_redist(error: Error) -> Error {
    let first = &sources().first_redist;
    let hint = format!("`source: redist` has every release from {first} on, on any distribution");
    error.hint(hint)
}
