//! Unpacks a tar archive as a stream, in bounded memory.

use std::cell::Cell;
use std::io::{self, Read};

use tar::{Archive, Entry, EntryType};

use super::error::{damaged, refused, special_file};
use super::tree::{EXECUTE_BITS, TreeWriter};
use crate::base::error::Result;

/// The tar crate holds long names and extended headers in memory, so they need a limit.
const MAX_HEADER_SIZE: u64 = 1 << 20;
/// The limit for the padding after the last entry.
const MAX_TRAILER_SIZE: u64 = 64 << 20;

/// Fails once more than `allowance` bytes are read. The tar crate owns the reader, so the
/// allowance is a `Cell` that can be renewed from outside.
struct LimitedReader<'a> {
    inner: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let Some(left) = self.allowance.get().checked_sub(length as u64) else {
            return Err(refused("it has a header of over 1 MiB").into());
        };
        self.allowance.set(left);
        Ok(length)
    }
}

pub fn extract(input: &mut dyn Read, tree: &TreeWriter) -> Result<()> {
    let allowance = Cell::new(MAX_HEADER_SIZE);
    let mut archive = Archive::new(LimitedReader {
        inner: input,
        allowance: &allowance,
    });
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        allowance.set(entry.size().saturating_add(MAX_HEADER_SIZE));
        extract_entry(&mut entry, tree)?;
        // The content of a skipped entry must not count against the next header.
        discard_rest(&mut entry)?;
        allowance.set(MAX_HEADER_SIZE);
    }
    // A decompressor verifies its checksum only when it reaches the end.
    allowance.set(MAX_TRAILER_SIZE);
    discard_rest(&mut archive.into_inner())
}

fn extract_entry(entry: &mut Entry<impl Read>, tree: &TreeWriter) -> Result<()> {
    let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    let size = entry.size();
    let header = entry.header();
    match header.entry_type() {
        EntryType::Regular | EntryType::Continuous => {
            let mtime = header.mtime().unwrap_or(0);
            let executable = header.mode().is_ok_and(|mode| mode & EXECUTE_BITS != 0);
            tree.file(&name, size, mtime, executable, entry)?;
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

fn discard_rest(input: &mut impl Read) -> Result<()> {
    io::copy(input, &mut io::sink()).map_err(damaged)?;
    Ok(())
}
