//! Prunes a repository's Actions cache. Other actions' entries are never touched.

use tracing::debug;

use super::prune::{Limits, Mode};
use crate::base::error::Result;
use crate::cache::rest::{CacheEntry, RepositoryCache};

/// An entry is deleted if any of the rules applies to it, or if no job would restore it.
pub struct Rules {
    pub limits: Limits,
    /// Delete the entries in a format that this release cannot read.
    pub unreadable: bool,
}

/// Returns the entries that were deleted, or in a dry run would be.
pub fn prune(repository: &RepositoryCache, rules: &Rules, mode: Mode) -> Result<Vec<CacheEntry>> {
    let unwanted = choose(repository.entries()?, rules);
    if mode == Mode::Remove {
        for entry in &unwanted {
            debug!("deleting {}", entry.key);
            repository.delete(entry)?;
        }
    }
    Ok(unwanted)
}

/// `entries` must have the most recently used first, since those get the allowed size.
fn choose(entries: Vec<CacheEntry>, rules: &Rules) -> Vec<CacheEntry> {
    let mut unwanted = Vec::new();
    let mut total_size = 0u64;
    for entry in entries {
        if entry.is_superseded {
            debug!("{} is superseded", entry.key);
            unwanted.push(entry);
            continue;
        }
        let age = entry.last_used.elapsed().unwrap_or_default();
        if rules.limits.max_age.is_some_and(|max| age >= max) {
            debug!("{} is too old", entry.key);
            unwanted.push(entry);
            continue;
        }
        if rules.unreadable && !entry.is_readable {
            debug!("{} is in another format", entry.key);
            unwanted.push(entry);
            continue;
        }
        total_size = total_size.saturating_add(entry.size);
        if rules.limits.max_size.is_some_and(|max| total_size > max) {
            debug!("{} is over the size limit", entry.key);
            unwanted.push(entry);
        }
    }
    unwanted
}
