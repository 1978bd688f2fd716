//! Keeps `prune` and `uninstall` away from a toolkit that is in use.
//!
//! A command holds a lock for as long as it runs. A job has no process between its steps, so it
//! leaves a marker, which its post step removes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Access, Lock, Store};
use crate::base::error::Result;
use crate::base::files;

/// No job runs longer, so an older marker is from a runner that died.
const LONGEST_JOB: Duration = Duration::from_secs(5 * 24 * 3600);
const LOCK: &str = "running";

pub struct Lease {
    #[cfg_attr(not(unix), expect(dead_code))]
    lock: Lock,
    dir: PathBuf,
}

impl Lease {
    /// The caller has entered the store.
    pub fn take(store: &Store, toolkit: &str) -> Result<Self> {
        let dir = Self::dir(store, toolkit);
        Ok(Self {
            lock: Lock::wait(&dir.join(LOCK), Access::Shared, || ())?,
            dir,
        })
    }

    /// Makes the lease outlive this process, until the returned file is removed.
    pub fn extend_to_job(&self) -> Result<PathBuf> {
        let marker = self.dir.join(format!("job-{}", files::unique()));
        files::write_atomic(&marker, b"").map(|()| marker)
    }

    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        self.lock.keep_across_exec();
    }

    pub(super) fn dir(store: &Store, toolkit: &str) -> PathBuf {
        store.root.join("leases").join(toolkit)
    }

    pub(super) fn is_held(store: &Store, toolkit: &str) -> Result<bool> {
        let dir = Self::dir(store, toolkit);
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_live = |path: &PathBuf| {
            files::name_of(path) != LOCK && age(path).is_none_or(|age| age < LONGEST_JOB)
        };
        Ok(files::children(&dir).iter().any(is_live)
            || Lock::attempt(&dir.join(LOCK), Access::Exclusive)?.is_none())
    }
}
