//! Keeps `prune` and `uninstall` away from a toolkit that is in use.
//!
//! A command holds a lock for as long as it runs. A job has no process between its steps, so it
//! leaves a marker, which its post step removes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::lock::{Access, Lock};
use super::root::{Store, modified};
use crate::base::error::Result;
use crate::base::files;

/// No job runs longer, so an older marker is from a runner that died.
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);
const LOCK: &str = "running";

pub struct Lease {
    #[cfg_attr(not(unix), expect(dead_code))]
    lock: Lock,
    dir: PathBuf,
}

impl Lease {
    /// The caller holds the root's lock.
    pub fn take(store: &Store, toolkit: &str) -> Result<Self> {
        let dir = store.lease_dir(toolkit);
        let lock = Lock::wait(&dir.join(LOCK), Access::Shared, || ())?;
        Ok(Self { lock, dir })
    }

    /// Makes the lease outlive this process, until the returned file is removed.
    pub fn extend_to_job(&self) -> Result<PathBuf> {
        let marker = self.dir.join(format!("job-{}", files::unique()));
        files::write_atomic(&marker, b"")?;
        Ok(marker)
    }

    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        self.lock.keep_across_exec();
    }

    /// Whether a job or a command is using the toolkit.
    pub(super) fn is_held(store: &Store, toolkit: &str) -> Result<bool> {
        let dir = store.lease_dir(toolkit);
        for file in files::children(&dir) {
            let is_marker = files::name_of(&file) != LOCK;
            if is_marker && !has_expired(&file) {
                return Ok(true);
            }
        }
        let lock = Lock::attempt(&dir.join(LOCK), Access::Exclusive)?;
        Ok(lock.is_none())
    }
}

/// A marker of unknown age has not expired.
fn has_expired(marker: &Path) -> bool {
    let Some(written) = modified(marker) else {
        return false;
    };
    written.elapsed().is_ok_and(|age| age >= LONGEST_JOB)
}
