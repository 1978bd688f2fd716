//! This source's errors, which point to a source that works everywhere.

use crate::base::error::Error;
use crate::catalog::sources;

pub fn unavailable(message: impl Into<String>) -> Error {
    suggest_redist(Error::unavailable(message))
}

pub fn suggest_redist(error: Error) -> Error {
    let first = &sources().first_redist;
    let hint = format!("`source: redist` has every release from {first} on, on any distribution");
    error.hint(hint)
}
