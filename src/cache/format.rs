//! The layout of a cache entry: a header with the index, then frames. See docs/dev/formats.md.
//!
//! The index is at the front because Azure serves no suffix ranges. The frames are independent,
//! so they decode side by side while later ones still arrive.

use std::io::{self, BufWriter, Read};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::model::{Listing, Observed};
use crate::unpack::damaged;

pub const VERSION: u32 = 1;
const MAGIC: [u8; 8] = *b"SETUPCUD";
/// The largest window that a frame may ask for, as a power of two: 32 MiB.
pub const WINDOW_LOG: u32 = 25;
const LARGEST_INDEX: u64 = 64 << 20;
const INDEX_COMPRESSION_LEVEL: i32 = 3;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// The store's key.
    pub key: String,
    pub downloads: Vec<Option<Observed>>,
    /// The frames hold these files, in this order, end to end.
    pub listing: Listing,
    pub frames: Vec<Frame>,
}

/// One zstd frame. It is stored as the pair `[packed_size, plain_size]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u64; 2]", into = "[u64; 2]")]
pub struct Frame {
    pub packed_size: u64,
    pub plain_size: u64,
}

impl Index {
    /// The entry's header: the magic, the version, the index's length and the compressed index.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), INDEX_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        serde_json::to_writer(BufWriter::new(&mut encoder), self)?;
        let compressed = encoder.finish()?;

        let mut header = MAGIC.to_vec();
        header.extend(VERSION.to_le_bytes());
        header.extend((compressed.len() as u32).to_le_bytes());
        header.extend(compressed);
        Ok(header)
    }

    /// Reads and checks an entry's header, and leaves `input` at the first frame.
    pub fn read(input: &mut impl Read) -> Result<Self> {
        let magic = read_array(input)?;
        let version = u32::from_le_bytes(read_array(input)?);
        let length = u32::from_le_bytes(read_array(input)?);
        if magic != MAGIC || version != VERSION {
            return Err(Error::integrity("the entry is not in our format"));
        }
        let index = Self::decompress(input.take(length.into())).map_err(damaged)?;
        if !index.listing.is_safe() || index.plain_size() != index.listing.size() {
            return Err(Error::integrity("the entry's index is invalid"));
        }
        Ok(index)
    }

    fn decompress(compressed: impl Read) -> io::Result<Self> {
        let decoder = zstd::Decoder::new(compressed)?;
        let mut json = Vec::new();
        decoder.take(LARGEST_INDEX).read_to_end(&mut json)?;
        Ok(serde_json::from_slice(&json)?)
    }

    pub fn packed_size(&self) -> u64 {
        let sizes = self.frames.iter().map(|frame| frame.packed_size);
        sizes.reduce(u64::saturating_add).unwrap_or(0)
    }

    fn plain_size(&self) -> u64 {
        let sizes = self.frames.iter().map(|frame| frame.plain_size);
        sizes.reduce(u64::saturating_add).unwrap_or(0)
    }
}

fn read_array<const LENGTH: usize>(input: &mut impl Read) -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    input.read_exact(&mut bytes).map_err(damaged)?;
    Ok(bytes)
}

impl From<[u64; 2]> for Frame {
    fn from([packed_size, plain_size]: [u64; 2]) -> Self {
        Self {
            packed_size,
            plain_size,
        }
    }
}

impl From<Frame> for [u64; 2] {
    fn from(frame: Frame) -> Self {
        [frame.packed_size, frame.plain_size]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_stored_as_a_pair() {
        let frame = Frame {
            packed_size: 3,
            plain_size: 8,
        };
        assert_eq!(serde_json::to_string(&frame).unwrap(), "[3,8]");
        assert_eq!(serde_json::from_str::<Frame>("[3,8]").unwrap(), frame);
    }
}
