//! Getting bytes from an origin or its mirror. Callers see blocking readers; async stays in here.

mod body;
mod client;
mod digest;
mod location;
mod retry;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

pub use self::body::Body;
pub use self::client::{block_on, describe_failure};
pub use self::digest::VerifyingReader;
pub use self::location::{Location, Mirror, Remote, redacted};
pub use self::retry::RetryPolicy;
use crate::base::error::{Error, IoResult, Result};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::Download;
use crate::model::Observed;

pub struct Fetcher {
    mirror: Option<Mirror>,
    vars: Vars,
    retry_policy: RetryPolicy,
    /// Made at the first request, as loading certificates takes longer than a warm run.
    client: OnceLock<Result<reqwest::Client>>,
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

    pub fn client(&self) -> Result<reqwest::Client> {
        self.client
            .get_or_init(|| client::build(&self.vars))
            .clone()
    }

    /// Where an origin's URL is read from.
    pub fn locate(&self, url: &str) -> Result<Location> {
        self.mirror
            .as_ref()
            .map_or_else(|| Location::parse(url), |mirror| mirror.locate(url))
    }

    /// Where a download is read from. No mirror stands in for the user's own archive.
    pub fn locate_download(&self, download: &Download) -> Result<Location> {
        let url = download
            .private_url
            .as_deref()
            .or(download.url.as_deref())
            .unwrap_or_default();
        if download.own {
            Location::parse(url)
        } else {
            self.locate(url)
        }
    }

    /// Reads a manifest or an index, of at most `limit` bytes.
    pub fn document(&self, url: &str, limit: u64) -> Result<Vec<u8>> {
        let location = self.locate(url)?;
        let read = |location: &Location| {
            let mut bytes = Vec::new();
            let mut reader = self.reader(location, 0, None, false)?.take(limit + 1);
            reader
                .read_to_end(&mut bytes)
                .map_err(|cause| location.read_failure(cause))?;
            match bytes.len() as u64 > limit {
                true => Err(too_large(&location.to_string(), limit)),
                false => Ok(bytes),
            }
        };
        match &location {
            Location::File(dir) if dir.is_dir() => Ok(folder_index(dir)),
            // An object store serves the page only under its name.
            _ if url.ends_with('/') && self.mirror.is_some() => {
                read(&location).or_else(|error| match error.status {
                    Some(400 | 403 | 404) => read(&self.locate(&format!("{url}index.html"))?),
                    _ => Err(error),
                })
            }
            _ => read(&location),
        }
    }

    /// Opens a download. Nothing read from it may be trusted until [`VerifyingReader::finish`] succeeds.
    pub fn open<'a>(
        &self,
        download: &Download,
        progress: &'a Progress,
    ) -> Result<VerifyingReader<'a>> {
        let location = self.locate_download(download)?;
        let reader = self.reader(&location, 0, download.size, !download.has_digest());
        let reader = reader.map_err(|error| {
            match (&self.mirror, error.is_not_found() && !download.own) {
                (Some(_), true) => {
                    error.hint("the mirror lacks this file: add it with `setup-cuda mirror`")
                }
                _ => error,
            }
        })?;
        Ok(VerifyingReader::new(reader, download, location, progress))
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
        let have = file.metadata().cannot("read", path)?.len();
        let location = self.locate_download(download)?;
        if download.size.is_none_or(|size| have < size) {
            let rest = match self.reader(&location, have, download.size, false) {
                // There is nothing beyond what we have.
                Err(error) if error.status == Some(416) => Box::new(std::io::empty()),
                other => other?,
            };
            let unchecked = Download {
                size: download.size.map(|size| size - have),
                ..Download::default()
            };
            VerifyingReader::new(rest, &unchecked, location.clone(), progress)
                .copy_to(&mut file, path)?;
        }
        VerifyingReader::new(
            Box::new(File::open(path).cannot("read", path)?),
            download,
            location,
            &|_| Ok(()),
        )
        .finish()
    }

    fn reader(
        &self,
        location: &Location,
        start: u64,
        size: Option<u64>,
        watch_etag: bool,
    ) -> Result<Box<dyn Read + Send>> {
        Ok(match location {
            Location::File(path) => {
                let file = File::open(path)
                    .and_then(|mut file| file.seek(SeekFrom::Start(start)).map(|_| file));
                Box::new(file.map_err(|cause| location.read_failure(cause))?)
            }
            Location::Http(remote) => Box::new(Body::open(
                self.client()?,
                remote.clone(),
                self.retry_policy,
                start,
                size,
                watch_etag,
            )?),
        })
    }
}

/// Told of each run of bytes that arrives. An error stops the download.
pub type Progress<'a> = dyn Fn(u64) -> Result<()> + Sync + 'a;

pub fn too_large(what: &str, limit: u64) -> Error {
    Error::integrity(format!(
        "{what} is larger than the limit of {}",
        text::size(limit)
    ))
    .hint("no real manifest or index is that large: check the mirror or proxy")
}

/// The links that a web server would show for a folder.
fn folder_index(dir: &Path) -> Vec<u8> {
    let links = files::children(dir)
        .into_iter()
        .map(|path| format!("<a href='{}'>\n", files::name_of(&path)));
    links.collect::<String>().into_bytes()
}
