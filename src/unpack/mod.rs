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
pub use self::zip::extract as extract_zip;
use crate::base::budget::Chunk;
use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::base::stream::Sequential;

const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;
/// Enough to tell the format. Tar's magic ends here, and the others are at the start.
const HEAD_LENGTH: usize = TAR_MAGIC_OFFSET + TAR_MAGIC.len();

enum Format {
    Tar,
    TarGzip,
    TarXz,
    TarZstd,
    Zip,
    Deb,
}

impl Format {
    fn detect(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"\xfd7zXZ\0") {
            Some(Self::TarXz)
        } else if head.starts_with(b"\x1f\x8b") {
            Some(Self::TarGzip)
        } else if head.starts_with(b"\x28\xb5\x2f\xfd") {
            Some(Self::TarZstd)
        } else if head.starts_with(b"PK") {
            Some(Self::Zip)
        } else if head.starts_with(deb::MAGIC) {
            Some(Self::Deb)
        } else if head.ends_with(TAR_MAGIC) {
            Some(Self::Tar)
        } else {
            None
        }
    }
}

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
    let Some(format) = Format::detect(&head) else {
        return Err(refused(
            "it is not a zip, tar, tgz, tar.xz, tar.zst or deb archive",
        ));
    };
    let mut whole = BufReader::with_capacity(Chunk::CAPACITY, head.as_slice().chain(input));
    match format {
        Format::Tar => tar::extract(&mut Sequential(whole), tree),
        Format::TarGzip => tar::extract(&mut Sequential(MultiGzDecoder::new(whole)), tree),
        Format::TarZstd => {
            let decoded = zstd::Decoder::with_buffer(whole).map_err(damaged)?;
            tar::extract(&mut Sequential(decoded), tree)
        }
        Format::TarXz => parallel::run(
            |decoders| xz::split(&mut whole, decoders, checksums),
            |decoded| match checksums {
                Checksums::Skip => tar::extract(decoded, tree),
                // A block's checksum is verified only if it is read to its end.
                Checksums::Verify => tar::extract(&mut Sequential(decoded), tree),
            },
        ),
        Format::Zip => unpack_zip(&mut whole, tree, scratch),
        Format::Deb => deb::with_data(&mut whole, |data| unpack(data, tree, scratch, checksums)),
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
