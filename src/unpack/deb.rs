//! Finds the files in a Debian package. Its scripts are never read.

use std::io::Read;

use super::error::{damaged, refused};
use crate::base::error::Result;

/// A Debian package is an `ar` archive.
pub const MAGIC: &[u8] = b"!<arch>\n";

/// Calls `unpack` with the package's `data.tar`, which may be compressed.
pub fn with_data(
    input: &mut (dyn Read + Send),
    unpack: impl FnOnce(&mut (dyn Read + Send)) -> Result<()>,
) -> Result<()> {
    let mut archive = ar::Archive::new(input);
    while let Some(member) = archive.next_entry() {
        let mut member = member.map_err(damaged)?;
        if !member.header().identifier().starts_with(b"data.tar") {
            continue;
        }
        let mut head = Vec::new();
        let mut start_of_member = member.by_ref().take(MAGIC.len() as u64);
        start_of_member.read_to_end(&mut head).map_err(damaged)?;
        // Packages within packages could make `unpack` recurse until the stack overflows.
        if head == MAGIC {
            break;
        }
        return unpack(&mut head.as_slice().chain(member));
    }
    Err(refused("it has no data.tar"))
}
