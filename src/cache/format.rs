//! The layout of an entry. docs/caching.md describes it.
//!
//! The index is at the front because Azure serves no suffix ranges. The frames are independent,
//! so they decode side by side while later ones still arrive.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::model::{Listing, Observed};
use crate::unpack::damaged;

pub const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"SETUPCUD";
/// The largest window that a frame may ask for: 32 MiB.
pub const WINDOW_LOG: u32 = 25;
const LARGEST_INDEX: u64 = 64 << 20;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// The store's key.
    pub key: String,
    pub downloads: Vec<Option<Observed>>,
    /// The frames hold these files, in this order, end to end.
    pub listing: Listing,
    /// Each frame's packed and plain size.
    pub frames: Vec<(u64, u64)>,
}

impl Index {
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 3)?;
        encoder.include_checksum(true)?;
        serde_json::to_writer(io::BufWriter::new(&mut encoder), self)?;
        let packed = encoder.finish()?;
        Ok([
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &(packed.len() as u32).to_le_bytes(),
            &packed,
        ]
        .concat())
    }

    pub fn read(input: &mut impl Read) -> Result<Self> {
        let (mut magic, mut version, mut length) = ([0; 8], [0; 4], [0; 4]);
        [&mut magic[..], &mut version, &mut length]
            .into_iter()
            .try_for_each(|field| input.read_exact(field))
            .map_err(damaged)?;
        if magic != *MAGIC || u32::from_le_bytes(version) != VERSION {
            return Err(Error::integrity("the entry is not in our format"));
        }
        let mut json = Vec::new();
        let decoder =
            zstd::Decoder::new(input.take(u32::from_le_bytes(length).into())).map_err(damaged)?;
        decoder
            .take(LARGEST_INDEX)
            .read_to_end(&mut json)
            .map_err(damaged)?;
        let index: Self = serde_json::from_slice(&json).map_err(|cause| damaged(cause.into()))?;
        let plain = index
            .frames
            .iter()
            .fold(0, |sum, (_, plain)| plain.saturating_add(sum));
        match index.listing.is_safe() && plain == index.listing.size() {
            true => Ok(index),
            false => Err(Error::integrity("the entry's index is unsound")),
        }
    }

    pub fn packed_size(&self) -> u64 {
        self.frames
            .iter()
            .fold(0, |sum, (packed, _)| packed.saturating_add(sum))
    }
}
