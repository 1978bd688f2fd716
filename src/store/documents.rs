//! Manifests and indexes, remembered in the root so that a second run needs no request.
//!
//! A document is written to the root only once it has parsed and an install has succeeded, so a
//! bad answer is never reused by a later run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tracing::debug;

use super::root::{Store, modified};
use crate::base::budget::locked;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::fetch::Fetcher;

const FORMAT: &str = "v1";
/// NVIDIA's largest manifest has 60 kB, and its largest compressed package index 2 MB.
const SIZE_LIMIT: u64 = 32 << 20;
const DAY: Duration = Duration::from_hours(24);

/// For how long a remembered document may be used in place of a new one.
#[derive(Clone, Copy, PartialEq)]
pub enum Reuse {
    Never,
    ForADay,
    Always,
    /// The origin is not asked, even if nothing is remembered.
    Only,
}

/// Copies share what this run has fetched.
#[derive(Clone, Default)]
pub struct Documents {
    own_dir: Option<PathBuf>,
    shared_dirs: Vec<PathBuf>,
    refuses_reuse: bool,
    fetched: Arc<Mutex<Vec<Fetched>>>,
    has_reused: Arc<AtomicBool>,
}

/// A document that this run asked its origin for.
struct Fetched {
    file_name: String,
    url: Option<String>,
    document: Document,
}

#[derive(Clone)]
enum Document {
    Present(Vec<u8>),
    /// The origin does not have it. Remembering that saves a request too.
    Absent,
}

impl Documents {
    pub fn new(store: &Store) -> Self {
        let shared_roots = store.shared_roots().iter();
        Self {
            own_dir: Some(dir_in(store.root())),
            shared_dirs: shared_roots.map(|root| dir_in(root)).collect(),
            ..Self::default()
        }
    }

    /// Documents that always come from their origin.
    pub fn uncached() -> Self {
        Self::default()
    }

    /// What `parse` makes of the document at `url`. One that it refuses is fetched once more, as
    /// it may be a damaged copy or a proxy's page, and is not remembered.
    pub fn read<T>(
        &self,
        fetcher: &Fetcher,
        url: &str,
        reuse: Reuse,
        parse: impl Fn(&[u8], &str) -> Result<T>,
    ) -> Result<T> {
        let location = fetcher.locate(url)?.to_string();
        let fetch = |fetcher: &Fetcher| {
            fetcher.twice_if_need_be(|fetcher| fetcher.document(url, SIZE_LIMIT))
        };
        let bytes = self.get_or_fetch(&location, Some(url), reuse, || fetch(fetcher))?;
        let error = match parse(&bytes, &location) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        self.forget_fetched(url);
        if reuse == Reuse::Only {
            return Err(error);
        }
        debug!("fetching {location} again, after: {error}");
        let bytes = self.get_or_fetch(&location, Some(url), Reuse::Never, || {
            fetch(&fetcher.fresh())
        })?;
        parse(&bytes, &location).inspect_err(|_| self.forget_fetched(url))
    }

    fn forget_fetched(&self, url: &str) {
        locked(&self.fetched).retain(|fetched| fetched.url.as_deref() != Some(url));
    }

