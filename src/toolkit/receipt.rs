//! What a toolkit holds. It is written last, and all its paths are relative.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::{files, paths};
use crate::model::{Listing, Observed, Plan};
use crate::store::{Store, record};

/// It adds `link-only`. A receipt without that keeps the first format, which earlier releases read.
const FORMAT: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Receipt {
    /// The toolkit's name, which hashes all that shapes it.
    pub name: String,
    pub plan: Plan,
    /// For each package, what its downloads turned out to be.
    pub downloads: Vec<Vec<Option<Observed>>>,
    pub from_cache: bool,
    pub listing: Listing,
}

#[derive(Clone, Copy)]
pub enum Check {
    /// Reads a file only if its size or time has changed.
    Quick,
    /// Reads every file.
    Full,
}

impl Receipt {
    pub(super) fn path(dir: &Path) -> PathBuf {
        files::join(dir, ".setup-cuda/receipt.json")
    }

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        Ok(record::read_up_to(FORMAT, &Self::path(dir))?.filter(Self::is_valid))
    }

    fn is_valid(&self) -> bool {
        self.listing.is_safe()
            && self
                .plan
                .packages
                .iter()
                .all(|package| package.validate().is_ok())
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        if self.plan.has_link_only() {
            return record::write_as(FORMAT, &Self::path(dir), self);
        }
        record::write(&Self::path(dir), self)
    }

    /// The toolkits in a root, the most recently used first.
    pub fn all(store: &Store) -> Vec<(PathBuf, Self)> {
        let mut dirs = files::children(&store.toolkits());
        dirs.sort_by_cached_key(|dir| Reverse(store.last_used(dir)));
        let mut found = Vec::new();
        for dir in dirs {
            if let Ok(Some(receipt)) = Self::read(&dir) {
                found.push((dir, receipt));
            }
        }
        found
    }

    /// The paths that are missing or changed in `dir`.
    pub fn damaged_paths(&self, dir: &Path, check: Check) -> Vec<&str> {
        let mut damaged = Vec::new();
        for (path, info) in &self.listing.files {
            let file = files::join(dir, path);
            let is_intact = match check {
                Check::Quick => info.matches(&file),
                Check::Full => info.matches_content(&file),
            };
            if !is_intact {
                damaged.push(path.as_str());
            }
        }
        for (link, target) in &self.listing.links {
            if !link_matches(dir, link, target) {
                damaged.push(link);
            }
        }
        damaged
    }
}

pub fn link_matches(dir: &Path, link: &str, target: &str) -> bool {
    let expected = PathBuf::from(paths::relative(link, target));
    std::fs::read_link(files::join(dir, link)).is_ok_and(|found| found == expected)
}
