//! The record that marks a folder as one for jobs.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::record::{self, Record};
use super::root::modified;
use super::{Receipt, STATE_FOLDER, Store, state_path};
use crate::base::error::Result;
use crate::base::files;
use crate::model::Check;

/// Every file in the folder's receipt was intact, or missing, at the time that this was written.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct JobRecord {
    /// The folder that it was written for. In a root, which a container may see at another path,
    /// that is only its name. Version 1 has none.
    path: Option<PathBuf>,
    /// Only in version 1. It is now among the saved inputs.
    #[serde(skip_serializing)]
    pub is_locked: bool,
}

impl Record for JobRecord {
    const FORMAT: u32 = 2;
}

impl JobRecord {
    pub fn path(dir: &Path) -> PathBuf {
        state_path(dir, "job.json")
    }

    pub fn read(dir: &Path) -> Option<Self> {
        if dir.join(STATE_FOLDER).is_symlink() {
            return None;
        }
        record::read(&Self::path(dir)).ok()?
    }

    pub fn write(dir: &Path) -> Result<()> {
        let path = match Store::around(dir) {
            Some(_) => files::name_of(dir).into(),
            None => dir.to_owned(),
        };
        let record = Self {
            path: Some(path),
            is_locked: false,
        };
        record::write(&Self::path(dir), &record)
    }

    pub fn is_written_for(dir: &Path) -> bool {
        let is_in_root = Store::around(dir).is_some();
        match Self::read(dir).map(|record| record.path) {
            None => false,
            Some(Some(path)) => dir == path || (is_in_root && dir.ends_with(path)),
            Some(None) => is_in_root || is_unclaimed_standard_folder(dir),
        }
    }

    pub fn time(dir: &Path) -> Option<SystemTime> {
        modified(&Self::path(dir))
    }
}

/// A record of version 1 stayed when the user installed into the folder. So it counts only if it
/// is later than the receipt, and nothing has been added or edited.
fn is_unclaimed_standard_folder(dir: &Path) -> bool {
    let is_standard = files::name_of(dir).starts_with("cuda-")
        && dir
            .parent()
            .is_some_and(|parent| parent.ends_with("usr/local"));
    let Ok(Some(Receipt { listing, .. })) = Receipt::read(dir) else {
        return false;
    };
    let entries = WalkDir::new(dir)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != STATE_FOLDER);
    is_standard
        && modified(&Receipt::path(dir)) <= JobRecord::time(dir)
        && listing.damaged_paths(dir, Check::Quick).is_empty()
        && entries
            .flatten()
            .filter(|entry| !entry.file_type().is_dir())
            .count()
            <= listing
                .paths()
                .filter(|path| !path.starts_with(STATE_FOLDER))
                .count()
}
