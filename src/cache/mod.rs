//! The Actions cache, with one entry for each large store package, and bundles of small ones.
//!
//! Nothing in here fails a job: a fault costs one line in the log, and the package is downloaded
//! from its origin.

mod answer;
mod budget;
pub mod bundle;
pub mod compiled;
mod decoder;
pub mod format;
mod key;
mod pack;
mod pending;
pub mod rest;
pub mod restore;
mod savable;
mod save;
mod service;
mod speed;
mod upload;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use tracing::debug;

use self::bundle::{BundleName, Directory};
pub use self::pending::PendingSave;
use self::pending::SaveCandidate;
use self::restore::{EntryLocation, Restored};
pub use self::save::save;
use self::service::{Hit, Purpose, Service, is_spoiled};
use self::speed::Speed;
use crate::base::budget::locked;
use crate::base::error::{Error, Result};
use crate::fetch::Progress;
use crate::model::{Package, Plan};
use crate::request::{CacheMode, Context, RunnerPermissions};
use crate::select::key_of;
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
    speed: Speed,
    bundle_name: BundleName,
    /// Fetched at the first miss.
    directory: OnceLock<Result<Directory>>,
    /// The bundles that were looked up, by key.
    bundles: Mutex<BTreeMap<String, Option<Hit>>>,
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
    pub fn connect(plan: &Plan, context: &'a Context<'a>) -> Option<Self> {
        if context.settings.cache == CacheMode::Off {
            if context.settings.cache_is_auto {
                debug!(
                    "not using the Actions cache: `cache: auto` uses it only on GitHub-hosted \
                     runners, for the events that are known to be safe, and never for a tag"
                );
            } else {
                debug!("not using the Actions cache: `cache` turns it off");
            }
            return None;
        }
        let service = Service::choose(Purpose::Restoring, context)?;
        let bundle_name = BundleName::of(plan, context.vars);
        Some(Self {
            service,
            context,
            permissions: RunnerPermissions::of(context.vars),
            has_given_up: AtomicBool::new(false),
            has_reported_fault: AtomicBool::new(false),
            pending: Mutex::new(PendingSave::new(bundle_name.clone(), context)),
            speed: Speed::new(context.settings),
            bundle_name,
            directory: OnceLock::new(),
            bundles: Mutex::default(),
        })
    }

    /// Fills `staging` from the cache, or notes that the package is to be saved.
    pub fn restore(
        &self,
        package: &Package,
        staging: &Staging,
        progress: &Progress,
    ) -> Option<Contents> {
        let mut candidate = SaveCandidate::new(package);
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
        // An install may try a package more than once.
        let candidates = &mut locked(&self.pending).candidates;
        if candidates.iter().all(|other| other.key != candidate.key) {
            candidates.push(candidate);
        }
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
        let _restoring = self.speed.clock.run();
        let progress = |bytes| self.speed.check(bytes).and_then(|()| progress(bytes));
        self.speed.check(0).map_err(Fault::Service)?;
        let Some(location) = self.find(&key_of(package), &progress)? else {
            return Ok(None);
        };
        match restore::restore(&self.service, &location, package, staging, &progress) {
            Ok(restored) => Ok(Some(restored)),
            Err(error) if is_spoiled(&error) => {
                let key = location.hit.key;
                Err(Fault::SpoiledEntry { key, error })
            }
            Err(error) => Err(Fault::Service(error)),
        }
    }

    /// A package's own entry, or else its place in a bundle.
    fn find(&self, store_key: &str, progress: &Progress) -> Result<Option<EntryLocation>, Fault> {
        if let Some(hit) = self.service.find(store_key).map_err(Fault::Service)? {
            return Ok(Some(EntryLocation {
                hit,
                start: 0,
                end: None,
            }));
        }
        let directory = self
            .directory
            .get_or_init(|| Directory::fetch(&self.bundle_name, &self.service, progress));
        let directory = directory
            .as_ref()
            .map_err(|error| Fault::Service(error.clone()))?;
        let Some(member) = directory.members.get(store_key) else {
            return Ok(None);
        };
        debug!("{store_key} is in the bundle {}", member.bundle);
        let Some(hit) = self.find_bundle(&member.bundle).map_err(Fault::Service)? else {
            return Err(Fault::SpoiledEntry {
                key: member.bundle.clone(),
                error: Error::unavailable("its bundle has expired"),
            });
        };
        Ok(Some(EntryLocation {
            hit,
            start: member.start,
            end: Some(member.start.saturating_add(member.size)),
        }))
    }

    fn find_bundle(&self, key: &str) -> Result<Option<Hit>> {
        let mut bundles = locked(&self.bundles);
        if !bundles.contains_key(key) {
            self.speed.check(0)?;
            bundles.insert(key.to_owned(), self.service.find_exactly(key)?);
        }
        Ok(bundles.get(key).cloned().flatten())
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
