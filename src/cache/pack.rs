//! Packs a store entry into frames on all cores, checking each file as it is read.

use std::collections::btree_map;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use zstd::zstd_safe::CParameter;

use super::format::{Index, WINDOW_LOG};
use crate::budget::{CORES, MIB, locked, map_parallel};
use crate::error::{Error, IoResult, Result};
use crate::store::{Entry, FileFacts};

/// docs/performance.md has the measurements behind these.
pub const FRAME: usize = 32 * MIB;
const LEVEL: i32 = 1;

pub struct Packed {
    header: Vec<u8>,
    frames: Vec<PathBuf>,
    pub size: u64,
}

impl Packed {
    pub fn reader(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        let header: Box<dyn Read + Send> = Box::new(self.header.as_slice());
        self.frames.iter().try_fold(header, |all, frame| Ok(Box::new(all.chain(File::open(frame)?)) as _))
    }
}

pub fn pack(entry: &Entry, scratch: &Path, frame_size: usize) -> Result<Packed> {
    let listing = &entry.contents.listing;
    let source = Mutex::new((0, Files { entry, remaining: listing.files.iter(), current: None }));
    let path_of = |number: usize| scratch.join(format!("frame-{number}"));
    let spare_buffers = Mutex::new(Vec::new());
    let pack_next = |(): &()| {
        let (mut plain, mut packed): (Vec<u8>, Vec<u8>) = locked(&spare_buffers).pop().unwrap_or_default();
        plain.clear();
        let number = {
            let (next, files) = &mut *locked(&source);
            plain.reserve(frame_size.min(listing.size() as usize));
            files.take(frame_size as u64).read_to_end(&mut plain).cannot("read", &entry.path_of(""))?;
            std::mem::replace(next, *next + 1)
        };
        compress(&plain, &mut packed)
            .and_then(|()| std::fs::write(path_of(number), &packed))
            .cannot("write", scratch)?;
        let sizes = (packed.len() as u64, plain.len() as u64);
        locked(&spare_buffers).push((plain, packed));
        Ok::<_, Error>((number, sizes))
    };
    let mut frames = map_parallel(
        &vec![(); listing.size().div_ceil(frame_size as u64) as usize],
        (*CORES).min(4),
        pack_next,
    )?;
    // The last file is checked on reading past its end.
    io::copy(&mut locked(&source).1, &mut io::sink()).cannot("read", &entry.path_of(""))?;
    frames.sort_unstable();

    let (key, downloads) = (entry.key.clone(), entry.contents.downloads.clone());
    let index = Index {
        key,
        downloads,
        listing: listing.clone(),
        frames: frames.iter().map(|(_, sizes)| *sizes).collect(),
    };
    let header = index.to_bytes().cannot("write", scratch)?;
    Ok(Packed {
        size: header.len() as u64 + index.packed_size(),
        header,
        frames: (0..frames.len()).map(path_of).collect(),
    })
}

fn compress(plain: &[u8], packed: &mut Vec<u8>) -> io::Result<()> {
    let mut compressor = zstd::bulk::Compressor::new(LEVEL)?;
    compressor.set_parameter(CParameter::WindowLog(WINDOW_LOG))?;
    compressor.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
    packed.clear();
    packed.reserve(zstd::zstd_safe::compress_bound(plain.len()));
    compressor.compress_to_buffer(plain, packed).map(drop)
}

/// An entry's files, end to end. A step may have changed one through a hard link and kept its
/// size and time, so each is hashed from the very bytes that are packed.
struct Files<'a> {
    entry: &'a Entry,
    remaining: btree_map::Iter<'a, String, FileFacts>,
    current: Option<(&'a String, &'a FileFacts, File, Box<blake3::Hasher>)>,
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
                if *hasher.finalize().to_hex() != facts.blake3 {
                    return Err(Error::integrity(format!("a later step changed {name}")).into());
                }
            }
            let Some((name, facts)) = self.remaining.next() else { return Ok(0) };
            self.current = Some((name, facts, File::open(self.entry.path_of(name))?, Box::default()));
        }
    }
}
