//! Tar, as a stream.

use std::cell::Cell;
use std::io::{self, Read};

use tar::EntryType;

use super::{TreeWriter, damaged, refused};
use crate::base::error::Result;

/// The tar crate holds long names and extended headers in memory, so they need a limit.
const LONGEST_HEADER: u64 = 1 << 20;

struct LimitedReader<'a> {
    inner: &'a mut dyn Read,
    allowance: &'a Cell<u64>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance
            .set(left.ok_or_else(|| refused("it has a header of over 1 MiB"))?);
        Ok(length)
    }
}

pub fn extract(input: &mut dyn Read, tree: &TreeWriter) -> Result<()> {
    let allowance = Cell::new(LONGEST_HEADER);
    let mut archive = tar::Archive::new(LimitedReader {
        inner: input,
        allowance: &allowance,
    });
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        allowance.set(entry.size().saturating_add(LONGEST_HEADER));
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let target =
            String::from_utf8_lossy(&entry.link_name_bytes().unwrap_or_default()).into_owned();
        let (header, size) = (entry.header(), entry.size());
        let (mtime, executable) = (
            header.mtime().unwrap_or(0),
            header.mode().is_ok_and(|mode| mode & 0o111 != 0),
        );
        match header.entry_type() {
            EntryType::Regular | EntryType::Continuous => {
                tree.file(&name, size, mtime, executable, &mut entry)?;
            }
            EntryType::Symlink if size == 0 => tree.link(&name, &target)?,
            EntryType::Link if size == 0 => tree.hard_link(&name, &target)?,
            EntryType::Directory | EntryType::XGlobalHeader => drop(tree.count(&name, size)?),
            _ => {
                return Err(refused(format!(
                    "`{name}` is a device or another special file"
                )));
            }
        }
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(LONGEST_HEADER);
    }
    // The padding leads up to the compressor's checksum.
    allowance.set(64 * LONGEST_HEADER);
    io::copy(&mut archive.into_inner(), &mut io::sink())
        .map(drop)
        .map_err(damaged)
}
