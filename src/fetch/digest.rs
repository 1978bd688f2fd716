//! Hashes a download as it is read, and checks its size and digest against the plan.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use sha2::Digest;

use super::location::Location;
use crate::base::budget::Chunk;
use crate::base::error::{Error, IoResult, Result};
use crate::model::{Download, Md5, Observed, Sha256};

pub(super) const MISMATCH_HINT: &str = "nothing of it was installed; try again, and if it \
    persists, check the mirror or proxy in between";

pub(super) const WEB_PAGE: &str = "it is a web page, such as a proxy's or a login form";

/// The limit for a download of unknown size. NVIDIA's largest installers have 6 GB.
const MAX_DOWNLOAD_SIZE: u64 = 32 << 30;

/// Called with the number of new bytes whenever some arrive. An error stops the download.
pub type Progress<'a> = dyn Fn(u64) -> Result<()> + Sync + 'a;

pub(super) fn is_web_page(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&head[..head.len().min(256)]).to_lowercase();
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.starts_with('<') && (text.contains("html") || text.contains("<head"))
}

pub(super) fn ignore_progress(_bytes: u64) -> Result<()> {
    Ok(())
}

/// Nothing read from this may be trusted until [`Self::finish`] succeeds.
pub struct VerifyingReader<'a> {
    inner: Box<dyn Read + Send + 'a>,
    expected: Download,
    location: Location,
    progress: &'a Progress<'a>,
    sha256: sha2::Sha256,
    /// Computed only where the plan has an MD5 and no SHA-256.
    md5: Option<md5::Md5>,
    size: u64,
    /// Every read after a failure repeats it, so that it never looks like the end of the file.
    failure: Option<Error>,
}

impl<'a> VerifyingReader<'a> {
    pub fn new(
        inner: Box<dyn Read + Send + 'a>,
        expected: &Download,
        location: Location,
        progress: &'a Progress,
    ) -> Self {
        let needs_md5 = expected.sha256.is_none() && expected.md5.is_some();
        Self {
            inner,
            expected: expected.clone(),
            location,
            progress,
            sha256: sha2::Sha256::new(),
            md5: needs_md5.then(md5::Md5::new),
            size: 0,
            failure: None,
        }
    }

    /// Hashes a local file, and checks it against `expected`.
    pub fn check_file(path: &Path, expected: &Download) -> Result<Observed> {
        let file = File::open(path).cannot("read", path)?;
        let location = Location::File(path.to_owned());
        VerifyingReader::new(Box::new(file), expected, location, &ignore_progress).finish()
    }

    /// Writes what is left to `out`. `path` names `out` in an error.
    pub fn copy_to(&mut self, out: &mut impl Write, path: &Path) -> Result<()> {
        let mut buffered = BufReader::with_capacity(Chunk::CAPACITY, self);
        io::copy(&mut buffered, out).cannot("write", path)?;
        Ok(())
    }

    /// Reads what is left, and compares size and digest.
    pub fn finish(mut self) -> Result<Observed> {
        // A sink cannot fail, so it needs no name.
        self.copy_to(&mut io::sink(), Path::new(""))?;
        let sha256 = Sha256(self.sha256.finalize_reset().into());
        self.compare("SHA-256", self.expected.sha256, sha256)?;
        if let Some(hasher) = self.md5.take() {
            let md5 = Md5(hasher.finalize().into());
            self.compare("MD5", self.expected.md5, md5)?;
        }
        self.compare("size", self.expected.size, self.size)?;
        Ok(Observed {
            sha256,
            size: self.size,
        })
    }

    fn compare<T: PartialEq + Display>(
        &self,
        what: &str,
        expected: Option<T>,
        actual: T,
    ) -> Result<()> {
        let Some(expected) = expected else {
            return Ok(());
        };
        if actual == expected {
            return Ok(());
        }
        let verified_by = &self.expected.verified_by;
        let error = Error::integrity(format!("{} has the wrong {what}", self.location))
            .detail(format!("expected: {expected} ({verified_by})"))
            .detail(format!("actual:   {actual}"));
        Err(self.mismatch(error))
    }

    fn mismatch(&self, error: Error) -> Error {
        let error = error.hint(MISMATCH_HINT);
        match self.location {
            Location::File(_) => error,
            Location::Http(_) => error.bad_transfer(),
        }
    }

    fn wrong_file(&self, why: &str) -> Error {
        let message = format!("{} is not the expected file: {why}", self.location);
        self.mismatch(Error::integrity(message))
    }

    fn read_and_hash(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self
            .inner
            .read(buffer)
            .map_err(|cause| self.location.read_failure(cause))?;
        if self.size == 0 && is_web_page(&buffer[..length]) {
            return Err(self.wrong_file(WEB_PAGE));
        }
        self.size += length as u64;
        let limit = self.expected.size.unwrap_or(MAX_DOWNLOAD_SIZE);
        if self.size > limit {
            return Err(self.wrong_file(&format!("it has more than {limit} bytes")));
        }
        self.sha256.update(&buffer[..length]);
        if let Some(md5) = &mut self.md5 {
            md5.update(&buffer[..length]);
        }
        (self.progress)(length as u64)?;
        Ok(length)
    }
}

impl Read for VerifyingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(error) = &self.failure {
            return Err(error.clone().into());
        }
        let outcome = self.read_and_hash(buffer);
        self.failure = outcome.as_ref().err().cloned();
        Ok(outcome?)
    }
}
