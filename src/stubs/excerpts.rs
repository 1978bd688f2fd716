//! The parts of a file that were kept as it went by, for the `object` crate to read.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use object::ReadRef;

use super::StubError;
use crate::base::budget::MIB;
use crate::base::stream::Stream;

/// cuDNN 8 has the largest tables that we know of, and needs a third of this.
const MAX_KEPT_BYTES: u64 = 96 * MIB as u64;

pub struct Excerpts {
    /// By their offsets in the file. There is a gap between any two.
    parts: BTreeMap<u64, Vec<u8>>,
    file_size: u64,
}

impl Excerpts {
    pub fn new(head: Vec<u8>, file_size: u64) -> Self {
        Self {
            parts: BTreeMap::from([(0, head)]),
            file_size,
        }
    }

    /// Reads on from `content`, and keeps what has not yet gone by of the `ranges`.
    pub fn keep(
        &mut self,
        mut ranges: Vec<Range<u64>>,
        content: &mut dyn Stream,
    ) -> Result<(), StubError> {
        ranges.sort_by_key(|range| range.start);
        for range in ranges {
            let position = self.position();
            let start = range.start.max(position);
            let length = range.end.min(self.file_size).saturating_sub(start);
            if length == 0 {
                continue;
            }
            if length > MAX_KEPT_BYTES.saturating_sub(self.kept_bytes()) {
                return Err(StubError::too_large());
            }
            if start > position {
                content.skip(start - position)?;
                self.parts.insert(start, Vec::new());
            }
            content.will_read(length);
            if let Some(part) = self.parts.values_mut().next_back() {
                part.reserve_exact(length as usize);
                content.take(length).read_to_end(part)?;
            }
        }
        Ok(())
    }

    /// How much of the file has gone by.
    fn position(&self) -> u64 {
        let last = self.parts.last_key_value();
        last.map_or(0, |(offset, part)| offset + part.len() as u64)
    }

    fn kept_bytes(&self) -> u64 {
        self.parts.values().map(|part| part.len() as u64).sum()
    }

    /// The bytes from `offset` to the next gap.
    fn bytes_from(&self, offset: u64) -> Result<&[u8], ()> {
        let (start, part) = self.parts.range(..=offset).next_back().ok_or(())?;
        part.get((offset - start) as usize..).ok_or(())
    }
}

impl<'a> ReadRef<'a> for &'a Excerpts {
    fn len(self) -> Result<u64, ()> {
        Ok(self.file_size)
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.bytes_from(offset)?.read_bytes_at(0, size)
    }

    fn read_bytes_at_until(self, range: Range<u64>, delimiter: u8) -> Result<&'a [u8], ()> {
        let bytes = self.bytes_from(range.start)?;
        let length = range.end.saturating_sub(range.start);
        bytes.read_bytes_at_until(0..length.min(bytes.len() as u64), delimiter)
    }
}
