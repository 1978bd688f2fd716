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
        let end = match content_range(response) {
            _ if response.status() == StatusCode::OK => response.content_length(),
            range => range.and_then(|range| range.last?.checked_add(1)),
        };
        first_byte(response) == Some(self.start)
            && end.is_some_and(|end| self.end.is_none_or(|asked| end <= asked))
    }
}

/// `Content-Range: bytes FIRST-LAST/TOTAL`.
struct ContentRange {
    first: Option<u64>,
    last: Option<u64>,
    /// A server that does not know it sends `*`.
    total: Option<u64>,
}

fn content_range(response: &Response) -> Option<ContentRange> {
    let value = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
    let (bytes, total) = value.strip_prefix("bytes ")?.split_once('/')?;
    let (first, last) = bytes.split_once('-')?;
    Some(ContentRange {
        first: first.parse().ok(),
        last: last.parse().ok(),
        total: total.parse().ok(),
    })
}

/// Where in the file the response's body begins.
pub fn first_byte(response: &Response) -> Option<u64> {
    if response.status() == StatusCode::OK {
        return Some(0);
    }
    content_range(response)?.first
}

/// The size of the whole file, if the response gives it.
pub fn total_size(response: &Response) -> Option<u64> {
    if response.status() == StatusCode::OK {
        return response.content_length();
    }
    content_range(response)?.total
}
