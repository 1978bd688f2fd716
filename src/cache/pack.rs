//! Packs a store entry into frames on all cores. A file that is not as recorded fails the packing.

use std::collections::btree_map;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::format::{Frame, Index};
use crate::base::budget::{CORES, MIB, affordable, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::model::{Blake3, FileInfo};
use crate::store::Entry;

// docs/performance.md has the measurements behind the frame size and the level.
pub const FRAME_SIZE: usize = 8 * MIB;
const COMPRESSION_LEVEL: i32 = 3;
/// Two frames for each core keep them all busy when some frames are slower than others.
const FRAMES_PER_CORE: usize = 2;
/// Bounds the memory that a batch of frames takes.
const LARGEST_BATCH: usize = 12;

/// A cache entry that is ready to upload: its header in memory, and its frames in a file.
pub struct Packed {
    header: Vec<u8>,
    frames_file: PathBuf,
    pub size: u64,
}

impl Packed {
    /// `rest_size` is that of the file.
    pub fn new(header: Vec<u8>, frames_file: PathBuf, rest_size: u64) -> Self {
        Self {
            size: header.len() as u64 + rest_size,
            header,
            frames_file,
        }
    }

    /// The entry's bytes from `offset` on.
    pub fn reader_at(&self, offset: u64) -> io::Result<impl Read> {
        let header_size = self.header.len() as u64;
        let rest_of_header = &self.header[offset.min(header_size) as usize..];
        let mut frames = File::open(&self.frames_file)?;
        frames.seek(SeekFrom::Start(offset.saturating_sub(header_size)))?;
        Ok(rest_of_header.chain(frames))
    }
}

pub fn pack(entry: &Entry, scratch: &Path, frame_size: usize) -> Result<Packed> {
    let frames_file = scratch.join("frames");
    let index = Index {
        key: entry.key.clone(),
        downloads: entry.contents.downloads.clone(),
        listing: entry.contents.listing.clone(),
        frames: write_frames(entry, &frames_file, frame_size)?,
    };
    let header = index.to_bytes().cannot("write", &frames_file)?;
    Ok(Packed::new(header, frames_file, index.packed_size()))
}

/// Compresses the entry's files into the file at `path`, one batch of frames at a time.
fn write_frames(entry: &Entry, path: &Path, frame_size: usize) -> Result<Vec<Frame>> {
    let mut input = EntryReader::new(entry);
    let mut output = File::create(path).cannot("create", path)?;
    let batch_size = affordable(LARGEST_BATCH.min(FRAMES_PER_CORE * *CORES), frame_size);
    let mut buffers = vec![Vec::new(); batch_size];
    let mut frames = Vec::new();
    loop {
        let batch = read_batch(&mut input, &mut buffers, frame_size);
        let batch = batch.cannot("read", &entry.path_of(""))?;
        if batch.is_empty() {
            return Ok(frames);
        }
        let compressed = map_parallel(batch, *CORES, |plain| {
            zstd::bulk::compress(plain, COMPRESSION_LEVEL).cannot("write", path)
        })?;
        for (plain, packed) in batch.iter().zip(compressed) {
            output.write_all(&packed).cannot("write", path)?;
            frames.push(Frame {
                packed_size: packed.len() as u64,
                plain_size: plain.len() as u64,
            });
        }
    }
}

/// Reads one frame into each buffer until the input ends, and returns the buffers that were filled.
fn read_batch<'a>(
    input: &mut impl Read,
    buffers: &'a mut [Vec<u8>],
    frame_size: usize,
) -> io::Result<&'a [Vec<u8>]> {
    let mut filled = 0;
    for buffer in buffers.iter_mut() {
        buffer.clear();
        input.take(frame_size as u64).read_to_end(buffer)?;
        if buffer.is_empty() {
            break;
        }
        filled += 1;
    }
    Ok(&buffers[..filled])
}

/// Reads an entry's files end to end, in the listing's order.
struct EntryReader<'a> {
    entry: &'a Entry,
    remaining: btree_map::Iter<'a, String, FileInfo>,
    current: Option<CheckedFile<'a>>,
}

impl<'a> EntryReader<'a> {
    fn new(entry: &'a Entry) -> Self {
        Self {
            entry,
            remaining: entry.contents.listing.files.iter(),
            current: None,
        }
    }
}

impl Read for EntryReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Below, a read of no bytes means the end of a file.
        if buffer.is_empty() {
            return Ok(0);
        }
        loop {
            if let Some(file) = &mut self.current {
                let length = file.read(buffer)?;
                if length > 0 {
                    return Ok(length);
                }
                file.check_hash()?;
            }
            let Some((name, info)) = self.remaining.next() else {
                return Ok(0);
            };
            self.current = Some(CheckedFile {
                name,
                expected: info.blake3,
                file: File::open(self.entry.path_of(name))?,
                hasher: blake3::Hasher::new(),
            });
        }
    }
}

/// A file that is hashed as it is packed. Its size and time prove nothing: a step may have changed
/// it through a hard link and kept both.
struct CheckedFile<'a> {
    name: &'a str,
    expected: Blake3,
    file: File,
    hasher: blake3::Hasher,
}

impl CheckedFile<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.hasher.update(&buffer[..length]);
        Ok(length)
    }

    fn check_hash(&self) -> Result<()> {
        if Blake3::from(self.hasher.finalize()) != self.expected {
            let message = format!("a later step changed {}", self.name);
            return Err(Error::integrity(message));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_can_start_in_the_header_or_in_the_frames() {
        let dir = tempfile::tempdir().unwrap();
        let packed = Packed {
            header: b"head".to_vec(),
            frames_file: dir.path().join("frames"),
            size: 10,
        };
        std::fs::write(&packed.frames_file, "frames").unwrap();
        for offset in 0..=packed.size {
            let rest = io::read_to_string(packed.reader_at(offset).unwrap()).unwrap();
            assert_eq!(rest, "headframes"[offset as usize..]);
        }
    }
}
