//! Manifests and indexes, remembered in the root so that a second run needs no request.
//!
//! They are kept only once they have parsed and an install has succeeded, so a bad answer never sticks.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::Store;
use crate::base::budget::locked;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::fetch::Fetcher;

const FORMAT: &str = "v1";
/// NVIDIA's largest manifest has 60 kB, and its largest compressed package index 2 MB.
const LIMIT: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    Never,
    ForADay,
    Always,
}

#[derive(Default)]
pub struct Documents {
    /// Ours first, then those of shared stores.
    dirs: Vec<PathBuf>,
    fetched: Mutex<Vec<Fetched>>,
    has_recalled: AtomicBool,
    is_doubted: AtomicBool,
}

struct Fetched {
    name: String,
    url: Option<String>,
    /// `None` for one that does not exist, which is worth remembering too.
    bytes: Option<Vec<u8>>,
}

impl Documents {
    pub fn new(store: &Store) -> Self {
        Self {
            dirs: store
                .roots()
                .map(|root| root.join("metadata").join(FORMAT))
                .collect(),
            ..Self::default()
        }
    }

    /// Documents that always come from their origin.
    pub fn uncached() -> Self {
        Self::default()
    }

    /// What `parse` makes of the document. One that it refuses is not remembered.
    pub fn read<T>(
        &self,
        fetcher: &Fetcher,
        url: &str,
        reuse: Reuse,
        parse: impl FnOnce(&[u8], &str) -> Result<T>,
    ) -> Result<T> {
        let location = fetcher.locate(url)?.to_string();
        let bytes = self.recall_or(&location, Some(url), reuse, || fetcher.document(url, LIMIT))?;
        parse(&bytes, &location).inspect_err(|_| {
            locked(&self.fetched).retain(|known| known.url.as_deref() != Some(url))
        })
    }

    /// The answer to a question that is not a URL, such as one to pip.
    pub fn answer(
        &self,
        question: &str,
        reuse: Reuse,
        ask: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let bytes = self.recall_or(question, None, reuse, || ask().map(String::into_bytes))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn recall_or(
        &self,
        question: &str,
        url: Option<&str>,
        reuse: Reuse,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let name = text::fingerprint(question);
        let this_run = locked(&self.fetched)
            .iter()
            .find(|known| known.name == name)
            .map(|known| known.bytes.clone());
        if let Some(known) = this_run.or_else(|| {
            self.recall(&name, reuse)
                .inspect(|_| self.has_recalled.store(true, Relaxed))
        }) {
            return known.ok_or_else(|| {
                Error::unreachable(format!("{question} does not exist")).status(404)
            });
        }
        let fetched = fetch();
        if fetched.as_ref().err().is_none_or(Error::is_not_found) {
            locked(&self.fetched).push(Fetched {
                name,
                url: url.map(str::to_owned),
                bytes: fetched.clone().ok(),
            });
        }
        fetched
    }

    fn recall(&self, name: &str, reuse: Reuse) -> Option<Option<Vec<u8>>> {
        let is_recent = |path: &PathBuf| {
            let age = path
                .metadata()
                .and_then(|found| found.modified())
                .map(|time| time.elapsed().unwrap_or_default());
            age.is_ok_and(|age| age < Duration::from_secs(24 * 3600))
        };
        let mut dirs = self
            .dirs
            .iter()
            .enumerate()
            .filter(|_| reuse != Reuse::Never && !self.is_doubted.load(Relaxed));
        dirs.find_map(|(index, dir)| {
            // A shared store is filled once, to be used for as long as its machine lives.
            let file = Some(dir.join(name))
                .filter(|file| reuse == Reuse::Always || index > 0 || is_recent(file));
            let absent = dir.join(format!("{name}.absent"));
            let is_absent = || is_recent(&absent) || index > 0 && absent.exists();
            file.and_then(|file| std::fs::read(file).ok())
                .map(Some)
                .or_else(|| is_absent().then_some(None))
        })
    }

    /// Asks the origins from now on. Returns whether that could change an answer already given.
    pub fn stop_reusing(&self) -> bool {
        !self.is_doubted.swap(true, Relaxed) && self.has_recalled.load(Relaxed)
    }

    /// Remembers what this run fetched. A root that cannot be written only costs the next run a request.
    pub fn commit(&self) {
        let Some(dir) = self.dirs.first() else { return };
        for Fetched { name, bytes, .. } in locked(&self.fetched).iter() {
            let file = dir.join(if bytes.is_some() {
                name.clone()
            } else {
                format!("{name}.absent")
            });
            let _ = files::write_atomic(&file, bytes.as_deref().unwrap_or_default());
        }
    }

    /// What this run fetched, by its URL at the origin.
    pub fn fetched(&self) -> Vec<(String, Vec<u8>)> {
        locked(&self.fetched)
            .iter()
            .filter_map(|known| known.url.clone().zip(known.bytes.clone()))
            .collect()
    }
}
