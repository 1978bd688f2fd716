//! One package's folder in the store: its files, and a record of what they should be.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::record;
use crate::base::error::Result;
use crate::base::files::{self, ScratchDir};
use crate::model::{Check, Listing, Observed};

const RECORD: &str = "entry.json";
const FILES: &str = "files";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    /// Unpacked from bytes whose digest was checked.
    Origin,
    /// Restored from the Actions cache, so no upstream digest covers it.
    Cache,
    /// Made by an installer over an earlier install, so it may hold more than its key says.
    Machine,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub provenance: Provenance,
    /// One for each download of the package; `None` for a patch that could not be applied.
    pub downloads: Vec<Option<Observed>>,
    pub listing: Listing,
}

impl record::Record for Contents {
    const FORMAT: u32 = 1;
}

pub struct Entry {
    pub key: String,
    pub(super) dir: PathBuf,
    pub contents: Contents,
}

impl Entry {
    /// `None` if the record is missing, is damaged, or names a path outside the entry.
    pub(super) fn read(dir: &Path) -> Result<Option<Self>> {
        let Some(contents) = record::read::<Contents>(&dir.join(RECORD))? else {
            return Ok(None);
        };
        if !contents.listing.is_safe() {
            return Ok(None);
        }
        Ok(Some(Self {
            key: files::name_of(dir),
            dir: dir.to_owned(),
            contents,
        }))
    }

    pub fn path_of(&self, file: &str) -> PathBuf {
        files::join(&self.dir.join(FILES), file)
    }

    /// The first file that is missing or no longer as recorded.
    pub(super) fn changed_file(&self) -> Option<&str> {
        for (name, info) in &self.contents.listing.files {
            let path = self.path_of(name);
            let Ok(metadata) = path.symlink_metadata() else {
                return Some(name);
            };
            if !info.matches(&path, &metadata, Check::Quick) {
                return Some(name);
            }
            // With its time restored, the next run need not read it.
            if !info.has_time_of(&metadata)
                && let Ok(file) = File::open(path)
            {
                let _ = file.set_modified(files::timestamp(info.mtime));
            }
        }
        None
    }
}

/// An entry that is being filled. Dropping it deletes it.
pub struct Staging {
    pub(super) key: String,
    scratch: ScratchDir,
}

impl Staging {
    pub(super) fn new(key: &str, scratch: ScratchDir) -> Result<Self> {
        let staging = Self {
            key: key.to_owned(),
            scratch,
        };
        files::create_dir(&staging.files())?;
        Ok(staging)
    }

    /// Where the package's files go.
    pub fn files(&self) -> PathBuf {
        self.draft().join(FILES)
    }

    /// For downloads and other temporary files.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The folder that becomes the entry.
    fn draft(&self) -> PathBuf {
        self.scratch().join("entry")
    }

    /// Records the contents and renames the draft to `dir`, replacing any entry that is there.
    pub(super) fn move_to(self, dir: PathBuf, contents: Contents) -> Result<Entry> {
        let draft = self.draft();
        record::write(&draft.join(RECORD), &contents)?;
        files::create_parent(&dir)?;
        if dir.exists() {
            // The old entry is deleted with the scratch folder.
            files::rename(&dir, &self.scratch().join("replaced"))?;
        }
        files::rename(&draft, &dir)?;
        Ok(Entry {
            key: self.key,
            dir,
            contents,
        })
    }
}
