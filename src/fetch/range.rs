//! Byte ranges, and what a response's headers say of them.

use bytes::{Buf, Bytes};
use reqwest::header::CONTENT_RANGE;
use reqwest::{Response, StatusCode};

/// How much one request asks for, where the server supports ranges.
pub const RANGE_SIZE: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub struct ByteRange {
    pub start: u64,
    /// Exclusive. `None` means the end of a file of unknown size.
    pub end: Option<u64>,
}

impl ByteRange {
    /// As much of its start as one request asks for.
    pub fn first_part(self) -> Self {
        let end = self.start.saturating_add(RANGE_SIZE);
        Self {
            start: self.start,
            end: Some(end.min(self.end.unwrap_or(u64::MAX))),
        }
    }

    /// HTTP names the last byte of a range, not the one after it.
    pub fn header(self) -> String {
        match self.end {
            Some(end) => format!("bytes={}-{}", self.start, end.saturating_sub(1)),
            None => format!("bytes={}-", self.start),
        }
    }

    /// The part of `piece` that lies in the range. It shares the piece's memory.
    pub fn trim(self, mut piece: Bytes, piece_start: u64) -> Bytes {
        if let Some(end) = self.end {
            piece.truncate(end.saturating_sub(piece_start) as usize);
        }
        let before_range = self.start.saturating_sub(piece_start) as usize;
        piece.advance(before_range.min(piece.len()));
        piece
    }

    /// Whether the response starts where the range does, and has nothing beyond it.
    pub fn is_kept_to_by(self, response: &Response) -> bool {
        let sent = Extent::of(response);
        let ends_in_range = |end| self.end.is_none_or(|asked| end <= asked);
        sent.start == Some(self.start) && sent.end.is_some_and(ends_in_range)
    }
}

/// Where in the file a response's body lies, as far as its headers say.
#[derive(Default)]
pub struct Extent {
    pub start: Option<u64>,
    /// Exclusive.
    end: Option<u64>,
    pub file_size: Option<u64>,
}

impl Extent {
    pub fn of(response: &Response) -> Self {
        if response.status() == StatusCode::OK {
            return Self {
                start: Some(0),
                end: response.content_length(),
                file_size: response.content_length(),
            };
        }
        Self::of_partial(response).unwrap_or_default()
    }

    /// `Content-Range: bytes FIRST-LAST/TOTAL`. A server that does not know the total sends `*`.
    fn of_partial(response: &Response) -> Option<Self> {
        let value = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
        let (bytes, total) = value.strip_prefix("bytes ")?.split_once('/')?;
        let (first, last) = bytes.split_once('-')?;
        Some(Self {
            start: first.parse().ok(),
            end: last.parse().ok().and_then(|last: u64| last.checked_add(1)),
            file_size: total.parse().ok(),
        })
    }
}
