//! Gets bytes from an origin or its mirror. Callers see blocking readers, with retries, parallel
//! ranges and verification behind them.

mod body;
mod client;
mod digest;
mod failure;
mod location;
mod mirror;
mod no_proxy;
mod pace;
mod range;
mod remote_file;
mod retry;
mod seekable;
mod traffic;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex};

use reqwest::{Client, StatusCode};

pub use self::body::{Body, ReadOptions, Watcher};
use self::body::{EtagChange, Opening};
pub use self::client::{block_on, start_threads, trusted_roots};
use self::digest::ignore_progress;
pub use self::digest::{Progress, VerifyingReader};
pub use self::failure::innermost_cause;
pub use self::location::{Location, Remote};
pub use self::mirror::Mirror;
pub use self::remote_file::Route;
pub use self::retry::RetryPolicy;
pub use self::seekable::SeekableDownload;
pub use self::traffic::Traffic;
use crate::base::budget::locked;
use crate::base::error::{Error, IoResult, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Download, Observed};

type Reader<'a> = Box<dyn Read + Send + 'a>;

/// Copies share their connections, and each has its own policy.
#[derive(Clone)]
pub struct Fetcher<'a> {
    pub policy: RetryPolicy,
    mirror: Option<Mirror>,
    vars: &'a Vars,
    reporter: &'a dyn Reporter,
    /// Made at the first request, as loading certificates takes longer than a warm run.
    client: Arc<Mutex<Option<Client>>>,
    traffic: Arc<Traffic>,
}

impl<'a> Fetcher<'a> {
    pub fn new(
        mirror: Option<Mirror>,
        policy: RetryPolicy,
        vars: &'a Vars,
        reporter: &'a dyn Reporter,
    ) -> Self {
        Self {
            policy,
            mirror,
            vars,
            reporter,
            client: Arc::default(),
            traffic: Arc::default(),
        }
    }

    pub fn client(&self) -> Result<Client> {
        let mut client = locked(&self.client);
        match &*client {
            Some(client) => Ok(client.clone()),
            None => Ok(client.insert(client::build(self.vars)?).clone()),
        }
    }

    /// Frees the file handles of the connections that are kept for later requests.
    pub fn close_connections(&self) {
        *locked(&self.client) = None;
    }

    /// A copy that asks proxies not to answer from their caches.
    pub fn fresh(&self) -> Self {
        let mut fetcher = self.clone();
        fetcher.policy.wants_fresh_copy = true;
        fetcher
    }

    /// Does `work` a second time, with fresh copies, if a server sent the wrong bytes.
    pub fn twice_if_need_be<T>(&self, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        match work(self) {
            Err(error) if error.is_bad_transfer => {
                let message = format!("Downloading again: {}", error.message);
                self.reporter.info(&message);
                work(&self.fresh())
            }
            outcome => outcome,
        }
    }

    /// Where an origin's URL is read from.
    pub fn locate(&self, url: &str) -> Result<Location> {
        match &self.mirror {
            Some(mirror) => mirror.check_exists().and_then(|()| mirror.locate(url)),
            None => Location::parse(url),
        }
    }

    /// Where a download is read from. No mirror stands in for the user's own archive.
    pub fn locate_download(&self, download: &Download) -> Result<Location> {
        let url = download.private_url.as_deref().or(download.url.as_deref());
        let url = url.unwrap_or_default();
        if download.own {
            Location::parse(url)
        } else {
            self.locate(url)
        }
    }

    /// Reads a manifest or an index, of at most `limit` bytes.
    pub fn document(&self, url: &str, limit: u64) -> Result<Vec<u8>> {
        let location = self.locate(url)?;
        if let Location::File(dir) = &location
            && dir.is_dir()
        {
            return Ok(folder_index(dir));
        }
        let outcome = self.read_limited(&location, limit);
        // A mirror in an object store serves a folder's page only under the page's own name.
        let is_mirrored_folder = self.mirror.is_some() && url.ends_with('/');
        if is_mirrored_folder && outcome.as_ref().is_err_and(is_missing_object) {
            let page = self.locate(&format!("{url}index.html"))?;
            return self.read_limited(&page, limit);
        }
        outcome
    }

    fn read_limited(&self, location: &Location, limit: u64) -> Result<Vec<u8>> {
        let reader = self.reader(location, ReadOptions::default(), &ignore_progress)?;
        let mut bytes = Vec::new();
        reader
            .take(limit + 1)
            .read_to_end(&mut bytes)
            .map_err(|cause| location.read_failure(cause))?;
        if bytes.len() as u64 > limit {
            return Err(too_large(&location.to_string(), limit));
        }
        Ok(bytes)
    }

