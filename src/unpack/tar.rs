//! Unpacks a tar archive as a stream, in bounded memory.

use std::cell::{Cell, RefCell};
use std::io::{self, Read, Seek, SeekFrom};

use tar::{Archive, Entry, EntryType};

use super::error::{damaged, refused, special_file};
use super::tree::{EXECUTE_BITS, TreeWriter};
use crate::base::error::Result;
use crate::base::stream::Stream;

/// The tar crate holds long names and extended headers in memory, so they need a limit.
const MAX_HEADER_SIZE: u64 = 1 << 20;
/// The limit for the padding after the last entry.
const MAX_TRAILER_SIZE: u64 = 64 << 20;

/// The archive's bytes. The tar crate reads the headers, but cannot skip within a file. So files
/// are read directly, and the crate then seeks to the next header.
struct Input<'a> {
    stream: RefCell<&'a mut dyn Stream>,
    offset: Cell<u64>,
}

impl Read for &Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.borrow_mut().read(buffer)?;
        self.offset.set(self.offset.get() + length as u64);
        Ok(length)
    }
}

impl Stream for &Input<'_> {
    fn skip(&mut self, length: u64) -> io::Result<()> {
        self.stream.borrow_mut().skip(length)?;
        self.offset.set(self.offset.get() + length);
        Ok(())
    }

    fn will_read(&mut self, length: u64) {
        self.stream.borrow_mut().will_read(length);
    }
}

/// What the tar crate sees of the input.
struct HeaderReader<'a, 'b> {
    input: &'a Input<'b>,
    /// Where the crate takes itself to be.
    offset: u64,
    /// How much more it may read. The crate owns this reader, so it is renewed through a `Cell`.
    allowance: &'a Cell<u64>,
}

impl Read for HeaderReader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.offset += length as u64;
        let Some(left) = self.allowance.get().checked_sub(length as u64) else {
            return Err(refused("it has a header of over 1 MiB").into());
        };
        self.allowance.set(left);
        Ok(length)
    }
}

impl Seek for HeaderReader<'_, '_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        if let SeekFrom::Current(distance) = to
            && let Some(target) = self.offset.checked_add_signed(distance)
            && let Some(length) = target.checked_sub(self.input.offset.get())
        {
            self.input.skip(length)?;
            self.offset = target;
            return Ok(target);
        }
        Err(io::Error::other("an entry starts inside another"))
    }
}

pub fn extract(stream: &mut dyn Stream, tree: &TreeWriter) -> Result<()> {
    if tree.keeps_everything() {
        stream.will_read(u64::MAX);
    }
    let input = Input {
        stream: RefCell::new(stream),
        offset: Cell::new(0),
    };
    let allowance = Cell::new(MAX_HEADER_SIZE);
    let mut archive = Archive::new(HeaderReader {
        input: &input,
        offset: 0,
        allowance: &allowance,
    });
    for entry in archive.entries_with_seek().map_err(damaged)? {
        extract_entry(&entry.map_err(damaged)?, &mut &input, tree)?;
        allowance.set(MAX_HEADER_SIZE);
    }
    // A decompressor verifies its checksum only when it reaches the end.
    allowance.set(MAX_TRAILER_SIZE);
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

fn extract_entry(
    entry: &Entry<impl Read>,
    content: &mut dyn Stream,
    tree: &TreeWriter,
) -> Result<()> {
    let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    let size = entry.size();
    let header = entry.header();
    match header.entry_type() {
        EntryType::Regular | EntryType::Continuous => {
            let mtime = header.mtime().unwrap_or(0);
            let executable = header.mode().is_ok_and(|mode| mode & EXECUTE_BITS != 0);
            tree.file(&name, size, mtime, executable, content)?;
            Ok(())
        }
        EntryType::Symlink if size == 0 => tree.link(&name, &link_target(entry)),
        EntryType::Link if size == 0 => tree.hard_link(&name, &link_target(entry)),
        EntryType::Directory | EntryType::XGlobalHeader => tree.skip(&name, size),
        _ => Err(special_file(&name)),
    }
}

fn link_target(entry: &Entry<impl Read>) -> String {
    let target = entry.link_name_bytes().unwrap_or_default();
    String::from_utf8_lossy(&target).into_owned()
}
