//! Every archive format, behind one safe writer. The format is told by content, not by name.

mod deb;
mod demand;
mod error;
mod folder;
pub mod parallel;
mod tar;
mod tree;
mod xz;
mod zip;

use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

pub use self::error::{damaged, refused};
pub use self::folder::{Originals, import};
pub use self::tree::{Filter, Treatment, TreeWriter};
pub use self::xz::Checksums;
pub use self::zip::{extract as extract_zip, extract_some as extract_from_zip};
use crate::base::budget::Chunk;
use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::base::stream::Sequential;

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const ZIP_MAGIC: &[u8] = b"PK";
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
/// Enough to tell the format. Tar's magic ends here, and the others are at the start.
const HEAD_LENGTH: usize = TAR_MAGIC_OFFSET + TAR_MAGIC.len();

/// Unpacks a stream into `tree`. `scratch` is a folder for temporary files.
pub fn unpack(
    input: &mut (dyn Read + Send),
    tree: &TreeWriter,
    scratch: &Path,
    checksums: Checksums,
) -> Result<()> {
    let mut head = Vec::new();
    input
        .take(HEAD_LENGTH as u64)
        .read_to_end(&mut head)
        .map_err(damaged)?;
    let mut whole = BufReader::with_capacity(Chunk::CAPACITY, head.as_slice().chain(input));
    if head.starts_with(XZ_MAGIC) {
        parallel::run(
            |decoders| xz::split(&mut whole, decoders, checksums),
            |decoded| match checksums {
                Checksums::Skip => tar::extract(decoded, tree),
                // A block's checksum is verified only if it is read to its end.
                Checksums::Verify => tar::extract(&mut Sequential(decoded), tree),
            },
        )
    } else if head.starts_with(GZIP_MAGIC) {
        tar::extract(&mut Sequential(MultiGzDecoder::new(whole)), tree)
    } else if head.starts_with(ZSTD_MAGIC) {
        let decoded = zstd::Decoder::with_buffer(whole).map_err(damaged)?;
        tar::extract(&mut Sequential(decoded), tree)
    } else if head.starts_with(ZIP_MAGIC) {
        unpack_zip(&mut whole, tree, scratch)
    } else if head.starts_with(deb::MAGIC) {
        deb::with_data(&mut whole, |data| unpack(data, tree, scratch, checksums))
    } else if head.ends_with(TAR_MAGIC) {
        tar::extract(&mut Sequential(whole), tree)
    } else {
        Err(refused(
            "it is not a zip, tar, tgz, tar.xz, tar.zst or deb archive",
        ))
    }
}

/// A zip's index is at its end, so the stream goes to the disk first.
fn unpack_zip(input: &mut impl Read, tree: &TreeWriter, scratch: &Path) -> Result<()> {
    let path = scratch.join("archive.zip");
    files::create(&path)
        .and_then(|mut file| io::copy(input, &mut file))
        .cannot("write", &path)?;
    zip::extract(&path, tree)?;
    files::remove(&path)
}
