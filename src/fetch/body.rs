//! A download as an ordinary reader. Its ranges are fetched in parallel, in bounded memory, and
//! read in order.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use reqwest::header::ETAG;
use reqwest::{Client, Response, StatusCode};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::client::{block_on, runtime};
use super::location::Remote;
use super::remote_file::{ByteRange, RANGE_SIZE, RemoteFile, total_size};
use super::retry::RetryPolicy;
use crate::base::budget::{Permit, Semaphore};
use crate::base::error::Result;

const MAX_PARTS_PER_DOWNLOAD: usize = 12;
/// Limits the parts in flight over all downloads, beyond the one that each may always have.
static EXTRA_PARTS: Semaphore = Semaphore::new(16);

/// How many pieces may wait for the reader, where one part holds the whole file.
const WHOLE_FILE_QUEUE: usize = 32;

/// What to do if the file's ETag changes during the download.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum EtagChange {
    #[default]
    Ignore,
    /// For a file with no digest to show the change.
    Refuse,
}

pub struct Body {
    file: Arc<RemoteFile>,
    /// In the order of the file. The first is being read.
    parts: VecDeque<Part>,
    /// The bytes that no part covers yet. Empty if the server does not support ranges.
    unrequested: Range<u64>,
    /// The unread rest of the latest piece.
    piece: Bytes,
}

/// A range that a background task is downloading. Dropping it stops the task.
struct Part {
    pieces: mpsc::Receiver<Result<Bytes>>,
    task: AbortHandle,
    _permit: Option<Permit>,
}

impl Drop for Part {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Body {
    /// Starts to download from byte `start`, and returns once the server has answered.
    pub fn open(
        client: Client,
        remote: Remote,
        retry_policy: RetryPolicy,
        start: u64,
        size: Option<u64>,
        etag_change: EtagChange,
    ) -> Result<Self> {
        let mut file = RemoteFile {
            client,
            remote,
            retry_policy,
            size,
            etag: None,
        };
        let response = block_on(file.first_response(start))?;
        file.size = size.or(total_size(&response));
        if etag_change == EtagChange::Refuse {
            file.etag = response.headers().get(ETAG).cloned();
        }

        // The first part takes the whole file, unless it can be split into ranges.
        let mut first_range = ByteRange {
            start,
            end: file.size,
        };
        let mut unrequested = 0..0;
        if let Some(size) = file.size
            && response.status() == StatusCode::PARTIAL_CONTENT
        {
            let first_end = size.min(start + RANGE_SIZE);
            first_range.end = Some(first_end);
            unrequested = first_end..size;
        }

        let mut body = Self {
            file: Arc::new(file),
            parts: VecDeque::new(),
            unrequested,
            piece: Bytes::new(),
        };
        body.start_part(first_range, Some(response), None)?;
        body.start_more_parts()?;
        Ok(body)
    }

    /// Starts as many of the next ranges as the limits allow.
    fn start_more_parts(&mut self) -> Result<()> {
        while !self.unrequested.is_empty() && self.parts.len() < MAX_PARTS_PER_DOWNLOAD {
            let permit = EXTRA_PARTS.try_acquire();
            if permit.is_none() && !self.parts.is_empty() {
                break;
            }
            let start = self.unrequested.start;
            let end = self.unrequested.end.min(start + RANGE_SIZE);
            self.unrequested.start = end;
            let range = ByteRange {
                start,
                end: Some(end),
            };
            self.start_part(range, None, permit)?;
        }
        Ok(())
    }

    fn start_part(
        &mut self,
        range: ByteRange,
        response: Option<Response>,
        permit: Option<Permit>,
    ) -> Result<()> {
        let (sender, pieces) = mpsc::channel(queue_capacity(range));
        let file = Arc::clone(&self.file);
        let task = runtime()?.spawn(async move {
            if let Err(error) = file.stream_range(range, response, &sender).await {
                let _ = sender.send(Err(error)).await;
            }
        });
        self.parts.push_back(Part {
            pieces,
            task: task.abort_handle(),
            _permit: permit,
        });
        Ok(())
    }

    /// Waits for the next bytes of the file. `None` at its end.
    fn next_piece(&mut self) -> Result<Option<Bytes>> {
        while let Some(part) = self.parts.front_mut() {
            match part.pieces.blocking_recv() {
                Some(Ok(piece)) => return Ok(Some(piece)),
                Some(Err(error)) => {
                    self.parts.clear();
                    return Err(error);
                }
                None => {
                    self.parts.pop_front();
                    self.start_more_parts()?;
                }
            }
        }
        Ok(None)
    }
}

/// How many pieces of a part may wait for the reader.
///
/// A single range must fit whole, even in pieces of one byte, so that its connection never waits
/// for earlier ranges to be read. Anything longer must wait, or it could fill the memory.
fn queue_capacity(range: ByteRange) -> usize {
    match range.end {
        Some(end) if end.saturating_sub(range.start) <= RANGE_SIZE => RANGE_SIZE as usize,
        _ => WHOLE_FILE_QUEUE,
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let Some(piece) = self.next_piece()? else {
                return Ok(0);
            };
            self.piece = piece;
        }
        let length = buffer.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
