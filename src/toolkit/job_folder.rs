//! A folder that one job after another has to itself, and may edit.
//!
//! Before a job gets it, all that is not provably as we wrote it is removed. What is left spares a
//! runner that keeps its disk from copying the whole toolkit again.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::receipt::{Receipt, link_matches};
use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::model::{FileInfo, Listing};
use crate::store::record;

/// Marks a folder as one for jobs. Every listed file was intact at the time that this was written.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct JobRecord {
    /// Whether the toolkit is a lockfile's, so that nothing may be added to it.
    pub is_locked: bool,
}

impl JobRecord {
    fn path(dir: &Path) -> PathBuf {
        files::join(dir, ".setup-cuda/job.json")
    }

    pub fn read(dir: &Path) -> Option<Self> {
        if dir.is_symlink() {
            return None;
        }
        record::read(&Self::path(dir)).ok()?
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        record::write(&Self::path(dir), self)
    }
}

/// Undoes all that an earlier job did in `dir`, or makes the folder. The caller has claimed it.
pub fn reset(dir: &Path) -> Result<()> {
    // What a link leads to is the user's.
    if dir.is_symlink() {
        files::remove(dir)?;
    }
    let listing = Receipt::read(dir)?
        .map(|receipt| receipt.listing)
        .unwrap_or_default();
    let record = JobRecord::path(dir);
    let verified_at = fs::metadata(&record)
        .and_then(|found| found.modified())
        .ok();
    for entry in WalkDir::new(dir).min_depth(1).contents_first(true) {
        // The folder may not exist yet. One that cannot be read fails below, when it is removed.
        let Ok(entry) = entry else { continue };
        let path = entry.path();
        if path == record || path == Receipt::path(dir) {
            continue;
        }
        if entry.file_type().is_dir() {
            remove_if_empty(path)?;
        } else if !is_intact(dir, path, &listing, verified_at) {
            files::remove(path)?;
        }
    }
    JobRecord::default().write(dir)
}

fn remove_if_empty(dir: &Path) -> Result<()> {
    if fs::read_dir(dir).cannot("read", dir)?.next().is_none() {
        files::remove(dir)?;
    }
    Ok(())
}

fn is_intact(dir: &Path, path: &Path, listing: &Listing, verified_at: Option<SystemTime>) -> bool {
    let (Ok(relative), Ok(metadata)) = (path.strip_prefix(dir), fs::symlink_metadata(path)) else {
        return false;
    };
    let name = relative
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    if let Some(info) = listing.files.get(&name) {
        return is_file_intact(path, &metadata, info, verified_at);
    }
    listing
        .links
        .get(&name)
        .is_some_and(|target| link_matches(dir, &name, target))
}

/// An edit can keep a file's size and modification time, so those alone prove nothing.
fn is_file_intact(
    path: &Path,
    metadata: &Metadata,
    info: &FileInfo,
    verified_at: Option<SystemTime>,
) -> bool {
    if !metadata.is_file() || !files::is_as_sealed(metadata, info.executable) {
        return false;
    }
    let is_untouched = verified_at.is_some_and(|time| files::is_untouched_since(metadata, time));
    // Moving a folder into the toolkit does not touch the files in it, so those are compared too.
    (is_untouched && info.matches(path)) || info.matches_content(path)
}
