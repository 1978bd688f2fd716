//! Removes toolkits and store entries, beside running installs and builds.
//!
//! It waits for installs, passes over leased toolkits, and renames a folder away before deleting
//! it, so a kill leaves nothing half there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Access, Entry, Lease, Lock, Store};
use crate::base::error::Result;
use crate::base::files;
use crate::base::reporter::Reporter;

/// A toolkit, as far as pruning cares.
pub struct InstalledToolkit {
    pub dir: PathBuf,
    pub keys: Vec<String>,
}

pub struct Pruner<'a> {
    store: &'a Store,
    dry_run: bool,
    toolkits: Vec<InstalledToolkit>,
    /// Each entry's size.
    entries: BTreeMap<String, u64>,
    pub removed: Vec<String>,
    pub in_use: Vec<String>,
    pub freed: u64,
    _alone: Lock,
}

impl<'a> Pruner<'a> {
    /// `toolkits` is called once no install is running.
    pub fn new(
        store: &'a Store,
        dry_run: bool,
        reporter: &dyn Reporter,
        toolkits: impl FnOnce() -> Vec<InstalledToolkit>,
    ) -> Result<Self> {
        let alone = store.lock_root(Access::Exclusive, reporter)?;
        let ours_in = |dir: &str| {
            files::children(&store.root.join(dir))
                .into_iter()
                .filter(|path| Store::is_ours(path))
        };
        if !dry_run {
            ours_in("staging")
                .chain(ours_in("locks"))
                .try_for_each(|left_over| files::remove(&left_over))?;
        }
        // An entry that a later release wrote is that release's to remove.
        let size = |dir: &Path| {
            Some(
                Entry::read(dir)
                    .ok()?
                    .map_or(0, |entry| entry.contents.listing.size()),
            )
        };
        let entries = ours_in("store")
            .filter_map(|dir| Some((files::name_of(&dir), size(&dir)?)))
            .collect();
        let (removed, in_use) = (Vec::new(), Vec::new());
        Ok(Self {
            store,
            dry_run,
            toolkits: toolkits(),
            entries,
            removed,
            in_use,
            freed: 0,
            _alone: alone,
        })
    }

    /// Removes a toolkit unless it is in use, and with it the entries that no other one holds.
    pub fn remove_toolkit(&mut self, dir: &Path) -> Result<()> {
        let name = files::name_of(dir);
        if Lease::is_held(self.store, &name)? {
            self.in_use.push(name);
            return Ok(());
        }
        self.discard(dir)?;
        let gone: Vec<_> = self
            .toolkits
            .extract_if(.., |toolkit| toolkit.dir == dir)
            .collect();
        gone.iter()
            .flat_map(|toolkit| &toolkit.keys)
            .try_for_each(|key| self.remove_entry(key))
    }

    /// Removes what was not used for `age`, then the least recently used until `size` is met.
    pub fn prune(&mut self, age: Option<Duration>, size: Option<u64>) -> Result<()> {
        let entries = self.entries.keys().map(|key| (self.entry_dir(key), false));
        let all = entries.chain(
            self.toolkits
                .iter()
                .map(|toolkit| (toolkit.dir.clone(), true)),
        );
        let mut all: Vec<_> = all
            .map(|(dir, is_toolkit)| (self.store.last_used(&dir), dir, is_toolkit))
            .collect();
        all.sort();
        for (used, dir, is_toolkit) in all {
            let idle = SystemTime::now().duration_since(used).unwrap_or_default();
            let too_large =
                size.is_some_and(|size| size == 0 || self.entries.values().sum::<u64>() > size);
            match (too_large || age.is_some_and(|age| idle >= age), is_toolkit) {
                (true, true) => self.remove_toolkit(&dir)?,
                (true, false) => self.remove_entry(&files::name_of(&dir))?,
                (false, _) => {}
            }
        }
        Ok(())
    }

    fn entry_dir(&self, key: &str) -> PathBuf {
        self.store.root.join("store").join(key)
    }

    fn remove_entry(&mut self, key: &str) -> Result<()> {
        let is_held = self
            .toolkits
            .iter()
            .any(|toolkit| toolkit.keys.iter().any(|held| held == key));
        if !is_held && let Some(size) = self.entries.remove(key) {
            self.freed += size;
            self.discard(&self.entry_dir(key))?;
        }
        Ok(())
    }

    fn discard(&mut self, dir: &Path) -> Result<()> {
        let name = files::name_of(dir);
        if !self.dry_run {
            let bin = self.store.scratch(&files::unique())?;
            files::rename(dir, &bin.path().join("removed"))?;
            files::remove(&bin.path().join("removed"))?;
            files::remove(&self.store.root.join("used").join(&name))?;
            files::remove(&Lease::dir(self.store, &name))?;
        }
        self.removed.push(name);
        Ok(())
    }
}
