//! Saves what the cache lacked, within a budget, once the job's own steps are done.
//!
//! Only files that are still as their origin published them are saved.

use std::cmp::Reverse;

use tracing::debug;

use super::budget::Budget;
use super::pending::{Candidate, PendingSave};
use super::service::Service;
use super::{key, pack, upload};
use crate::base::error::{ErrorKind, Result};
use crate::base::{files, text};
use crate::request::Context;
use crate::store::{Access, Entry, Provenance, Trust};

/// A candidate whose store entry is fit to be saved.
struct Savable<'a> {
    candidate: &'a Candidate,
    entry: Entry,
}

enum Outcome {
    Saved { size: u64 },
    OverBudget,
    SavedByAnotherJob,
}

pub fn save(pending: &PendingSave, context: &Context) {
    if let Err(error) = save_all(pending, context) {
        let message = format!("Not saving to the Actions cache: {error}");
        context.reporter.info(&message);
    }
}

fn save_all(pending: &PendingSave, context: &Context) -> Result<()> {
    let Some(service) = Service::choose(context) else {
        return Ok(());
    };
    let reporter = context.reporter;
    let _root_lock = context.store.lock_root(Access::Shared, reporter)?;
    let mut packages = find_savable(&pending.candidates, context)?;
    packages.sort_by_key(|package| (Reverse(package.priority()), &package.candidate.key));

    let mut budget = Budget::open(pending, context.vars);
    let mut over_budget = Vec::new();
    let mut saved_by_others = Vec::new();
    for package in &packages {
        let name = package.candidate.name.as_str();
        match save_one(package, &service, &mut budget, context) {
            Ok(Outcome::Saved { size }) => {
                let size = text::size(size);
                reporter.info(&format!("Saved {name} to the Actions cache, {size}"));
            }
            Ok(Outcome::OverBudget) => over_budget.push(name),
            Ok(Outcome::SavedByAnotherJob) => saved_by_others.push(name),
            // Only this package's files are at fault, so the others can still be saved.
            Err(error) if error.kind == ErrorKind::Integrity => {
                reporter.info(&format!("Not saving {name}: {error}"));
            }
            Err(error) => return Err(error),
        }
    }
    report_skipped(&saved_by_others, "another job is saving the same", context);
    report_skipped(
        &over_budget,
        "over the budget, which `cache: true` lifts",
        context,
    );
    Ok(())
}

fn find_savable<'a>(candidates: &'a [Candidate], context: &Context) -> Result<Vec<Savable<'a>>> {
    let mut savable = Vec::new();
    for candidate in candidates {
        let name = candidate.name.as_str();
        let Some(entry) = context.store.find(&candidate.key, Trust::NotCache)? else {
            if context.store.has(&candidate.key) {
                report_skipped(&[name], "a later step changed its files", context);
            }
            continue;
        };
        if entry.contents.provenance == Provenance::Origin {
            savable.push(Savable { candidate, entry });
        } else {
            debug!("not saving {name}: it may hold files from an earlier install");
        }
    }
    Ok(savable)
}

fn report_skipped(names: &[&str], reason: &str, context: &Context) {
    if !names.is_empty() {
        let message = format!("Not saving {}: {reason}", text::list(names));
        context.reporter.info(&message);
    }
}

fn save_one(
    package: &Savable,
    service: &Service,
    budget: &mut Budget,
    context: &Context,
) -> Result<Outcome> {
    let candidate = package.candidate;
    let spoiled = candidate.spoiled.as_deref();

    // Packing is slow, so first rule out what can be ruled out without it.
    let least_size = package.least_packed_size();
    if !budget.has_room_for(least_size) {
        return Ok(Outcome::OverBudget);
    }
    if let Some(hit) = service.find(&candidate.key)?
        && spoiled != Some(&hit.key)
    {
        budget.spend(least_size);
        return Ok(Outcome::SavedByAnotherJob);
    }

    let scratch = context.store.scratch(&files::unique())?;
    let packed = pack::pack(&package.entry, scratch.path(), pack::FRAME_SIZE)?;
    if !budget.has_room_for(packed.size) {
        return Ok(Outcome::OverBudget);
    }
    budget.spend(packed.size);

    // Reserve only once the bytes are ready: an abandoned reservation blocks its key for a day.
    let key = key::for_saving(&candidate.key, spoiled, context.vars);
    let Some(slot) = service.reserve(&key, packed.size)? else {
        return Ok(Outcome::SavedByAnotherJob);
    };
    upload::upload(service, &slot, &packed, context)?;
    service.finish(&key, &slot, packed.size)?;
    Ok(Outcome::Saved { size: packed.size })
}

impl Savable<'_> {
    /// Ranks packages by the time that a restore saves for each cached byte.
    ///
    /// An installer takes minutes, and a link-only package is tiny, so those come first. An
    /// archive's cost is its decoding, which grows with its compression ratio, here in thousandths.
    /// Unlike a timing, this gives the same order in every job of a matrix.
    fn priority(&self) -> u64 {
        if self.candidate.is_installer || self.candidate.is_link_only {
            return u64::MAX;
        }
        self.unpacked_size() * 1000 / self.downloaded_size().max(1)
    }

    /// A lower bound on the size of the cache entry.
    fn least_packed_size(&self) -> u64 {
        if self.candidate.is_link_only {
            // Headers compress very well.
            self.unpacked_size() / 20
        } else if self.candidate.is_installer {
            // No whole toolkit packs to under a third of its size.
            self.unpacked_size() / 3
        } else {
            // No entry is much smaller than its archive.
            self.downloaded_size() * 3 / 4
        }
    }

    fn unpacked_size(&self) -> u64 {
        self.entry.contents.listing.size()
    }

    fn downloaded_size(&self) -> u64 {
        let downloads = self.entry.contents.downloads.iter().flatten();
        downloads.map(|observed| observed.size).sum()
    }
}
