//! Saves what the cache lacked, within a budget, once the job's own steps are done.
//!
//! Packages are packed one after another, the most valuable first, and sent side by side.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use tracing::debug;

use super::budget::{Budget, take_entries};
use super::bundle::{BundleWriter, Directory};
use super::pack::{self, Packed};
use super::pending::PendingSave;
use super::savable::{Savable, find_savable};
use super::service::{Purpose, Service};
use super::{key, upload};
use crate::base::budget::{self, locked, map_parallel};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files::ScratchDir;
use crate::base::{files, text};
use crate::fetch;
use crate::request::Context;
use crate::store::Access;

const LOOKUPS_AT_ONCE: usize = 10;
/// After so many failed calls, the service is taken to be down.
const MAX_FAILURES: usize = 3;

const SAVED_BY_ANOTHER_JOB: &str = "another job is saving the same";
const OVER_BUDGET: &str = "over the budget, which `cache: true` lifts";

struct Saver<'a> {
    service: Service<'a>,
    context: &'a Context<'a>,
    failures: AtomicUsize,
    /// The names of the packages that were not saved, by the reason.
    skipped: Mutex<BTreeMap<String, BTreeSet<String>>>,
}

pub fn save(pending: &PendingSave, context: &Context) {
    let Some(service) = Service::choose(Purpose::Saving, context) else {
        return;
    };
    let saver = Saver {
        service,
        context,
        failures: AtomicUsize::new(0),
        skipped: Mutex::default(),
    };
    let outcome = saver.save_all(pending);
    for (reason, names) in locked(&saver.skipped).iter() {
        let message = format!("Not saving {}: {reason}", text::list(names));
        context.reporter.info(&message);
    }
    if let Err(error) = outcome {
        let message = format!("Not saving to the Actions cache: {error}");
        context.reporter.info(&message);
    }
}

