//! Packs a store entry into frames on all cores, checking each file as it is read.

use std::collections::btree_map;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::format::Index;
use crate::base::budget::{CORES, MIB, map_parallel};
use crate::base::error::{Error, IoResult, Result};
use crate::model::FileInfo;
use crate::store::Entry;

/// docs/performance.md has the measurements behind these.
pub const FRAME: usize = 8 * MIB;
const LEVEL: i32 = 3;

pub struct Packed {
    header: Vec<u8>,
    frames: PathBuf,
    pub size: u64,
}

impl Packed {
    pub fn reader(&self) -> io::Result<impl Read + Send> {
        Ok(self.header.as_slice().chain(File::open(&self.frames)?))
    }
}

pub fn pack(entry: &Entry, scratch: &Path, frame_size: usize) -> Result<Packed> {
    let (listing, path) = (&entry.contents.listing, scratch.join("frames"));
    let mut source = Files {
        entry,
        remaining: listing.files.iter(),
        current: None,
    };
    let (mut file, mut frames) = (File::create(&path).cannot("create", &path)?, Vec::new());
    // Two frames for each core keep them all busy when some frames are slower than others.
    let mut batch = vec![Vec::new(); 2 * (*CORES).min(6)];
    loop {
        for plain in &mut batch {
            plain.clear();
            (&mut source)
                .take(frame_size as u64)
                .read_to_end(plain)
                .cannot("read", &entry.path_of(""))?;
        }
        let filled = &batch[..batch.iter().take_while(|plain| !plain.is_empty()).count()];
        if filled.is_empty() {
            break;
        }
        let packed = map_parallel(filled, *CORES, |plain| zstd::bulk::compress(plain, LEVEL))
            .cannot("write", &path)?;
        for (plain, packed) in filled.iter().zip(packed) {
            file.write_all(&packed).cannot("write", &path)?;
            frames.push((packed.len() as u64, plain.len() as u64));
        }
    }
    let (key, downloads) = (entry.key.clone(), entry.contents.downloads.clone());
    let index = Index {
        key,
        downloads,
        listing: listing.clone(),
        frames,
    };
    let header = index.to_bytes().cannot("write", &path)?;
    Ok(Packed {
        size: header.len() as u64 + index.packed_size(),
        header,
        frames: path,
    })
}

/// An entry's files, end to end. A step may have changed one through a hard link and kept its
/// size and time, so each is hashed from the very bytes that are packed.
struct Files<'a> {
    entry: &'a Entry,
    remaining: btree_map::Iter<'a, String, FileInfo>,
    current: Option<(&'a String, &'a FileInfo, File, Box<blake3::Hasher>)>,
}

impl Read for Files<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((name, facts, file, hasher)) = &mut self.current {
                let length = file.read(buffer)?;
                hasher.update(&buffer[..length]);
                if length > 0 || buffer.is_empty() {
                    return Ok(length);
                }
                if facts.blake3 != hasher.finalize().into() {
                    return Err(Error::integrity(format!("a later step changed {name}")).into());
                }
            }
            let Some((name, facts)) = self.remaining.next() else {
                return Ok(0);
            };
            self.current = Some((
                name,
                facts,
                File::open(self.entry.path_of(name))?,
                Box::default(),
            ));
        }
    }
}
