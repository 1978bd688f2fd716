//! Undoes all that an earlier job did in its folder.
//!
//! What is provably as we wrote it stays. That spares a runner that keeps its disk from copying the
//! whole toolkit again.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::model::{Blake3, Check, Listing};
use crate::store::{JobRecord, Place, Receipt};

/// The caller has claimed the folder. It fails if a step left what this user cannot remove.
pub fn reset(place: &Place) -> Result<()> {
    let dir = &place.dir;
    let earlier = Earlier::read(dir)?;
    let records = [JobRecord::path(dir), Receipt::path(dir), place.lock_file()];
    for entry in WalkDir::new(dir).contents_first(true) {
        let entry = entry.map_err(std::io::Error::from).cannot("read", dir)?;
        let path = entry.path();
        let metadata = fs::symlink_metadata(path).cannot("read", path)?;
        if metadata.is_dir() {
            if fs::remove_dir(path).is_err() && !files::is_writable(path) {
                return Err(Error::machine(format!("{} is read-only", path.display())));
            }
        } else if !records.iter().any(|file| file == path) && !earlier.is_intact(path, &metadata) {
            files::remove(path)?;
        }
    }
    JobRecord::write(dir)
}

/// What the earlier job was given.
struct Earlier<'a> {
    dir: &'a Path,
    listing: Listing,
    verified_at: Option<SystemTime>,
    /// How many paths have each content. They may be hard links of one file.
    names: HashMap<Blake3, u64>,
}

impl<'a> Earlier<'a> {
    fn read(dir: &'a Path) -> Result<Self> {
        let listing = Receipt::read(dir)?.map(|receipt| receipt.listing);
        let listing = listing.unwrap_or_default();
        let mut names = HashMap::new();
        for info in listing.files.values() {
            *names.entry(info.blake3).or_default() += 1;
        }
        let verified_at = if JobRecord::is_written_for(dir) {
            JobRecord::time(dir)
        } else {
            None
        };
        Ok(Self {
            dir,
            listing,
            verified_at,
            names,
        })
    }

    fn is_intact(&self, path: &Path, metadata: &Metadata) -> bool {
        let relative = path
            .strip_prefix(self.dir)
            .unwrap_or(path)
            .to_string_lossy();
        let name = relative.replace(std::path::MAIN_SEPARATOR, "/");
        let Some(info) = self.listing.files.get(&name) else {
            return self.listing.matches(self.dir, &name, Check::Quick);
        };
        // An edit can keep a file's size and modification time, so those alone prove nothing.
        // Neither does this alone, since moving a folder does not touch the files in it.
        let check = match self.verified_at {
            Some(time) if files::is_untouched_since(metadata, time) => Check::Quick,
            _ => Check::Full,
        };
        files::is_as_sealed(metadata, info.executable, self.names[&info.blake3])
            && info.matches(path, metadata, check)
    }
}