impl Saver<'_> {
    fn save_all(&self, pending: &PendingSave) -> Result<()> {
        let Context { store, vars, .. } = self.context;
        let _root_lock = store.lock_root(Access::Shared, self.context.reporter)?;
        let mut budget = Budget::of_bytes(pending, vars);
        let mut packages = find_savable(&pending.candidates, self.context)?;
        packages.sort_by_key(|package| (Reverse(package.priority()), &package.candidate.key));
        // This comes before any lookup, so that the jobs of a matrix agree.
        let to_bundle = keys_to_bundle(&packages, take_entries(packages.len(), vars));

        fetch::start_threads()?;
        let mut directory = Directory::default();
        if !to_bundle.is_empty() {
            match Directory::fetch(&pending.bundle, &self.service, &|_| Ok(())) {
                Ok(fetched) => directory = fetched,
                Err(error) => self.tolerate(error)?,
            }
        }
        let are_saved = map_parallel(&packages, LOOKUPS_AT_ONCE, |package| {
            self.is_saved_already(package, &directory)
        })?;

        let bundle_scratch = store.scratch(&files::unique())?;
        let mut bundle = BundleWriter::new(bundle_scratch.path())?;
        let mut bundled = Vec::new();
        thread::scope(|scope| {
            for (package, is_saved) in packages.iter().zip(are_saved) {
                let Some((packed, scratch)) = self.pack(package, is_saved, &mut budget)? else {
                    continue;
                };
                if to_bundle.contains(&package.candidate.key) {
                    bundle.add(&package.candidate.key, &packed)?;
                    bundled.push(package);
                } else {
                    budget::spawn(scope, move || {
                        self.send(&package.candidate.key, &[package], &packed);
                        drop(scratch);
                    })?;
                }
            }
            if !bundled.is_empty() {
                let packed = bundle.finish(directory);
                self.send(&pending.bundle.store_key(), &bundled, &packed);
            }
            Ok(())
        })
    }

    /// Whether another job has saved the package since this one looked.
    fn is_saved_already(&self, package: &Savable, directory: &Directory) -> Result<bool> {
        let candidate = package.candidate;
        let found = match self.service.find(&candidate.key) {
            Ok(Some(hit)) => Some(hit.key),
            Ok(None) => directory
                .members
                .get(&candidate.key)
                .map(|member| member.bundle.clone()),
            Err(error) => return self.tolerate(error).map(|()| false),
        };
        Ok(found.is_some() && found != candidate.spoiled)
    }

    /// Counts a failed call, and returns its error once there have been too many.
    fn tolerate(&self, error: Error) -> Result<()> {
        debug!("a call to the cache failed: {error}");
        if self.failures.fetch_add(1, Relaxed) + 1 >= MAX_FAILURES {
            return Err(error);
        }
        Ok(())
    }

    /// `None` if the package is not to be saved. The packed entry lives in the scratch folder.
    fn pack(
        &self,
        package: &Savable,
        is_saved: bool,
        budget: &mut Budget,
    ) -> Result<Option<(Packed, ScratchDir)>> {
        // Packing is slow, so first rule out what can be ruled out without it.
        let least_size = package.least_packed_size();
        if !budget.has_room_for(least_size) {
            self.skip(&[package], OVER_BUDGET);
            return Ok(None);
        }
        if is_saved {
            budget.spend(least_size);
            self.skip(&[package], SAVED_BY_ANOTHER_JOB);
            return Ok(None);
        }
        if self.failures.load(Relaxed) >= MAX_FAILURES {
            self.skip(&[package], "the cache service keeps failing");
            return Ok(None);
        }

        let scratch = self.context.store.scratch(&files::unique())?;
        let packed = match pack::pack(&package.entry, scratch.path(), pack::FRAME_SIZE) {
            Ok(packed) => packed,
            // Only this package's files are at fault, so the others can still be saved.
            Err(error) if error.kind == ErrorKind::Integrity => {
                self.skip(&[package], &error.to_string());
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        if !budget.has_room_for(packed.size) {
            self.skip(&[package], OVER_BUDGET);
            return Ok(None);
        }
        budget.spend(packed.size);
        Ok(Some((packed, scratch)))
    }

    /// Sends one entry, which holds the `packages`, and reports how that went.
    fn send(&self, store_key: &str, packages: &[&Savable], packed: &Packed) {
        match self.reserve_and_upload(store_key, packages, packed) {
            Ok(true) => {
                let names = text::list(packages.iter().map(|package| &package.candidate.name));
                let size = text::size(packed.size);
                let message = format!("Saved {names} to the Actions cache, {size}");
                self.context.reporter.info(&message);
            }
            Ok(false) => self.skip(packages, SAVED_BY_ANOTHER_JOB),
            Err(error) => {
                self.failures.fetch_add(1, Relaxed);
                self.skip(packages, &error.to_string());
            }
        }
    }

    /// Returns `false` if another job has the key. It reserves only once the bytes are ready, since
    /// an abandoned reservation blocks its key for a day.
    fn reserve_and_upload(
        &self,
        store_key: &str,
        packages: &[&Savable],
        packed: &Packed,
    ) -> Result<bool> {
        let spoiled = packages
            .iter()
            .find_map(|package| package.candidate.spoiled.as_deref());
        let key = key::for_saving(store_key, spoiled, self.context.vars);
        let Some(reservation) = self.service.reserve(&key, packed.size)? else {
            return Ok(false);
        };
        upload::upload(&self.service, &reservation, packed, self.context)?;
        self.service.finish(&key, &reservation, packed.size)?;
        Ok(true)
    }

    fn skip(&self, packages: &[&Savable], reason: &str) {
        let names = packages
            .iter()
            .map(|package| package.candidate.name.clone());
        let mut skipped = locked(&self.skipped);
        skipped.entry(reason.to_owned()).or_default().extend(names);
    }
}

/// The smallest packages, so that they and the others make no more than `entries`.
fn keys_to_bundle(packages: &[Savable], entries: usize) -> BTreeSet<String> {
    if packages.len() <= entries {
        return BTreeSet::new();
    }
    let mut ranked: Vec<_> = packages.iter().collect();
    ranked.sort_by_key(|package| {
        // A lookup finds a package's own entry first, so only another such can replace it.
        let candidate = package.candidate;
        let spoiled = candidate.spoiled.as_deref();
        let replaces_own = spoiled.is_some_and(|spoiled| key::belongs_to(spoiled, &candidate.key));
        Reverse((replaces_own, package.unpacked_size()))
    });
    let smallest = ranked.iter().skip(entries.saturating_sub(1));
    smallest
        .map(|package| package.candidate.key.clone())
        .collect()
}
