//! Saves what the cache lacked, within a budget, once the job's own steps are done.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::service::Service;
use super::{key, pack, upload};
use crate::base::error::{ErrorKind, Result};
use crate::base::{files, text};
use crate::model::Package;
use crate::request::{CacheMode, Context};
use crate::store::{Access, Entry, Provenance};

/// What `auto` lets one job's packages take of the repository's 10 GB.
const BUDGET: u64 = 1_500_000_000;

/// All that saving needs, since the post step may not see the inputs again.
#[derive(Clone, Serialize, Deserialize)]
pub struct PendingSave {
    pub root: PathBuf,
    is_budgeted: bool,
    /// What came from the cache counts too, or every run would add another budget's worth.
    pub(super) restored: u64,
    pub(super) candidates: Vec<Candidate>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Candidate {
    name: String,
    pub key: String,
    is_installer: bool,
    /// The cache key of an entry that proved corrupt or gone.
    pub spoiled: Option<String>,
}

impl PendingSave {
    pub(super) fn new(context: &Context) -> Self {
        let is_budgeted = context.settings.cache == CacheMode::Budgeted;
        Self {
            root: context.store.root().to_owned(),
            is_budgeted,
            restored: 0,
            candidates: Vec::new(),
        }
    }
}

impl Candidate {
    pub fn new(package: &Package) -> Self {
        Self {
            name: package.name.clone(),
            key: package.key(),
            is_installer: package.is_installer(),
            spoiled: None,
        }
    }

    /// Time saved for each byte, in thousandths. An installer takes minutes. For an archive it is
    /// the decoding, which grows with how well it was compressed. Unlike a timing, this ranks
    /// the packages alike in every job of a matrix.
    fn worth(&self, entry: &Entry) -> u64 {
        if self.is_installer {
            u64::MAX
        } else {
            entry.contents.listing.size() * 1000 / downloaded(entry).max(1)
        }
    }
}

fn downloaded(entry: &Entry) -> u64 {
    entry
        .contents
        .downloads
        .iter()
        .flatten()
        .map(|observed| observed.size)
        .sum()
}

pub fn save(unsaved: &PendingSave, context: &Context) {
    if let Err(error) = save_all(unsaved, context) {
        context
            .reporter
            .info(&format!("Not saving to the Actions cache: {error}"));
    }
}

fn save_all(unsaved: &PendingSave, context: &Context) -> Result<()> {
    let Some(service) = Service::choose(context) else {
        return Ok(());
    };
    let _inside = context.store.lock_root(Access::Shared, context.reporter)?;
    let mut ready = Vec::new();
    for candidate in &unsaved.candidates {
        match context.store.find(&candidate.key, false)? {
            Some(entry) if entry.contents.provenance == Provenance::Origin => {
                ready.push((candidate, entry))
            }
            None if context.store.has(&candidate.key) => {
                context.reporter.info(&format!(
                    "Not saving {}: a later step changed its files",
                    candidate.name
                ));
            }
            _ => {}
        }
    }
    ready.sort_by_key(|(candidate, entry)| {
        (std::cmp::Reverse(candidate.worth(entry)), &candidate.key)
    });

    let mut budget = Budget::open(unsaved, context);
    let (mut too_large, mut taken) = (Vec::new(), Vec::new());
    for (candidate, entry) in ready {
        let name = &candidate.name;
        // No entry is much smaller than its archive, and no whole toolkit packs to under a third.
        let least = if candidate.is_installer {
            entry.contents.listing.size() / 3
        } else {
            downloaded(&entry) * 3 / 4
        };
        if !budget.admits(least) {
            too_large.push(name);
        } else if service
            .find(&candidate.key)?
            .is_some_and(|hit| Some(hit.key) != candidate.spoiled)
        {
            budget.spend(least);
            taken.push(name);
        } else {
            match save_one(candidate, &entry, &service, &mut budget, context) {
                Ok(Saved::Yes(size)) => context.reporter.info(&format!(
                    "Saved {name} to the Actions cache, {}",
                    text::size(size)
                )),
                Ok(Saved::TooLarge) => too_large.push(name),
                Ok(Saved::ByAnother) => taken.push(name),
                Err(error) if error.kind == ErrorKind::Integrity => context
                    .reporter
                    .info(&format!("Not saving {name}: {error}")),
                Err(error) => return Err(error),
            }
        }
    }
    for (names, why) in [
        (taken, "another job is saving the same"),
        (too_large, "over the budget, which `cache: true` lifts"),
    ] {
        if !names.is_empty() {
            context
                .reporter
                .info(&format!("Not saving {}: {why}", text::list(names)));
        }
    }
    Ok(())
}

enum Saved {
    Yes(u64),
    TooLarge,
    ByAnother,
}

fn save_one(
    candidate: &Candidate,
    entry: &Entry,
    service: &Service,
    budget: &mut Budget,
    context: &Context,
) -> Result<Saved> {
    let scratch = context.store.scratch(&files::unique())?;
    let packed = pack::pack(entry, scratch.path(), pack::FRAME)?;
    if !budget.admits(packed.size) {
        return Ok(Saved::TooLarge);
    }
    budget.spend(packed.size);
    // Only now, with the bytes ready: an abandoned reservation blocks its key for a day.
    let key = key::for_saving(&candidate.key, candidate.spoiled.as_deref(), context.vars);
    let Some(slot) = service.reserve(&key, packed.size)? else {
        return Ok(Saved::ByAnother);
    };
    upload::upload(service, &slot, &packed, context)?;
    service
        .finish(&key, &slot, packed.size)
        .map(|()| Saved::Yes(packed.size))
}

/// What the job has left. A file in its temporary folder carries it between uses of the action.
struct Budget {
    left: Option<u64>,
    tally: Option<PathBuf>,
}

impl Budget {
    fn open(unsaved: &PendingSave, context: &Context) -> Self {
        let tally = context
            .vars
            .path("RUNNER_TEMP")
            .map(|dir| dir.join("setup-cuda-cache-budget"));
        let earlier = tally
            .as_ref()
            .and_then(|file| std::fs::read_to_string(file).ok()?.parse().ok());
        let mut budget = Self {
            left: unsaved.is_budgeted.then(|| earlier.unwrap_or(BUDGET)),
            tally,
        };
        budget.spend(unsaved.restored);
        budget
    }

    fn admits(&self, size: u64) -> bool {
        self.left.is_none_or(|left| size <= left)
    }

    fn spend(&mut self, size: u64) {
        self.left = self.left.map(|left| left.saturating_sub(size));
        if let Some((left, file)) = self.left.zip(self.tally.as_ref()) {
            let _ = files::write_atomic(file, left.to_string().as_bytes());
        }
    }
}
