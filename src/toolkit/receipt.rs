//! What a toolkit holds. It is written last, and all its paths are relative.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::{files, paths};
use crate::model::{Listing, Observed, Plan};
use crate::store::{Store, record};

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

impl Receipt {
    fn path(dir: &Path) -> PathBuf {
        files::join(dir, ".setup-cuda/receipt.json")
    }

    pub fn read(dir: &Path) -> Result<Option<Self>> {
        let is_sound = |receipt: &Self| {
            receipt.listing.is_safe() && receipt.plan.packages.iter().all(|p| p.validate().is_ok())
        };
        Ok(record::read(&Self::path(dir))?.filter(is_sound))
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        record::write(&Self::path(dir), self)
    }

    /// The toolkits in a root, the most recently used first.
    pub fn all(store: &Store) -> Vec<(PathBuf, Self)> {
        let mut dirs = files::children(&store.toolkits());
        dirs.sort_by_cached_key(|dir| std::cmp::Reverse(store.last_used(dir)));
        dirs.into_iter()
            .filter_map(|dir| Self::read(&dir).ok()?.map(|receipt| (dir, receipt)))
            .collect()
    }

    /// The paths that are missing or changed. `in_full` reads even the files whose time is right.
    pub fn damage<'a>(&'a self, dir: &'a Path, in_full: bool) -> impl Iterator<Item = &'a String> {
        let files = self
            .listing
            .files
            .iter()
            .filter(move |(path, facts)| match in_full {
                true => !facts.matches_content(&files::join(dir, path)),
                false => !facts.matches(&files::join(dir, path)),
            });
        let links = self
            .listing
            .links
            .iter()
            .filter(|(link, target)| !link_matches(dir, link, target));
        files
            .map(|(path, _)| path)
            .chain(links.map(|(link, _)| link))
    }
}

pub fn link_matches(dir: &Path, link: &str, target: &str) -> bool {
    std::fs::read_link(files::join(dir, link))
        .is_ok_and(|found| found == Path::new(&paths::relative(link, target)))
}