    /// The answer to a question that is not a URL, such as one to pip. The question is logged.
    pub fn answer(
        &self,
        question: &str,
        reuse: Reuse,
        ask: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let bytes = self.get_or_fetch(question, None, reuse, || ask().map(String::into_bytes))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The answer from an earlier run, if there is one.
    pub fn remembered_answer(&self, question: &str) -> Option<String> {
        self.answer(question, Reuse::Only, || Ok(String::new()))
            .ok()
    }

    /// Whether the catalog may answer in an origin's place. That counts as a reuse.
    pub fn may_assume(&self) -> bool {
        self.has_reused.store(true, Relaxed);
        !self.refuses_reuse
    }

    /// A copy that asks the origins. `None` if that could change no answer so far.
    pub fn without_reuse(&self) -> Option<Self> {
        let could_differ = !self.refuses_reuse && self.has_reused.load(Relaxed);
        could_differ.then(|| Self {
            refuses_reuse: true,
            ..self.clone()
        })
    }

    /// Writes what this run fetched to the root.
    pub fn commit(&self) {
        let Some(dir) = &self.own_dir else {
            return;
        };
        for fetched in locked(&self.fetched).iter() {
            let file = dir.join(&fetched.file_name);
            let written = match &fetched.document {
                Document::Present(bytes) => files::write_atomic(&file, bytes),
                Document::Absent => files::write_atomic(&absence_marker(&file), b""),
            };
            // A failure only costs the next run a request.
            if let Err(error) = written {
                debug!("cannot remember a document: {error}");
            }
        }
    }

    /// What this run fetched, by its URL at the origin.
    pub fn fetched(&self) -> Vec<(String, Vec<u8>)> {
        let mut documents = Vec::new();
        for fetched in locked(&self.fetched).iter() {
            if let Some(url) = &fetched.url
                && let Document::Present(bytes) = &fetched.document
            {
                documents.push((url.clone(), bytes.clone()));
            }
        }
        documents
    }

    /// `name` identifies the document: it is a location without credentials, or a question.
    fn get_or_fetch(
        &self,
        name: &str,
        url: Option<&str>,
        reuse: Reuse,
        fetch: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let file_name = text::fingerprint(name);
        if let Some(document) = self.fetched_in_this_run(&file_name) {
            return document.into_bytes(name);
        }
        if let Some(document) = self.remembered(&file_name, reuse) {
            match document {
                Document::Present(_) => debug!("reusing the remembered copy of {name}"),
                Document::Absent => debug!("an earlier run found that {name} does not exist"),
            }
            self.has_reused.store(true, Relaxed);
            return document.into_bytes(name);
        }

        if reuse == Reuse::Only {
            return Err(Error::unreachable(format!("{name} is not remembered")));
        }
        debug!("fetching {name}: no remembered copy can be used");
        let result = fetch();
        let document = match &result {
            Ok(bytes) => Document::Present(bytes.clone()),
            Err(error) if error.is_not_found() => Document::Absent,
            Err(_) => return result,
        };
        locked(&self.fetched).push(Fetched {
            file_name,
            url: url.map(str::to_owned),
            document,
        });
        result
    }

    fn fetched_in_this_run(&self, file_name: &str) -> Option<Document> {
        locked(&self.fetched)
            .iter()
            .find(|fetched| fetched.file_name == file_name)
            .map(|fetched| fetched.document.clone())
    }

    /// What an earlier run left in our root, or else in a shared one.
    fn remembered(&self, file_name: &str, reuse: Reuse) -> Option<Document> {
        if reuse == Reuse::Never || self.refuses_reuse {
            return None;
        }
        if let Some(dir) = &self.own_dir
            && let Some(document) = read_own(&dir.join(file_name), reuse)
        {
            return Some(document);
        }
        self.shared_dirs
            .iter()
            .find_map(|dir| read_shared(&dir.join(file_name)))
    }
}

impl Document {
    fn into_bytes(self, name: &str) -> Result<Vec<u8>> {
        match self {
            Self::Present(bytes) => Ok(bytes),
            Self::Absent => Err(Error::unreachable(format!("{name} does not exist")).status(404)),
        }
    }
}

fn dir_in(root: &Path) -> PathBuf {
    root.join("metadata").join(FORMAT)
}

fn absence_marker(file: &Path) -> PathBuf {
    file.with_extension("absent")
}

fn read_own(file: &Path, reuse: Reuse) -> Option<Document> {
    let is_usable = reuse != Reuse::ForADay || is_recent(file);
    if is_usable && let Ok(bytes) = fs::read(file) {
        return Some(Document::Present(bytes));
    }
    // An absent document may be published later, so its absence always expires.
    if is_recent(&absence_marker(file)) {
        return Some(Document::Absent);
    }
    None
}

/// Nothing in a shared store expires: it is filled once, and used for the life of its machine.
fn read_shared(file: &Path) -> Option<Document> {
    if let Ok(bytes) = fs::read(file) {
        return Some(Document::Present(bytes));
    }
    if absence_marker(file).exists() {
        return Some(Document::Absent);
    }
    None
}

fn is_recent(file: &Path) -> bool {
    let Some(written) = modified(file) else {
        return false;
    };
    written.elapsed().unwrap_or_default() < DAY
}
