//! Gets bytes from an origin or its mirror. Callers see blocking readers, with retries, parallel
//! ranges and verification behind them.

mod body;
mod client;
mod digest;
mod failure;
mod location;
mod mirror;
mod remote_file;
mod retry;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, StatusCode};

pub use self::body::{Body, EtagChange};
pub use self::client::block_on;
use self::digest::ignore_progress;
pub use self::digest::{Progress, VerifyingReader};
pub use self::location::{Location, Remote};
pub use self::mirror::Mirror;
pub use self::retry::RetryPolicy;
use crate::base::error::{Error, IoResult, Result};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Download, Observed};

pub struct Fetcher {
    mirror: Option<Mirror>,
    vars: Vars,
    retry_policy: RetryPolicy,
    /// Made at the first request, as loading certificates takes longer than a warm run.
    client: OnceLock<Result<Client>>,
}

/// The default reads a whole file of unknown size. See [`Body::open`].
#[derive(Default)]
struct ReadOptions {
    start: u64,
    size: Option<u64>,
    etag_change: EtagChange,
}

impl Fetcher {
    pub fn new(mirror: Option<Mirror>, timeout: Duration, vars: &Vars) -> Self {
        Self {
            mirror,
            vars: vars.clone(),
            retry_policy: RetryPolicy::for_origins(timeout),
            client: OnceLock::new(),
        }
    }

    pub fn client(&self) -> Result<Client> {
        self.client
            .get_or_init(|| client::build(&self.vars))
            .clone()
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
        let reader = self.reader(location, ReadOptions::default())?;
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
    pub fn open<'a>(
        &self,
        download: &Download,
        progress: &'a Progress,
    ) -> Result<VerifyingReader<'a>> {
        let location = self.locate_download(download)?;
        let etag_change = if download.has_digest() {
            EtagChange::Ignore
        } else {
            EtagChange::Refuse
        };
        let options = ReadOptions {
            start: 0,
            size: download.size,
            etag_change,
        };
        let is_mirrored = self.mirror.is_some() && !download.own;
        match self.reader(&location, options) {
            Ok(reader) => Ok(VerifyingReader::new(reader, download, location, progress)),
            Err(error) if is_mirrored && error.is_not_found() => {
                Err(error.hint("the mirror lacks this file: add it with `setup-cuda mirror`"))
            }
            Err(error) => Err(error),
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
            let rest = self.remainder(&location, saved, download.size)?;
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
    fn remainder(
        &self,
        location: &Location,
        start: u64,
        size: Option<u64>,
    ) -> Result<Box<dyn Read + Send>> {
        let options = ReadOptions {
            start,
            size,
            etag_change: EtagChange::Ignore,
        };
        match self.reader(location, options) {
            Err(error) if has_status(&error, StatusCode::RANGE_NOT_SATISFIABLE) => {
                Ok(Box::new(io::empty()))
            }
            outcome => outcome,
        }
    }

    fn reader(&self, location: &Location, options: ReadOptions) -> Result<Box<dyn Read + Send>> {
        match location {
            Location::File(path) => {
                let file =
                    open_at(path, options.start).map_err(|cause| location.read_failure(cause))?;
                Ok(Box::new(file))
            }
            Location::Http(remote) => {
                let body = Body::open(
                    self.client()?,
                    remote.clone(),
                    self.retry_policy,
                    options.start,
                    options.size,
                    options.etag_change,
                )?;
                Ok(Box::new(body))
            }
        }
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
fn is_missing_object(error: &Error) -> bool {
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
