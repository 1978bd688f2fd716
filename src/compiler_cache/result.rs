//! One compile's result, as a file: its output, its dependency file and its diagnostics.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use blake3::Hasher;
use serde::{Deserialize, Serialize};

use super::{Cost, Examined, ResultKey};
use crate::base::files;

/// With the format's version.
pub const START: &[u8] = b"setup-cuda result 1\n";
const LARGEST_HEADER: u32 = 1 << 16;
const COMPRESSION_LEVEL: i32 = 3;

#[derive(Default)]
pub struct Diagnostics {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Diagnostics {
    /// Of each stream. A compile that prints more is not stored.
    pub const LIMIT: u64 = 4 << 20;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ResultHeader {
    pub key: ResultKey,
    /// As the call named it.
    pub source: String,
    pub cost: Cost,
    /// Of the output, the dependency file, standard output and standard error.
    sizes: [u64; 4],
}

/// A result whose digest is right.
pub struct StoredResult {
    pub header: ResultHeader,
    /// It is at the start of the compressed parts.
    file: File,
}

impl ResultHeader {
    /// Does not check the digest. `None` for another format.
    pub fn read(file: &mut File) -> Option<Self> {
        let mut start = [0; START.len() + blake3::OUT_LEN + size_of::<u32>()];
        file.read_exact(&mut start).ok()?;
        let length = u32::from_le_bytes(*start.strip_prefix(START)?.last_chunk()?);
        let mut json = vec![0; length.min(LARGEST_HEADER) as usize];
        file.read_exact(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

impl StoredResult {
    /// `None` if it is missing, damaged, in another format or for another key.
    pub fn open(path: &Path, key: &str) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut start = [0; START.len() + blake3::OUT_LEN];
        file.read_exact(&mut start).ok()?;
        let digest = Hasher::new().update_reader(&file).ok()?.finalize();
        if digest.as_bytes() != start.strip_prefix(START)? {
            return None;
        }
        file.rewind().ok()?;
        let header = ResultHeader::read(&mut file)?;
        (header.key.to_string() == key).then_some(Self { header, file })
    }

    /// Writes the result of a compile that has just ended.
    pub fn write(
        to: &mut File,
        call: &Examined,
        cost: Cost,
        diagnostics: &Diagnostics,
    ) -> io::Result<()> {
        let output = File::open(&call.output)?;
        let dependencies = call.dependency_file.as_ref().map(fs::read).transpose()?;
        let small_parts = [
            &dependencies.unwrap_or_default(),
            &diagnostics.stdout,
            &diagnostics.stderr,
        ];
        let [second, third, fourth] = small_parts.map(|part| part.len() as u64);
        let size = output.metadata()?.len();
        let header = serde_json::to_vec(&ResultHeader {
            key: call.key.clone(),
            source: call.source.to_string_lossy().into_owned(),
            cost,
            sizes: [size, second, third, fourth],
        })?;
        let length = u32::try_from(header.len()).map_err(io::Error::other)?;
        to.write_all(&[START, &[0; blake3::OUT_LEN], &length.to_le_bytes(), &header].concat())?;

        let mut encoder = zstd::Encoder::new(&mut *to, COMPRESSION_LEVEL)?;
        copy_exactly(&mut &output, size, &mut encoder)?;
        for part in small_parts {
            encoder.write_all(part)?;
        }
        encoder.finish()?;

        to.seek(SeekFrom::Start((START.len() + blake3::OUT_LEN) as u64))?;
        let digest = Hasher::new().update_reader(&*to)?.finalize();
        to.seek(SeekFrom::Start(START.len() as u64))?;
        to.write_all(digest.as_bytes())
    }

    /// Writes the call's files, each whole or not at all, and returns what nvcc printed.
    pub fn deliver(&self, to: &Path, dependency_file: Option<&Path>) -> io::Result<Diagnostics> {
        let mut parts = zstd::Decoder::with_buffer(BufReader::new(&self.file))?;
        let [output, dependencies, stdout, stderr] = self.header.sizes;
        let output = Draft::beside(to, |file| copy_exactly(&mut parts, output, file))?;
        if let Some(path) = dependency_file {
            Draft::beside(path, |file| copy_exactly(&mut parts, dependencies, file))?.finish()?;
        }
        let mut diagnostics = Diagnostics::default();
        copy_exactly(
            &mut parts,
            stdout.min(Diagnostics::LIMIT),
            &mut diagnostics.stdout,
        )?;
        copy_exactly(
            &mut parts,
            stderr.min(Diagnostics::LIMIT),
            &mut diagnostics.stderr,
        )?;
        output.finish()?;
        Ok(diagnostics)
    }
}

fn copy_exactly(from: &mut impl Read, size: u64, to: &mut impl Write) -> io::Result<()> {
    if io::copy(&mut from.take(size), to)? < size {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(())
}

/// A file that gets its real name once it is whole, and is otherwise removed.
pub struct Draft {
    path: PathBuf,
    destination: PathBuf,
}

impl Draft {
    pub const SUFFIX: &str = ".setup-cuda-draft";

    pub fn beside(
        destination: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let path = destination.with_file_name(files::unique() + Self::SUFFIX);
        let mut file = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(&path)?;
        let destination = destination.to_owned();
        let draft = Self { path, destination };
        let filled = fill(&mut file);
        drop(file);
        filled.map(|()| draft)
    }

    pub fn finish(self) -> io::Result<()> {
        fs::rename(&self.path, &self.destination)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
