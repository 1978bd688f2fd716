//! What became of each call of one toolkit's nvcc, as lines of JSON.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::ResultKey;

/// A log that nothing resets, as on a laptop, starts afresh at this size.
const SIZE_LIMIT: u64 = 32 << 20;

/// What a compile took.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Cost {
    pub seconds: f64,
    /// In bytes, or 0 if the system does not tell.
    pub peak_memory: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum CallOutcome {
    Hit {
        key: ResultKey,
        seconds_saved: f64,
    },
    Miss {
        key: ResultKey,
        is_isolated: bool,
    },
    /// With the reason.
    Uncached(String),
    Failed,
}

#[derive(Serialize, Deserialize)]
pub struct CallRecord {
    pub outcome: CallOutcome,
    /// Empty where it is not known.
    pub source: String,
    /// For a hit, that of the compile which it spared.
    pub cost: Cost,
}

impl CallRecord {
    /// The key of the result that it used or stored.
    pub fn key(&self) -> Option<&ResultKey> {
        match &self.outcome {
            CallOutcome::Hit { key, .. } | CallOutcome::Miss { key, .. } => Some(key),
            CallOutcome::Uncached(_) | CallOutcome::Failed => None,
        }
    }
}

pub struct CallLog {
    path: PathBuf,
}

impl CallLog {
    pub fn at(path: PathBuf) -> Self {
        Self { path }
    }

    /// A call that goes uncounted is not worth a failed build.
    pub fn add(&self, record: &CallRecord) {
        let _ = self.append(record);
    }

    fn append(&self, record: &CallRecord) -> io::Result<()> {
        if self.path.metadata().is_ok_and(|log| log.len() > SIZE_LIMIT) {
            self.reset()?;
        }
        let mut line = serde_json::to_vec(record)?;
        line.push(b'\n');
        // One write, so that the lines of parallel compiles do not mix.
        File::options()
            .append(true)
            .create(true)
            .open(&self.path)?
            .write_all(&line)
    }

    /// The new file is this user's, whoever made the old one.
    pub fn reset(&self) -> io::Result<()> {
        let _ = fs::remove_file(&self.path);
        File::create(&self.path).map(drop)
    }

    pub fn read(&self) -> Vec<CallRecord> {
        let text = fs::read(&self.path).unwrap_or_default();
        let lines = text.lines();
        lines
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect()
    }
}
