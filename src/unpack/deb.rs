//! A Debian package: its files, and none of its scripts.

use std::io::Read;
use std::path::Path;

use super::{TreeWriter, damaged, refused};
use crate::base::error::Result;

pub fn extract(
    input: &mut (dyn Read + Send),
    tree: &TreeWriter,
    scratch: &Path,
    digest_follows: bool,
) -> Result<()> {
    let mut archive = ar::Archive::new(input);
    while let Some(member) = archive.next_entry() {
        let mut member = member.map_err(damaged)?;
        if member.header().identifier().starts_with(b"data.tar") {
            let mut head = Vec::new();
            member
                .by_ref()
                .take(2)
                .read_to_end(&mut head)
                .map_err(damaged)?;
            if head == b"!<" {
                break;
            }
            return super::unpack(
                &mut head.as_slice().chain(member),
                tree,
                scratch,
                digest_follows,
            );
        }
    }
    Err(refused("it has no data.tar"))
}
