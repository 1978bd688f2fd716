//! What in a root is provably ours. A root may be a folder that also holds the user's own files,
//! even in a `store`, `staging` or `locks` of theirs, so a name alone proves nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lazy_regex::regex_is_match;

use super::entry::Entry;
use super::lock;
use super::root::Store;
use crate::base::error::{DISK_FULL_HINT, Result};
use crate::base::{files, text};

/// An empty file with this suffix lies beside each scratch folder, from before it is made until
/// after it is removed.
const SCRATCH_MARKER_SUFFIX: &str = ".setup-cuda-scratch-1";

/// Ends the name of a toolkit or an entry that is being deleted.
const TRASH_SUFFIX: &str = ".setup-cuda-trash-1";

const KEY_HASH_LENGTH: usize = 32;

impl Store {
    /// The root that `dir` is in, if it has the place and the name of a toolkit.
    pub fn around(dir: &Path) -> Option<Self> {
        let name = files::name_of(dir);
        let is_named_by_us = regex_is_match!(
            r"^\d[\d.]*-(linux|windows)-\w+-(job-[0-9a-f]{12}(-\d+)?|[0-9a-f]{12}(-[0-9a-f]{12})?)$",
            &name
        );
        let store = Self::new(dir.parent()?.parent()?, &[]);
        (is_named_by_us && store.toolkits().join(name) == dir).then_some(store)
    }

    /// Whether we have noted a use of the toolkit or entry in `dir`. That shows it to be ours even
    /// if its record is damaged.
    pub fn has_used(&self, dir: &Path) -> bool {
        let marker = fs::metadata(self.use_marker(&files::name_of(dir)));
        marker.is_ok_and(|marker| marker.is_file() && marker.len() == 0)
    }

    /// The size of each of our entries, by its key.
    pub(super) fn own_entries(&self) -> BTreeMap<String, u64> {
        let mut entries = BTreeMap::new();
        for dir in files::children(&self.entries_dir()) {
            if !is_named_like_a_key(&dir) {
                continue;
            }
            let size = match Entry::read(&dir) {
                Ok(Some(entry)) => entry.contents.listing.size(),
                Ok(None) if self.has_used(&dir) => 0,
                // An error means that a later release wrote it, so it is left to that release.
                Ok(None) | Err(_) => continue,
            };
            entries.insert(files::name_of(&dir), size);
        }
        entries
    }

    /// Our scratch folders, each followed by its marker, our trash, and our lock files.
    pub(super) fn own_leftovers(&self) -> Vec<PathBuf> {
        let mut leftovers = Vec::new();
        for path in files::children(&self.staging_dir()) {
            let name = files::name_of(&path);
            if let Some(scratch) = name.strip_suffix(SCRATCH_MARKER_SUFFIX)
                && text::is_plain_name(scratch)
            {
                leftovers.push(path.with_file_name(scratch));
                leftovers.push(path);
            }
        }
        for dir in [self.toolkits(), self.entries_dir()] {
            let all = files::children(&dir).into_iter();
            leftovers.extend(all.filter(|path| files::name_of(path).ends_with(TRASH_SUFFIX)));
        }
        let locks = files::children(&self.locks_dir());
        leftovers.extend(locks.into_iter().filter(|file| lock::is_ours(file)));
        leftovers
    }
}

/// Frees the name of a toolkit or an entry at once, and then deletes it. Returns the folder that is
/// left if it has files that this user may not delete.
pub fn discard(dir: &Path) -> Result<Option<PathBuf>> {
    // A move to another folder would need the right to write to `dir` itself.
    let trash = dir.with_file_name(format!(".{}{TRASH_SUFFIX}", files::unique()));
    match files::rename(dir, &trash) {
        Ok(()) => Ok((!files::remove_what_can_be(&trash)).then_some(trash)),
        Err(error) if error.hint.as_deref() == Some(DISK_FULL_HINT) => {
            files::remove(dir).map(|()| None)
        }
        Err(error) => Err(error),
    }
}

pub(super) fn scratch_marker(scratch: &Path) -> PathBuf {
    scratch.with_file_name(files::name_of(scratch) + SCRATCH_MARKER_SUFFIX)
}

pub(super) fn is_named_like_a_key(path: &Path) -> bool {
    let name = files::name_of(path);
    text::is_hex(name.rsplit('-').next().unwrap_or_default(), KEY_HASH_LENGTH)
}
