//! Keeps what nvcc has compiled, under a key that covers all that can change it.
//!
//! A wrong object is far worse than a slow one, so whatever cannot be proved complete is left
//! uncached, with its reason. docs/dev/ has the rules and the formats.

mod folder;
mod inputs;
mod key;
mod log;
mod macros;
pub mod options;
mod preprocess;
mod report;
pub mod result;
pub mod steps;
mod tools;
mod words;

pub use self::folder::{CacheFile, ResultFolder, Shelf};
pub use self::key::{Examined, Invocation, ResultKey, examine};
pub use self::log::{CallLog, CallOutcome, CallRecord, Cost};
pub use self::preprocess::Depth;
pub use self::report::CacheReport;
pub use self::result::{Diagnostics, StoredResult};

/// Why a call is not cached, in words that follow "since".
#[derive(Debug, PartialEq)]
pub struct Uncacheable(pub String);

impl Uncacheable {
    pub fn since(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

impl From<std::io::Error> for Uncacheable {
    fn from(cause: std::io::Error) -> Self {
        Self(format!("its inputs could not be read: {}", cause.kind()))
    }
}
