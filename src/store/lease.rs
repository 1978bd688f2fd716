//! Keeps `prune`, `uninstall` and other jobs away from a toolkit that is in use.
//!
//! A command holds a lock for as long as it runs. A job has no process between its steps, so it
//! leaves a marker, which its post step removes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::job::Job;
use super::lock::{Access, Lock};
use super::record;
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
    job: Option<Job>,
}

/// The folder that holds one toolkit's lock and markers.
pub struct Leases {
    dir: PathBuf,
}

impl Leases {
    /// Those of a toolkit in the root. Whoever takes one holds the root's lock.
    pub fn in_root(store: &Store, toolkit: &Path) -> Self {
        Self::at(store.lease_dir(&files::name_of(toolkit)))
    }

    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// A lease that others may hold too.
    pub fn share(&self, job: Option<&Job>) -> Result<Lease> {
        let lock = Lock::wait(&self.dir.join(LOCK), Access::Shared, || ())?;
        Ok(Lease {
            lock,
            dir: self.dir.clone(),
            job: job.cloned(),
        })
    }

    /// A lease for `job` alone. `None` if another job or a command is using the toolkit.
    pub fn claim(&self, job: &Job) -> Result<Option<Lease>> {
        let Some(lock) = Lock::attempt(&self.dir.join(LOCK), Access::Exclusive)? else {
            return Ok(None);
        };
        for marker in self.markers() {
            if !job_of(&marker).is_some_and(|holder| job.follows(&holder)) {
                return Ok(None);
            }
            // That job was killed before its post step.
            files::remove(&marker)?;
        }
        Ok(Some(Lease {
            lock,
            dir: self.dir.clone(),
            job: Some(job.clone()),
        }))
    }

    pub fn are_held_by(&self, job: &Job) -> bool {
        self.markers()
            .iter()
            .filter_map(|marker| job_of(marker))
            .any(|holder| job.is(&holder))
    }

    /// Whether any job or command is using the toolkit.
    pub fn are_held(&self) -> Result<bool> {
        if !self.markers().is_empty() {
            return Ok(true);
        }
        // Taking the lock would create its file, which fails on a full disk.
        let lock = self.dir.join(LOCK);
        Ok(lock.exists() && Lock::attempt(&lock, Access::Exclusive)?.is_none())
    }

    /// Those that have not expired.
    fn markers(&self) -> Vec<PathBuf> {
        let mut markers = files::children(&self.dir);
        markers.retain(|file| files::name_of(file) != LOCK && !has_expired(file));
        markers
    }
}

impl Lease {
    /// Makes the lease outlive this process, until the returned file is removed.
    pub fn extend_to_job(&self) -> Result<PathBuf> {
        let marker = self.dir.join(format!("job-{}", files::unique()));
        record::write(&marker, &self.job)?;
        Ok(marker)
    }

    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        self.lock.keep_across_exec();
    }
}

/// `None` if the marker does not say, as those of earlier releases do not.
fn job_of(marker: &Path) -> Option<Job> {
    record::read::<Option<Job>>(marker).ok()??
}

/// A marker of unknown age has not expired.
fn has_expired(marker: &Path) -> bool {
    let Some(written) = modified(marker) else {
        return false;
    };
    written.elapsed().is_ok_and(|age| age >= LONGEST_JOB)
}
