//! Removes toolkits and store entries, safely beside running installs and builds.
//!
//! It waits for installs and passes over leased toolkits. It renames a folder away before deleting
//! it, so a kill leaves no partial toolkit or entry in place, unless the disk is full.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::lease::Leases;
use super::lock::{Access, Lock};
use super::ownership::{discard, scratch_marker};
use super::root::Store;
use crate::base::error::Result;
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::compiler_cache::{CacheFile, ResultFolder};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Remove,
    DryRun,
}

/// What pruning needs to know about a toolkit.
pub struct InstalledToolkit {
    pub dir: PathBuf,
    /// The store entries that it is made of.
    pub keys: Vec<String>,
    /// The size of its files, if they are copies and so take space beside the entries.
    pub copied_size: u64,
}

/// What was removed, or in a dry run would be.
#[derive(Default)]
pub struct PruneReport {
    /// The names of toolkits and store entries.
    pub removed: Vec<String>,
    /// The toolkits that were kept only because they are leased.
    pub in_use: Vec<String>,
    /// What has files that this user may not delete.
    pub left: Vec<PathBuf>,
    /// The number of files of the compiler cache.
    pub compiled: usize,
    pub freed: u64,
}

pub struct Pruner<'a> {
    store: &'a Store,
    mode: Mode,
    /// The toolkits that remain.
    toolkits: Vec<InstalledToolkit>,
    /// The entries that remain, by key.
    entry_sizes: BTreeMap<String, u64>,
    /// The sizes of the compiler cache's files that remain, together.
    compiled_size: u64,
    pub report: PruneReport,
    _root_lock: Lock,
}

/// Something that could be removed. The least recently used sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    last_used: SystemTime,
    dir: PathBuf,
    kind: Kind,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Entry,
    Toolkit,
    /// A file of the compiler cache, with its size.
    Compiled(u64),
}

impl<'a> Pruner<'a> {
    /// Waits until no install is running, and only then calls `list_toolkits`.
    pub fn new(
        store: &'a Store,
        mode: Mode,
        reporter: &dyn Reporter,
        list_toolkits: impl FnOnce() -> Vec<InstalledToolkit>,
    ) -> Result<Self> {
        let root_lock = store.lock_root(Access::Exclusive, reporter)?;
        let mut report = PruneReport::default();
        if mode == Mode::Remove {
            // While the root is locked exclusively, none of these is in use.
            for leftover in store.own_leftovers() {
                // A scratch folder that stays keeps its marker.
                let is_needed = report
                    .left
                    .iter()
                    .any(|dir| scratch_marker(dir) == leftover);
                if !is_needed && !files::remove_what_can_be(&leftover) {
                    report.left.push(leftover);
                }
            }
        }
        Ok(Self {
            store,
            mode,
            entry_sizes: store.own_entries(),
            toolkits: list_toolkits(),
            compiled_size: 0,
            report,
            _root_lock: root_lock,
        })
    }

    /// Removes a toolkit unless it is in use, and with it the entries that no other toolkit needs.
    pub fn remove_toolkit(&mut self, dir: &Path) -> Result<()> {
        let Some(position) = self.toolkits.iter().position(|known| known.dir == dir) else {
            return Ok(());
        };
        let name = files::name_of(dir);
        if Leases::at(self.store.lease_dir(dir)).are_held()? {
            self.report.in_use.push(name);
            return Ok(());
        }
        self.delete(dir)?;
        let toolkit = self.toolkits.remove(position);
        self.report.freed += toolkit.copied_size;
        for key in &toolkit.keys {
            self.remove_entry(key)?;
        }
        Ok(())
    }

    /// Removes what was not used for `max_age`, then the least recently used until the entries
    /// fit in `max_size`.
    pub fn prune(&mut self, max_age: Option<Duration>, max_size: Option<u64>) -> Result<()> {
        let compiled = ResultFolder::in_root(self.store.root()).files();
        self.compiled_size = compiled.iter().map(|file| file.size).sum();
        for candidate in self.least_recently_used_first(compiled) {
            let idle = candidate.last_used.elapsed().unwrap_or_default();
            let is_too_old = max_age.is_some_and(|max_age| idle >= max_age);
            let needs_room = max_size.is_some_and(|max_size| self.exceeds(max_size));
            if !is_too_old && !needs_room {
                continue;
            }
            match candidate.kind {
                Kind::Toolkit => self.remove_toolkit(&candidate.dir)?,
                Kind::Entry => self.remove_entry(&files::name_of(&candidate.dir))?,
                Kind::Compiled(size) => self.remove_compiled(candidate.dir, size),
            }
        }
        Ok(())
    }

    /// A running compile that loses its result only misses.
    fn remove_compiled(&mut self, file: PathBuf, size: u64) {
        if self.mode == Mode::Remove && !files::remove_what_can_be(&file) {
            return self.report.left.push(file);
        }
        self.compiled_size -= size;
        self.report.compiled += 1;
        self.report.freed += size;
    }

    fn least_recently_used_first(&self, compiled: Vec<CacheFile>) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for file in compiled {
            candidates.push(Candidate {
                last_used: file.last_used,
                dir: file.path,
                kind: Kind::Compiled(file.size),
            });
        }
        for key in self.entry_sizes.keys() {
            candidates.push(self.candidate(self.store.entry_dir(key), Kind::Entry));
        }
        for toolkit in &self.toolkits {
            candidates.push(self.candidate(toolkit.dir.clone(), Kind::Toolkit));
        }
        candidates.sort();
        candidates
    }

    fn candidate(&self, dir: PathBuf, kind: Kind) -> Candidate {
        Candidate {
            last_used: self.store.last_used(&dir),
            dir,
            kind,
        }
    }

    /// A limit of zero is always exceeded, so that it also removes what counts as size zero.
    fn exceeds(&self, max_size: u64) -> bool {
        let entries: u64 = self.entry_sizes.values().sum();
        let copies: u64 = self
            .toolkits
            .iter()
            .map(|toolkit| toolkit.copied_size)
            .sum();
        max_size == 0 || entries + copies + self.compiled_size > max_size
    }

    /// Removes an entry, unless a remaining toolkit needs it or it is already gone.
    fn remove_entry(&mut self, key: &str) -> Result<()> {
        if self.is_needed(key) {
            return Ok(());
        }
        let Some(size) = self.entry_sizes.remove(key) else {
            return Ok(());
        };
        self.report.freed += size;
        self.delete(&self.store.entry_dir(key))
    }

    fn is_needed(&self, key: &str) -> bool {
        self.toolkits
            .iter()
            .flat_map(|toolkit| &toolkit.keys)
            .any(|needed| needed == key)
    }

    /// Deletes a toolkit's or an entry's folder, with its use marker and its leases.
    fn delete(&mut self, dir: &Path) -> Result<()> {
        let name = files::name_of(dir);
        if self.mode == Mode::Remove {
            self.report.left.extend(discard(dir)?);
            files::remove_what_can_be(&self.store.use_marker(&name));
            files::remove_what_can_be(&self.store.lease_dir(dir));
        }
        self.report.removed.push(name);
        Ok(())
    }
}
