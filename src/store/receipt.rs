//! What a toolkit holds, and what is being changed in it. All paths in these records are relative.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record::{self, Record};
use crate::base::error::Result;
use crate::model::{Listing, Observed, Plan};

/// The folder in a toolkit that has our records of it.
pub const STATE_FOLDER: &str = ".setup-cuda";

pub fn state_path(toolkit: &Path, name: &str) -> PathBuf {
    toolkit.join(STATE_FOLDER).join(name)
}

/// It is written once all the files are.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    /// The toolkit's name, which hashes all that shapes it.
    pub name: String,
    pub plan: Plan,
    /// For each package, what its downloads turned out to be.
    pub downloads: Vec<Vec<Option<Observed>>>,
    pub from_cache: bool,
    pub listing: Listing,
}

impl Record for Receipt {
    const FORMAT: u32 = 2;
}

impl Receipt {
    pub fn path(dir: &Path) -> PathBuf {
        state_path(dir, "receipt.json")
    }

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        Ok(record::read(&Self::path(dir))?.filter(Self::is_valid))
    }

    fn is_valid(&self) -> bool {
        let mut packages = self.plan.packages.iter();
        self.listing.is_safe() && packages.all(|package| package.validate().is_ok())
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        record::write(&Self::path(dir), self)
    }
}

/// It exists from before the first file is changed until the new receipt is written, and shows
/// that those files are ours and not the user's edits.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// What each install that has not finished set out to write.
    pub attempts: Vec<Listing>,
}

impl Record for Journal {
    const FORMAT: u32 = 1;
}

impl Journal {
    pub fn path(dir: &Path) -> PathBuf {
        state_path(dir, "journal.json")
    }

    pub fn exists_in(dir: &Path) -> bool {
        Self::path(dir).exists()
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let mut journal: Self = record::read(&Self::path(dir))?.unwrap_or_default();
        journal.attempts.retain(Listing::is_safe);
        Ok(journal)
    }

    pub fn has(&self, path: &str) -> bool {
        self.attempts.iter().any(|attempt| attempt.has(path))
    }
}
