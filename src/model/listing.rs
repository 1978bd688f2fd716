//! What a tree of files should hold, and the check that it still does.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Blake3;
use crate::base::{files, paths};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub files: BTreeMap<String, FileInfo>,
    /// Each link, and the path from the top of the tree that it points to.
    pub links: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    pub mtime: u64,
    pub blake3: Blake3,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

impl Listing {
    pub fn size(&self) -> u64 {
        self.files
            .values()
            .fold(0, |sum, facts| facts.size.saturating_add(sum))
    }

    /// Whether a list that was read from a file stays inside its folder.
    pub fn is_safe(&self) -> bool {
        let targets = self.links.values().filter(|target| !target.is_empty());
        self.files
            .keys()
            .chain(self.links.keys())
            .chain(targets)
            .all(|path| paths::is_clean(path))
    }
}

impl FileInfo {
    /// Whether the file at `path` is as listed. It is read only if its time differs.
    pub fn matches(&self, path: &Path) -> bool {
        let Some(found) = self.plausible(path) else {
            return false;
        };
        if found
            .modified()
            .is_ok_and(|time| time == files::timestamp(self.mtime))
        {
            return true;
        }
        let same = self.matches_content(path);
        if same {
            // Spares the next run the reading. A store that is not ours stays as it is.
            let _ =
                File::open(path).and_then(|file| file.set_modified(files::timestamp(self.mtime)));
        }
        same
    }

    /// Like [`Self::matches`], but always reads the file.
    pub fn matches_content(&self, path: &Path) -> bool {
        let hash = |file| {
            blake3::Hasher::new()
                .update_reader(file)
                .map(|hasher| hasher.finalize())
        };
        self.plausible(path).is_some()
            && File::open(path)
                .and_then(hash)
                .is_ok_and(|h| self.blake3 == h.into())
    }

    fn plausible(&self, path: &Path) -> Option<fs::Metadata> {
        let found = fs::symlink_metadata(path)
            .ok()
            .filter(|found| found.is_file() && found.len() == self.size)?;
        (!files::lost_execute_permission(&found, self.executable)).then_some(found)
    }
}