    /// Opens a download. Its bytes may be trusted only once [`VerifyingReader::finish`] succeeds.
    pub fn open<'r>(
        &'r self,
        download: &Download,
        progress: &'r Progress,
    ) -> Result<VerifyingReader<'r>> {
        let location = self.locate_download(download)?;
        let etag_change = if download.has_digest() {
            EtagChange::Ignore
        } else {
            EtagChange::Refuse
        };
        let options = ReadOptions {
            size: download.size,
            etag_change,
            opening: Opening::Gradual,
            ..ReadOptions::default()
        };
        let is_mirrored = self.mirror.is_some() && !download.own;
        match self.reader(&location, options, progress) {
            Ok(reader) => Ok(VerifyingReader::new(reader, download, location, progress)),
            Err(error) if is_mirrored && error.is_not_found() => {
                Err(error.hint("the mirror lacks this file: add it with `setup-cuda mirror`"))
            }
            Err(error) => Err(error),
        }
    }

    /// The size of the file on the server, if it tells.
    pub fn size_of(&self, download: &Download) -> Result<Option<u64>> {
        let location = self.locate_download(download)?;
        match &location {
            Location::File(path) => {
                let metadata = path
                    .metadata()
                    .map_err(|cause| location.read_failure(cause))?;
                Ok(Some(metadata.len()))
            }
            Location::Http(remote) => {
                let first_byte = ReadOptions {
                    end: Some(1),
                    ..ReadOptions::default()
                };
                Ok(self.body(remote, first_byte, &ignore_progress)?.file_size())
            }
        }
    }

    /// Saves a download as `to`, verified.
    pub fn save(&self, download: &Download, to: &Path, progress: &Progress) -> Result<Observed> {
        let mut reader = self.open(download, progress)?;
        let mut file = files::create(to).cannot("create", to)?;
        reader.copy_to(&mut file, to)?;
        reader.finish()
    }

    /// Appends what `file` still lacks of a download, and verifies the whole.
    pub fn resume(
        &self,
        download: &Download,
        mut file: File,
        path: &Path,
        progress: &Progress,
    ) -> Result<Observed> {
        let saved = file.metadata().cannot("read", path)?.len();
        let location = self.locate_download(download)?;
        if download.size.is_none_or(|size| saved < size) {
            let rest = self.remainder(&location, saved, download.size, progress)?;
            // The digest is that of the whole file, so only the size applies to the rest.
            let expected_rest = Download {
                size: download.size.map(|size| size - saved),
                ..Download::default()
            };
            VerifyingReader::new(rest, &expected_rest, location.clone(), progress)
                .copy_to(&mut file, path)?;
        }
        let whole = File::open(path).cannot("read", path)?;
        VerifyingReader::new(Box::new(whole), download, location, &ignore_progress).finish()
    }

    /// The bytes from `start` on, which are none if the file ends there.
    fn remainder<'r>(
        &'r self,
        location: &Location,
        start: u64,
        size: Option<u64>,
        progress: &'r Progress,
    ) -> Result<Reader<'r>> {
        let options = ReadOptions {
            start,
            size,
            ..ReadOptions::default()
        };
        match self.reader(location, options, progress) {
            Err(error) if has_status(&error, StatusCode::RANGE_NOT_SATISFIABLE) => {
                Ok(Box::new(io::empty()))
            }
            outcome => outcome,
        }
    }

    fn reader<'r>(
        &'r self,
        location: &Location,
        options: ReadOptions,
        progress: &'r Progress,
    ) -> Result<Reader<'r>> {
        match location {
            Location::File(path) => {
                let file =
                    open_at(path, options.start).map_err(|cause| location.read_failure(cause))?;
                Ok(Box::new(file))
            }
            Location::Http(remote) => Ok(Box::new(self.body(remote, options, progress)?)),
        }
    }

    fn body<'r>(
        &'r self,
        remote: &Remote,
        options: ReadOptions,
        progress: &'r Progress,
    ) -> Result<Body<'r>> {
        let route = Route {
            client: self.client()?,
            remote: remote.clone(),
            policy: self.policy,
            traffic: Arc::clone(&self.traffic),
        };
        Body::open(route, options, Watcher::new(progress, Some(self.reporter)))
    }
}

fn open_at(path: &Path, start: u64) -> io::Result<File> {
    let mut file = File::open(path)?;
    file.seek(SeekFrom::Start(start))?;
    Ok(file)
}

fn has_status(error: &Error, status: StatusCode) -> bool {
    error.status == Some(status.as_u16())
}

/// Object stores differ in how they answer for a name that they do not have.
pub fn is_missing_object(error: &Error) -> bool {
    error.is_not_found()
        || has_status(error, StatusCode::FORBIDDEN)
        || has_status(error, StatusCode::BAD_REQUEST)
}

pub fn too_large(what: &str, limit: u64) -> Error {
    let limit = text::size(limit);
    Error::integrity(format!("{what} is larger than the limit of {limit}"))
        .hint("no real manifest or index is that large: check the mirror or proxy")
}

/// The links that a web server would show for a folder.
fn folder_index(dir: &Path) -> Vec<u8> {
    let mut page = String::new();
    for path in files::children(dir) {
        page += &format!("<a href='{}'>\n", files::name_of(&path));
    }
    page.into_bytes()
}
