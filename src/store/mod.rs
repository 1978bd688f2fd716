//! The store: one folder of read-only files for each package, under its key.
//!
//! An entry is filled in a staging folder and renamed into place under its lock, so one that is
//! visible is whole. Nothing here needs cleaning up after a kill. docs/self-hosted.md has the layout.

mod documents;
mod lease;
mod lock;
pub mod prune;
pub mod record;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::documents::{Documents, Reuse};
pub use self::lease::Lease;
pub use self::lock::{Access, Lock};
use crate::base::error::{DISK_FULL_HINT, Error, Result};
use crate::base::files::{self, ScratchDir};
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::model::Listing;
use crate::model::Observed;

const ROOT_LOCK: &str = "setup-cuda.lock";
const RECORD: &str = "entry.json";
const FILES: &str = "files";

#[derive(Clone)]
pub struct Store {
    root: PathBuf,
    /// Other roots to take entries from. They are never written to.
    shared: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provenance {
    /// Unpacked from bytes whose digest was checked.
    Origin,
    /// Restored from the Actions cache, for which no upstream digest can vouch.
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

pub struct Entry {
    pub key: String,
    dir: PathBuf,
    pub contents: Contents,
}

/// An entry in the making. Dropping it deletes it.
pub struct Staging {
    key: String,
    scratch: ScratchDir,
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

    /// This root, then the shared ones.
    pub fn roots(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.root).chain(&self.shared)
    }

    /// Whether anything was ever installed in the root.
    pub fn exists(&self) -> bool {
        self.root.join(ROOT_LOCK).exists()
    }

    /// Whether a name ends in a hash, as ours do. A `root` may also hold things of its user's.
    pub fn is_ours(path: &Path) -> bool {
        let name = files::name_of(path);
        let hash = name.rsplit('-').next().unwrap_or_default();
        [12, 16, 32]
            .into_iter()
            .any(|length| text::is_hex(hash, length))
    }

    pub fn toolkits(&self) -> PathBuf {
        self.root.join("toolkits")
    }

    fn lock_path(&self, name: &str) -> PathBuf {
        self.root.join("locks").join(name)
    }

    /// Installs share the root; pruning has it alone.
    pub fn lock_root(&self, access: Access, reporter: &dyn Reporter) -> Result<Lock> {
        let waiting = || {
            reporter.info(&format!(
                "Waiting for another process that uses {}",
                self.root.display()
            ))
        };
        Lock::wait(&self.root.join(ROOT_LOCK), access, waiting)
    }

    pub fn lock(&self, name: &str, reporter: &dyn Reporter) -> Result<Lock> {
        let waiting =
            || reporter.info(&format!("Waiting for another process that installs {name}"));
        Lock::wait(&self.lock_path(name), Access::Exclusive, waiting)
    }

    /// An intact entry, from this root or a shared one.
    pub fn find(&self, key: &str, trust_cache: bool) -> Result<Option<Entry>> {
        for root in self.roots() {
            let entry = match Entry::read(&root.join("store").join(key)) {
                Err(_) if *root != self.root => None,
                other => other?,
            };
            let trusted =
                entry.filter(|entry| trust_cache || entry.contents.provenance != Provenance::Cache);
            if let Some(entry) = trusted.filter(Entry::is_intact) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Whether this root has an entry for the key, intact or not.
    pub fn has(&self, key: &str) -> bool {
        self.root.join("store").join(key).exists()
    }

    /// An empty folder on the root's disk. The caller holds the lock `name`, or made it unique.
    pub fn scratch(&self, name: &str) -> Result<ScratchDir> {
        ScratchDir::new(self.root.join("staging").join(name))
    }

    /// The caller holds the key's lock.
    pub fn stage(&self, key: &str) -> Result<Staging> {
        let staging = Staging {
            key: key.to_owned(),
            scratch: self.scratch(key)?,
        };
        files::create_dir(&staging.files())?;
        Ok(staging)
    }

    pub fn commit(&self, staging: Staging, contents: Contents) -> Result<Entry> {
        let (draft, dir) = (
            staging.scratch().join("entry"),
            self.root.join("store").join(&staging.key),
        );
        record::write(&draft.join(RECORD), &contents)?;
        files::create_parent(&dir)?;
        if dir.exists() {
            files::rename(&dir, &staging.scratch().join("replaced"))?;
        }
        files::rename(&draft, &dir)?;
        Ok(Entry {
            key: staging.key,
            dir,
            contents,
        })
    }

    /// Notes that a toolkit or an entry was used just now, for `prune`.
    pub fn mark_used(&self, name: &str) {
        let _ = files::write_atomic(&self.root.join("used").join(name), b"");
    }

    pub fn last_used(&self, dir: &Path) -> SystemTime {
        let time = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
        time(&self.root.join("used").join(files::name_of(dir)))
            .or(time(dir))
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

/// Fails unless the disk that `dir` is on, or will be on, has `needed` bytes free.
pub fn check_space(dir: &Path, needed: u64) -> Result<()> {
    match dir
        .ancestors()
        .find(|dir| dir.exists())
        .and_then(|dir| fs4::available_space(dir).ok())
    {
        Some(free) if free < needed => {
            let (needed, free) = (text::size(needed), text::size(free));
            let message = format!(
                "this install needs about {needed}, and {} has {free} free",
                dir.display()
            );
            Err(Error::machine(message).hint(DISK_FULL_HINT))
        }
        _ => Ok(()),
    }
}

impl Staging {
    /// Where the package's files go.
    pub fn files(&self) -> PathBuf {
        self.scratch().join("entry").join(FILES)
    }

    /// For downloads and other things that do not stay.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

impl Entry {
    fn read(dir: &Path) -> Result<Option<Self>> {
        let contents = record::read::<Contents>(&dir.join(RECORD))?
            .filter(|contents| contents.listing.is_safe());
        Ok(contents.map(|contents| Self {
            key: files::name_of(dir),
            dir: dir.to_owned(),
            contents,
        }))
    }

    pub fn path_of(&self, file: &str) -> PathBuf {
        files::join(&self.dir.join(FILES), file)
    }

    pub fn lies_in(&self, store: &Store) -> bool {
        self.dir.starts_with(&store.root)
    }

    fn is_intact(&self) -> bool {
        self.contents
            .listing
            .files
            .iter()
            .all(|(file, facts)| facts.matches(&self.path_of(file)))
    }
}
