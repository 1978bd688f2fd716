//! Hashes a download as it is read, and holds it to what the plan promised.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::Path;

use sha2::Digest;

use super::{Location, Progress};
use crate::base::budget::Chunk;
use crate::base::error::{Error, IoResult, Result};
use crate::model::Download;
use crate::model::Observed;
use crate::model::{Md5, Sha256};

pub(super) const MISMATCH_HINT: &str = "nothing of it was installed; try again, and if it persists, check the mirror or proxy in between";

/// No download of unknown size may be larger. NVIDIA's largest installers have 6 GB.
const LARGEST_DOWNLOAD: u64 = 32 << 30;

pub struct VerifyingReader<'a> {
    inner: Box<dyn Read + Send>,
    expected: Download,
    location: Location,
    progress: &'a Progress<'a>,
    sha256: sha2::Sha256,
    md5: Option<md5::Md5>,
    size: u64,
    failure: Option<Error>,
}

impl<'a> VerifyingReader<'a> {
    pub fn new(
        inner: Box<dyn Read + Send>,
        expected: &Download,
        location: Location,
        progress: &'a Progress,
    ) -> Self {
        let md5 = (expected.sha256.is_none() && expected.md5.is_some()).then(md5::Md5::new);
        let expected = expected.clone();
        Self {
            inner,
            expected,
            location,
            progress,
            sha256: sha2::Sha256::new(),
            md5,
            size: 0,
            failure: None,
        }
    }

    /// Hashes a file that is already here, and holds it to `expected`.
    pub fn check_file(path: &Path, expected: &Download) -> Result<Observed> {
        let file = std::fs::File::open(path).cannot("read", path)?;
        VerifyingReader::new(
            Box::new(file),
            expected,
            Location::File(path.to_owned()),
            &|_| Ok(()),
        )
        .finish()
    }

    pub fn copy_to(&mut self, out: &mut impl Write, path: &Path) -> Result<()> {
        io::copy(
            &mut io::BufReader::with_capacity(Chunk::CAPACITY, self),
            out,
        )
        .map(drop)
        .cannot("write", path)
    }

    /// Reads what is left, and compares size and digest.
    pub fn finish(mut self) -> Result<Observed> {
        self.copy_to(&mut io::sink(), Path::new(""))?;
        let sha256 = Sha256(self.sha256.finalize_reset().into());
        self.compare("SHA-256", self.expected.sha256, sha256)?;
        if let Some(hasher) = self.md5.take() {
            self.compare("MD5", self.expected.md5, Md5(hasher.finalize().into()))?;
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
        match expected {
            Some(expected) if expected != actual => Err(Error::integrity(format!(
                "{} has the wrong {what}",
                self.location
            ))
            .detail(format!(
                "expected: {expected} ({})",
                self.expected.verified_by
            ))
            .detail(format!("actual:   {actual}"))
            .hint(MISMATCH_HINT)),
            _ => Ok(()),
        }
    }

    fn read_and_hash(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let length = self
            .inner
            .read(buffer)
            .map_err(|cause| self.location.read_failure(cause))?;
        self.size += length as u64;
        let limit = self.expected.size.unwrap_or(LARGEST_DOWNLOAD);
        if self.size > limit {
            let message = format!(
                "{} is not the expected file: it has more than {limit} bytes",
                self.location
            );
            return Err(Error::integrity(message).hint(MISMATCH_HINT));
        }
        self.sha256.update(&buffer[..length]);
        self.md5
            .iter_mut()
            .for_each(|md5| md5.update(&buffer[..length]));
        (self.progress)(length as u64)?;
        Ok(length)
    }
}

impl Read for VerifyingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A failure is final, so that a cut never passes for the end of the file.
        if let Some(error) = &self.failure {
            return Err(error.clone().into());
        }
        self.read_and_hash(buffer)
            .map_err(|error| self.failure.insert(error).clone().into())
    }
}
