//! Packs a store entry into frames on all cores. A file that is not as recorded fails the packing.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::format::{Frame, Index};
use crate::base::budget::{CORES, MIB, affordable, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::model::Blake3;
use crate::store::Entry;

// docs/dev/benchmark.md has the measurements behind the frame size and the level.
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

/// Compresses the entry's files, end to end in the listing's order, into the file at `path`.
fn write_frames(entry: &Entry, path: &Path, frame_size: usize) -> Result<Vec<Frame>> {
    let dir = entry.path_of("");
    let listing = &entry.contents.listing;
    let mut output = File::create(path).cannot("create", path)?;
    let frames_per_batch = affordable(LARGEST_BATCH.min(FRAMES_PER_CORE * *CORES), frame_size);
    let batch_size = frames_per_batch * frame_size;
    let mut batch = Vec::with_capacity(batch_size.min(listing.size() as usize));
    let mut frames = Vec::new();
    for (name, info) in &listing.files {
        let file = File::open(entry.path_of(name)).cannot("read", &dir)?;
        // Its size and time prove nothing: a step may have changed it through a hard link and kept
        // both.
        let mut hasher = blake3::Hasher::new();
        loop {
            let start = batch.len();
            let mut what_fits = (&file).take((batch_size - start) as u64);
            what_fits.read_to_end(&mut batch).cannot("read", &dir)?;
            hasher.update(&batch[start..]);
            if batch.len() < batch_size {
                break;
            }
            frames.extend(write_batch(&batch, frame_size, &mut output).cannot("write", path)?);
            batch.clear();
        }
        if Blake3::from(hasher.finalize()) != info.blake3 {
            return Err(Error::integrity(format!("a later step changed {name}")));
        }
    }
    frames.extend(write_batch(&batch, frame_size, &mut output).cannot("write", path)?);
    Ok(frames)
}

/// Cuts `batch` into frames, and compresses them side by side.
fn write_batch(batch: &[u8], frame_size: usize, output: &mut File) -> io::Result<Vec<Frame>> {
    let pieces: Vec<&[u8]> = batch.chunks(frame_size).collect();
    let compressed = map_parallel(&pieces, *CORES, |plain| {
        zstd::bulk::compress(plain, COMPRESSION_LEVEL)
    })?;
    let mut frames = Vec::new();
    for (plain, packed) in pieces.iter().zip(compressed) {
        output.write_all(&packed)?;
        frames.push(Frame {
            packed_size: packed.len() as u64,
            plain_size: plain.len() as u64,
        });
    }
    Ok(frames)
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
