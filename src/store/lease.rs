//! Keeps `prune`, `uninstall` and other jobs away from a toolkit that is in use.
//!
//! A command holds a lock for as long as it runs. A job has no process between its steps, so it
//! leaves a marker, which its post step removes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::job::Job;
use super::lock::{Access, Lock};
use super::record;
use super::root::modified;
use crate::base::error::Result;
use crate::base::files;

/// No job runs longer, so an older marker is from a runner that died.
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);
const LOCK: &str = "running";

pub struct Lease {
    #[cfg_attr(not(unix), expect(dead_code))]
    lock: Lock,
    /// The file that keeps it for a job, after this process has ended.
    pub marker: Option<PathBuf>,
}

/// The folder that holds one toolkit's lock and markers.
pub struct Leases {
    dir: PathBuf,
}

impl Leases {
    /// Whoever takes a lease in a root holds the root's lock.
    pub fn at(dir: PathBuf) -> Self {
        Self { dir }
    }

    /// A lease that others may hold too.
    pub fn share(&self) -> Result<Lease> {
        let lock = Lock::wait(&self.dir.join(LOCK), Access::Shared, &|| ())?;
        Ok(Lease { lock, marker: None })
    }

    /// A lease for `job` alone. `None` if another job or a command is using the toolkit.
    pub fn claim(&self, job: &Job) -> Result<Option<Lease>> {
        let lock = Lock::attempt(&self.dir.join(LOCK), Access::Exclusive)?;
        if self.are_held_by_another(Some(job)) {
            return Ok(None);
        }
        Ok(lock.map(|lock| Lease { lock, marker: None }))
    }

    /// Makes `lease` outlive this process, until its marker is removed.
    pub fn extend(&self, lease: &mut Lease, job: &Job) -> Result<()> {
        for marker in self.markers() {
            if job_of(&marker).is_some_and(|holder| job.follows(&holder)) {
                // That job was killed before its post step.
                files::remove(&marker)?;
            }
        }
        let marker = self.dir.join(format!("job-{}", files::unique()));
        record::write(&marker, job)?;
        lease.marker = Some(marker);
        Ok(())
    }

    pub fn are_held_by(&self, job: &Job) -> bool {
        let mut holders = self.markers().into_iter().filter_map(|file| job_of(&file));
        holders.any(|holder| job.is(&holder))
    }

    /// Whether a job other than `job` may still be running with the toolkit.
    pub fn are_held_by_another(&self, job: Option<&Job>) -> bool {
        self.markers().iter().any(|file| match (job, job_of(file)) {
            (Some(job), Some(holder)) => !job.is(&holder) && !job.follows(&holder),
            _ => true,
        })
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
        markers.retain(|file| is_marker(file) && !has_expired(file));
        markers
    }
}

impl Lease {
    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        self.lock.keep_across_exec();
    }
}

/// A kill may leave the draft of one, whose name has an extension.
fn is_marker(file: &Path) -> bool {
    files::name_of(file).starts_with("job-") && file.extension().is_none()
}

/// `None` if the marker cannot be read. It then holds for an unknown job.
fn job_of(marker: &Path) -> Option<Job> {
    record::read(marker).ok()?
}

/// A marker of unknown age has not expired.
fn has_expired(marker: &Path) -> bool {
    let Some(written) = modified(marker) else {
        return false;
    };
    written.elapsed().is_ok_and(|age| age >= LONGEST_JOB)
}
