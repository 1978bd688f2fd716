//! The Actions cache, with one entry for each store package.
//!
//! Nothing in here fails a job: a fault costs one line in the log, and the package is downloaded
//! from its origin.

mod answer;
mod budget;
pub mod format;
mod key;
mod pack;
mod pending;
mod permissions;
pub mod rest;
pub mod restore;
mod save;
mod service;
mod upload;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tracing::debug;

use self::pending::Candidate;
pub use self::pending::PendingSave;
pub use self::permissions::RunnerPermissions;
use self::restore::Restored;
pub use self::save::save;
use self::service::Service;
use crate::base::budget::locked;
use crate::base::error::{Error, ErrorKind};
use crate::fetch::Progress;
use crate::model::Package;
use crate::request::{CacheMode, Context};
use crate::store::{Contents, Staging};

/// The cache as one install uses it: it restores packages, and notes those that are to be saved.
pub struct Cache<'a> {
    service: Service<'a>,
    context: &'a Context<'a>,
    permissions: RunnerPermissions,
    /// Set once the service has failed, so that the other packages do not each wait for it.
    has_given_up: AtomicBool,
    has_reported_fault: AtomicBool,
    pending: Mutex<PendingSave>,
}

/// Why a package could not be restored.
enum Fault {
    /// The entry with this key is corrupt or gone. Other entries may be fine.
    SpoiledEntry { key: String, error: Error },
    /// Any other failure, which would probably repeat for the next package.
    Service(Error),
}

impl<'a> Cache<'a> {
    /// `None` if the cache is off, or there is none. It makes no request.
    pub fn connect(context: &'a Context<'a>) -> Option<Self> {
        if context.settings.cache == CacheMode::Off {
            if context.settings.cache_is_auto {
                debug!(
                    "not using the Actions cache: `cache: auto` uses it only on GitHub-hosted \
                     runners, and never for a release or a tag"
                );
            } else {
                debug!("not using the Actions cache: `cache` turns it off");
            }
            return None;
        }
        Some(Self {
            service: Service::choose(context)?,
            context,
            permissions: RunnerPermissions::of(context.vars),
            has_given_up: AtomicBool::new(false),
            has_reported_fault: AtomicBool::new(false),
            pending: Mutex::new(PendingSave::new(context)),
        })
    }

    /// Fills `staging` from the cache, or notes that the package is to be saved.
    pub fn restore(
        &self,
        package: &Package,
        staging: &Staging,
        progress: &Progress,
    ) -> Option<Contents> {
        let mut candidate = Candidate::new(package);
        match self.try_restore(package, staging, progress) {
            Ok(Some(restored)) => {
                locked(&self.pending).restored += restored.size;
                return Some(restored.contents);
            }
            Ok(None) => {}
            // The restore was stopped by another package's failure, which the install reports.
            Err(_) if install_has_failed(progress) => {}
            Err(Fault::SpoiledEntry { key, error }) => {
                candidate.spoiled = Some(key);
                self.report_fault(package, &error);
            }
            Err(Fault::Service(error)) => {
                self.has_given_up.store(true, Relaxed);
                self.report_fault(package, &error);
            }
        }
        locked(&self.pending).candidates.push(candidate);
        None
    }

    /// What there is to save, if saving is allowed.
    pub fn into_pending_save(self) -> Option<PendingSave> {
        if self.context.settings.cache == CacheMode::RestoreOnly {
            debug!("not saving to the Actions cache: `cache` is restore-only");
            return None;
        }
        if !self.permissions.may_write {
            debug!("not saving to the Actions cache: ACTIONS_CACHE_MODE forbids writing");
            return None;
        }
        let pending = locked(&self.pending).clone();
        // With nothing to save, the restored bytes must still be charged to the job's budget.
        if pending.candidates.is_empty() && pending.restored == 0 {
            return None;
        }
        Some(pending)
    }

    /// `None` if the cache lacks the package, or is not asked.
    fn try_restore(
        &self,
        package: &Package,
        staging: &Staging,
        progress: &Progress,
    ) -> Result<Option<Restored>, Fault> {
        let name = &package.name;
        if !self.permissions.may_read {
            debug!("not asking the Actions cache for {name}: ACTIONS_CACHE_MODE forbids reading");
            return Ok(None);
        }
        if self.has_given_up.load(Relaxed) {
            debug!("not asking the Actions cache for {name}: it failed for another package");
            return Ok(None);
        }
        let Some(hit) = self.service.find(&package.key()).map_err(Fault::Service)? else {
            return Ok(None);
        };
        match restore::restore(&self.service, &hit, package, staging, progress) {
            Ok(restored) => Ok(Some(restored)),
            Err(error) if error.kind == ErrorKind::Integrity || error.is_not_found() => {
                let key = hit.key;
                Err(Fault::SpoiledEntry { key, error })
            }
            Err(error) => Err(Fault::Service(error)),
        }
    }

    /// Only the first fault goes to the job's log. Later ones go to the debug log.
    fn report_fault(&self, package: &Package, error: &Error) {
        let name = &package.name;
        let is_first = !self.has_reported_fault.swap(true, Relaxed);
        if is_first {
            let message = format!("Not restoring {name} from the Actions cache: {error}");
            self.context.reporter.info(&message);
        } else {
            debug!("cannot restore {name} from the Actions cache either: {error}");
        }
    }
}

/// The progress callback returns an error once any package of the install has failed.
fn install_has_failed(progress: &Progress) -> bool {
    progress(0).is_err()
}
