//! Every archive format, behind one safe writer. The format is told by content, not by name.

mod deb;
mod folder;
pub mod parallel;
mod tar;
mod tree;
mod xz;
mod zip;

use std::io::{self, BufReader, Read};
use std::path::Path;

pub use self::folder::import;
pub use self::tree::TreeWriter;
pub use self::zip::extract as extract_zip;
use crate::base::budget::Chunk;
use crate::base::error::{Error, IoResult, Result};
use crate::base::files;

/// Unpacks a stream. Only a zip touches the disk first, in `scratch`: its index is at its end.
/// With `digest_follows`, the caller checks a digest, so the format's own checksum is skipped.
pub fn unpack(
    input: &mut (dyn Read + Send),
    tree: &TreeWriter,
    scratch: &Path,
    digest_follows: bool,
) -> Result<()> {
    let mut head = Vec::new();
    input.take(262).read_to_end(&mut head).map_err(damaged)?;
    let mut whole = BufReader::with_capacity(Chunk::CAPACITY, head.as_slice().chain(input));
    match head.as_slice() {
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => parallel::run(
            |lanes| xz::split(&mut whole, lanes, digest_follows),
            |plain| tar::extract(plain, tree),
        ),
        [0x1f, 0x8b, ..] => tar::extract(&mut flate2::bufread::MultiGzDecoder::new(whole), tree),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => tar::extract(
            &mut zstd::Decoder::with_buffer(whole).map_err(damaged)?,
            tree,
        ),
        [b'P', b'K', ..] => {
            let path = scratch.join("archive.zip");
            files::create(&path)
                .and_then(|mut file| io::copy(&mut whole, &mut file))
                .cannot("write", &path)?;
            zip::extract(&path, tree)?;
            files::remove(&path)
        }
        _ if head.starts_with(b"!<arch>\n") => {
            deb::extract(&mut whole, tree, scratch, digest_follows)
        }
        _ if head.ends_with(b"ustar") => tar::extract(&mut whole, tree),
        _ => Err(refused(
            "it is not a zip, tar, tgz, tar.xz, tar.zst or deb archive",
        )),
    }
}

/// A failure to read an archive, unless it only carries an error from further up.
pub fn damaged(cause: io::Error) -> Error {
    cause
        .downcast()
        .unwrap_or_else(|cause| refused(format!("it is damaged: {cause}")))
}

pub fn refused(why: impl std::fmt::Display) -> Error {
    Error::integrity(format!("the archive is refused: {why}"))
        .hint("nothing of it was installed; check the file, or the mirror that serves it")
}
