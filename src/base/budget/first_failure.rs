//! Lets work that runs side by side stop as soon as one part has failed.

use std::sync::OnceLock;

use crate::base::error::{Error, Result};

#[derive(Default)]
pub struct FirstFailure(OnceLock<Error>);

impl FirstFailure {
    /// Notes a part's outcome. A failure is replaced by the first one, which may be its cause.
    pub fn note<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.0.get_or_init(|| error).clone())
    }

    /// Fails if any part has.
    pub fn check(&self) -> Result<()> {
        match self.0.get() {
            // Nothing is wrong with this part's own files, so it must not fetch or discard them.
            Some(error) => Err(Error::unreachable(error.message.clone())),
            None => Ok(()),
        }
    }
}
