//! Which packages may be saved, and what each is worth.
//!
//! Only files that are still as their origin published them are saved.

use tracing::debug;

use super::pending::SaveCandidate;
use crate::base::error::Result;
use crate::request::Context;
use crate::store::{Entry, Provenance, Trust};

/// A candidate whose store entry is fit to be saved.
pub struct Savable<'a> {
    pub candidate: &'a SaveCandidate,
    pub entry: Entry,
}

pub fn find_savable<'a>(
    candidates: &'a [SaveCandidate],
    context: &Context,
) -> Result<Vec<Savable<'a>>> {
    let mut savable = Vec::new();
    for candidate in candidates {
        let name = candidate.name.as_str();
        let Some(entry) = context.store.find(&candidate.key, Trust::NotCache)? else {
            if context.store.has(&candidate.key) {
                let message = format!("Not saving {name}: a later step changed its files");
                context.reporter.info(&message);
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

impl Savable<'_> {
    /// Ranks packages by the time that a restore saves for each cached byte.
    ///
    /// An installer takes minutes, and a link-only package is tiny, so those come first. An
    /// archive's cost is its decoding, which grows with its compression ratio, here in thousandths.
    /// Unlike a timing, this gives the same order in every job of a matrix.
    pub fn priority(&self) -> u64 {
        if self.candidate.is_installer || self.candidate.is_link_only {
            return u64::MAX;
        }
        self.unpacked_size() * 1000 / self.downloaded_size().max(1)
    }

    /// A lower bound on the size of the cache entry.
    pub fn least_packed_size(&self) -> u64 {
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

    pub fn unpacked_size(&self) -> u64 {
        self.entry.contents.listing.size()
    }

    fn downloaded_size(&self) -> u64 {
        let downloads = self.entry.contents.downloads.iter().flatten();
        downloads.map(|observed| observed.size).sum()
    }
}
