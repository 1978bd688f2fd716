//! A root's folders and locks, and finding and adding entries. Shared roots are only ever read.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tracing::debug;

use super::entry::{Contents, Entry, Provenance, Staging};
use super::lock::{Access, Lock};
use super::ownership::{is_named_like_a_key, scratch_marker};
use crate::base::error::Result;
use crate::base::files::{self, ScratchDir};
use crate::base::reporter::Reporter;

const ROOT_LOCK: &str = "setup-cuda.lock";
const ENTRIES: &str = "store";

/// Which entries may be used, by where they came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    All,
    /// None that was restored from the Actions cache.
    NotCache,
}

#[derive(Clone)]
pub struct Store {
    root: PathBuf,
    /// Other roots to take entries from.
    shared: Vec<PathBuf>,
}

impl Store {
    pub fn new(root: &Path, shared: &[PathBuf]) -> Self {
        Self {
            root: root.to_owned(),
            shared: shared.to_vec(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn shared_roots(&self) -> &[PathBuf] {
        &self.shared
    }

    /// Whether anything was ever installed in the root.
    pub fn exists(&self) -> bool {
        self.root.join(ROOT_LOCK).exists()
    }

    /// Whether a toolkit may have a hard link to `file`, which gives it the same owner and mode.
    pub fn may_lend(&self, file: &Path) -> bool {
        let is_editable =
            |found: Metadata| files::is_ours(&found) && !found.permissions().readonly();
        file.starts_with(self.entries_dir()) && file.metadata().is_ok_and(is_editable)
    }

    /// Whether any package was ever stored in the root.
    pub fn has_entries(&self) -> bool {
        files::children(&self.entries_dir())
            .iter()
            .any(|dir| is_named_like_a_key(dir))
    }

    pub fn toolkits(&self) -> PathBuf {
        self.root.join("toolkits")
    }

    pub(super) fn entries_dir(&self) -> PathBuf {
        self.root.join(ENTRIES)
    }

    pub(super) fn entry_dir(&self, key: &str) -> PathBuf {
        self.entries_dir().join(key)
    }

    pub(super) fn staging_dir(&self) -> PathBuf {
        self.root.join("staging")
    }

    pub(super) fn locks_dir(&self) -> PathBuf {
        self.root.join("locks")
    }

    pub fn lease_dir(&self, toolkit: &Path) -> PathBuf {
        self.root.join("leases").join(files::name_of(toolkit))
    }

    /// The file whose time says when a toolkit or an entry was last used.
    pub(super) fn use_marker(&self, name: &str) -> PathBuf {
        self.root.join("used").join(name)
    }

    /// Installs take shared access, and pruning takes exclusive access.
    pub fn lock_root(&self, access: Access, reporter: &dyn Reporter) -> Result<Lock> {
        Lock::wait(&self.root.join(ROOT_LOCK), access, &|| {
            let root = self.root.display();
            reporter.info(&format!("Waiting for another process that uses {root}"));
        })
    }

    pub fn lock(&self, name: &str, reporter: &dyn Reporter) -> Result<Lock> {
        Lock::wait(&self.locks_dir().join(name), Access::Exclusive, &|| {
            reporter.info(&format!("Waiting for another process that installs {name}"));
        })
    }

    /// An intact entry, from this root or else a shared one.
    pub fn find(&self, key: &str, trust: Trust) -> Result<Option<Entry>> {
        if let Some(entry) = usable_entry(&self.entry_dir(key), trust)? {
            return Ok(Some(entry));
        }
        for root in &self.shared {
            let dir = root.join(ENTRIES).join(key);
            match usable_entry(&dir, trust) {
                Ok(Some(entry)) => return Ok(Some(entry)),
                Ok(None) => {}
                // A newer release's entry in a shared root is not in our way.
                Err(error) => debug!("passing over {}: {error}", dir.display()),
            }
        }
        Ok(None)
    }

    /// Whether this root has an entry for the key, intact or not.
    pub fn has(&self, key: &str) -> bool {
        self.entry_dir(key).exists()
    }

    /// An empty folder on the root's disk. The caller holds the lock `name`, or made it unique.
    pub fn scratch(&self, name: &str) -> Result<ScratchDir> {
        let dir = self.staging_dir().join(name);
        ScratchDir::marked(dir.clone(), scratch_marker(&dir))
    }

    /// Starts an entry. The caller holds the key's lock.
    pub fn stage(&self, key: &str) -> Result<Staging> {
        Staging::new(key, self.scratch(key)?)
    }

    /// Makes a staged entry visible.
    pub fn commit(&self, staging: Staging, contents: Contents) -> Result<Entry> {
        let dir = self.entry_dir(&staging.key);
        staging.move_to(dir, contents)
    }

    /// Notes that a toolkit or an entry was used just now, for `prune`.
    pub fn mark_used(&self, name: &str) {
        // This fails in a read-only root, which cannot be pruned either.
        let _ = files::write_atomic(&self.use_marker(name), b"");
    }

    /// When the toolkit or entry in `dir` was last marked as used, or else when it was made.
    pub fn last_used(&self, dir: &Path) -> SystemTime {
        let marker = self.use_marker(&files::name_of(dir));
        modified(&marker)
            .or_else(|| modified(dir))
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

impl Entry {
    /// Whether the entry is in the store's own root, as opposed to a shared one.
    pub fn lies_in(&self, store: &Store) -> bool {
        self.dir.starts_with(&store.root)
    }
}

fn usable_entry(dir: &Path, trust: Trust) -> Result<Option<Entry>> {
    let shown = dir.display();
    let Some(entry) = Entry::read(dir)? else {
        if dir.exists() {
            debug!("passing over {shown}: its record is missing or damaged");
        } else {
            debug!("there is no store entry {shown}");
        }
        return Ok(None);
    };
    if entry.contents.provenance == Provenance::Cache && trust == Trust::NotCache {
        debug!("passing over {shown}: it came from the Actions cache, which is not trusted here");
        return Ok(None);
    }
    if let Some(file) = entry.changed_file() {
        debug!("passing over {shown}: {file} is missing or was changed");
        return Ok(None);
    }
    debug!("found the store entry {shown}");
    Ok(Some(entry))
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}
