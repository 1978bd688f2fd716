//! The Actions cache, with one entry for each store package.
//!
//! Nothing in here fails a job: a fault costs one line in the log, and the origin takes over.

pub mod format;
mod key;
mod pack;
pub mod rest;
pub mod restore;
mod save;
mod service;
mod upload;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use self::save::Candidate;
pub use self::save::{PendingSave, save};
use self::service::Service;
use crate::base::budget::locked;
use crate::base::error::{Error, ErrorKind};
use crate::base::vars::Vars;
use crate::fetch::Progress;
use crate::model::Package;
use crate::request::{CacheMode, Context};
use crate::store::{Contents, Staging};

pub struct Cache<'a> {
    service: Service<'a>,
    context: &'a Context<'a>,
    /// Set once the service is in trouble, so that the other packages do not each wait for it.
    given_up: AtomicBool,
    complained: AtomicBool,
    unsaved: Mutex<PendingSave>,
}

/// Whether the runner lets this job read, and write.
pub fn runner_allows(vars: &Vars) -> (bool, bool) {
    match vars
        .get("ACTIONS_CACHE_MODE")
        .map(|mode| mode.trim().to_lowercase())
        .as_deref()
    {
        Some("none") => (false, false),
        Some("read") => (true, false),
        Some("write-only") => (false, true),
        _ => (true, true),
    }
}

impl<'a> Cache<'a> {
    /// `None` if the cache is off, or there is none. It makes no request.
    pub fn connect(context: &'a Context<'a>) -> Option<Self> {
        let service =
            Service::choose(context).filter(|_| context.settings.cache != CacheMode::Off)?;
        let unsaved = Mutex::new(PendingSave::new(context));
        Some(Self {
            service,
            context,
            given_up: AtomicBool::new(!runner_allows(context.vars).0),
            complained: false.into(),
            unsaved,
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
        let found = if self.given_up.load(Relaxed) {
            Ok(None)
        } else {
            self.service.find(&candidate.key)
        };
        let restored = found.and_then(|hit| {
            let Some(hit) = hit else { return Ok(None) };
            let restored = restore::restore(&self.service, &hit, package, staging, progress);
            let is_lost =
                |error: &Error| error.kind == ErrorKind::Integrity || error.is_not_found();
            candidate.spoiled = restored
                .as_ref()
                .err()
                .filter(|error| is_lost(error))
                .map(|_| hit.key);
            restored.map(Some)
        });
        match restored {
            Ok(Some((contents, size))) => {
                locked(&self.unsaved).restored += size;
                return Some(contents);
            }
            Ok(None) => {}
            // The install as a whole has failed, and says why.
            Err(_) if progress(0).is_err() => {}
            Err(error) => {
                self.given_up.fetch_or(candidate.spoiled.is_none(), Relaxed);
                if !self.complained.swap(true, Relaxed) {
                    self.context.reporter.info(&format!(
                        "Not restoring {} from the Actions cache: {error}",
                        package.name
                    ));
                }
            }
        }
        locked(&self.unsaved).candidates.push(candidate);
        None
    }

    /// What there is to save, if saving is allowed.
    pub fn unsaved(self) -> Option<PendingSave> {
        let may_save = self.context.settings.cache != CacheMode::RestoreOnly
            && runner_allows(self.context.vars).1;
        let unsaved = locked(&self.unsaved).clone();
        may_save
            .then_some(unsaved)
            .filter(|unsaved| !unsaved.candidates.is_empty() || unsaved.restored > 0)
    }
}
