//! What a tree of files should hold, and the check that it still does.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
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
    /// In seconds since 1970.
    pub mtime: u64,
    pub blake3: Blake3,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

impl Listing {
    pub fn size(&self) -> u64 {
        let sizes = self.files.values().map(|info| info.size);
        sizes.reduce(u64::saturating_add).unwrap_or(0)
    }

    /// Whether every path stays inside the tree. A listing from outside must pass this before use.
    pub fn is_safe(&self) -> bool {
        for (link, target) in &self.links {
            // An empty target is the top of the tree.
            let is_inside = target.is_empty() || paths::is_clean(target);
            if !is_inside || !paths::is_clean(link) {
                return false;
            }
        }
        self.files.keys().all(|file| paths::is_clean(file))
    }
}

impl FileInfo {
    /// Whether the file at `path` is as listed. It is read only if its time differs.
    pub fn matches(&self, path: &Path) -> bool {
        let Ok(metadata) = fs::symlink_metadata(path) else {
            return false;
        };
        if !self.has_same_size_and_mode(&metadata) {
            return false;
        }
        let listed_time = files::timestamp(self.mtime);
        if metadata.modified().is_ok_and(|time| time == listed_time) {
            return true;
        }
        if !self.has_same_hash(path) {
            return false;
        }
        // With its time restored, the next run need not read it. This fails on another user's file.
        if let Ok(file) = File::open(path) {
            let _ = file.set_modified(listed_time);
        }
        true
    }

    /// Like [`Self::matches`], but never relies on the file's time.
    pub fn matches_content(&self, path: &Path) -> bool {
        let Ok(metadata) = fs::symlink_metadata(path) else {
            return false;
        };
        self.has_same_size_and_mode(&metadata) && self.has_same_hash(path)
    }

    fn has_same_size_and_mode(&self, metadata: &fs::Metadata) -> bool {
        metadata.is_file()
            && metadata.len() == self.size
            && !files::lost_execute_permission(metadata, self.executable)
    }

    fn has_same_hash(&self, path: &Path) -> bool {
        hash_file(path).is_ok_and(|hash| hash == self.blake3)
    }
}

fn hash_file(path: &Path) -> io::Result<Blake3> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    Ok(hasher.finalize().into())
}
