//! A download as an ordinary reader. Its ranges are fetched in parallel, in bounded memory, and
//! read in order. If the server does not keep to a range, the rest comes in one stream.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::{Buf, Bytes};
use reqwest::StatusCode;
use reqwest::header::ETAG;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tracing::debug;

use super::client::{block_on, runtime};
use super::digest::Progress;
use super::range::{ByteRange, Extent, RANGE_SIZE};
use super::remote_file::{Connection, Delivery, RemoteFile, Role, Route};
use crate::base::budget::{Permit, Semaphore, affordable, is_frugal};
use crate::base::error::Result;
use crate::base::reporter::Reporter;

const MAX_PARTS_PER_DOWNLOAD: usize = 12;
/// For [`Opening::Gradual`]. With two parts, one that crawls still has a peer to be compared with.
const FIRST_PARTS: usize = 2;
const BYTES_PER_ADDED_PART: u64 = 1 << 20;
/// Limits the parts in flight over all downloads, beyond the one that each may always have.
static EXTRA_PARTS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(affordable(16, RANGE_SIZE as usize)));

/// How many pieces may wait for the reader, where one stream holds the whole file.
const ONLY_STREAM_QUEUE: usize = 32;

/// How often a reader that is waiting asks whether it should stop.
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

/// What to do if the file's ETag changes during the download.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum EtagChange {
    #[default]
    Ignore,
    /// For a file with no digest to show the change.
    Refuse,
}

/// How soon a download uses all the connections that it may have.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Opening {
    #[default]
    AllAtOnce,
    /// Adds them as bytes are read, for a file that is slow to decode. If all of them shared a
    /// slow line from the start, the decoder would sit idle until they all finished together.
    Gradual,
}

impl Opening {
    fn most_parts(self, bytes_read: u64) -> usize {
        if self == Self::AllAtOnce {
            return MAX_PARTS_PER_DOWNLOAD;
        }
        let added = (bytes_read / BYTES_PER_ADDED_PART) as usize;
        MAX_PARTS_PER_DOWNLOAD.min(FIRST_PARTS + added)
    }
}

/// The default reads a whole file of unknown size.
#[derive(Default)]
pub struct ReadOptions {
    pub start: u64,
    /// Exclusive. `None` reads to the end of the file.
    pub end: Option<u64>,
    pub size: Option<u64>,
    pub etag_change: EtagChange,
    pub opening: Opening,
}

/// Who hears from a download while it waits for the server.
pub struct Watcher<'a> {
    /// It is told of no new bytes, and its error stops the download.
    progress: &'a Progress<'a>,
    /// It is told of the first retry, and then dropped.
    reporter: Option<&'a dyn Reporter>,
}

pub struct Body<'a> {
    file: Arc<RemoteFile>,
    watcher: Watcher<'a>,
    /// In the order of the file. The first is being read.
    parts: VecDeque<RangeTask>,
    /// The bytes that no part has delivered yet.
    undelivered: ByteRange,
    /// The bytes that no part covers yet.
    unrequested: Range<u64>,
    /// The unread rest of the latest piece.
    piece: Bytes,
    opening: Opening,
    bytes_read: u64,
    has_ranges: bool,
}

/// A range that a background task is downloading. Dropping it stops the task.
struct RangeTask {
    deliveries: mpsc::Receiver<Delivery>,
    task: AbortHandle,
    _permit: Option<Permit>,
}

impl Drop for RangeTask {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<'a> Watcher<'a> {
    pub fn new(progress: &'a Progress<'a>, reporter: Option<&'a dyn Reporter>) -> Self {
        Self { progress, reporter }
    }

    fn wait_for<T>(&mut self, file: &RemoteFile, work: impl Future<Output = T>) -> Result<T> {
        block_on(async {
            let mut work = pin!(work);
            loop {
                let outcome = timeout(CHECK_INTERVAL, &mut work).await;
                if let Some(error) = file.first_retry.get()
                    && let Some(reporter) = self.reporter.take()
                {
                    reporter.info(&format!("Trying again: {error}"));
                }
                match outcome {
                    Ok(done) => return Ok(done),
                    Err(_) => (self.progress)(0)?,
                }
            }
        })
    }
}

impl<'a> Body<'a> {
    /// Returns once the server has answered.
    pub fn open(route: Route, options: ReadOptions, mut watcher: Watcher<'a>) -> Result<Self> {
        let mut file = RemoteFile::new(route, options.size);
        let mut wanted = ByteRange {
            start: options.start,
            end: options.end.or(options.size),
        };
        let first_part = wanted.first_part();
        let first = watcher.wait_for(&file, file.connect(first_part))??;
        let response = &first.response;
        file.size = options.size.or(Extent::of(response).file_size);
        wanted.end = wanted.end.into_iter().chain(file.size).min();
        if options.etag_change == EtagChange::Refuse {
            file.etag = response.headers().get(ETAG).cloned();
        }
        let has_ranges =
            response.status() == StatusCode::PARTIAL_CONTENT && first_part.is_kept_to_by(response);

        let mut body = Self {
            file: Arc::new(file),
            watcher,
            parts: VecDeque::new(),
            undelivered: wanted,
            unrequested: 0..0,
            piece: Bytes::new(),
            opening: options.opening,
            bytes_read: 0,
            has_ranges,
        };
        if let Some(end) = wanted.end
            && has_ranges
        {
            let first_part = wanted.first_part();
            body.unrequested = first_part.end.unwrap_or(end)..end;
            body.start_part(first_part, Role::Part, Some(first), None)?;
            body.start_more_parts()?;
        } else {
            body.start_part(wanted, Role::OnlyStream, Some(first), None)?;
        }
        Ok(body)
    }

    pub fn file_size(&self) -> Option<u64> {
        self.file.size
    }

    /// Whether the server answered with the range that it was asked for.
    pub(super) fn has_ranges(&self) -> bool {
        self.has_ranges
    }

    /// Starts as many of the next ranges as the limits allow.
    fn start_more_parts(&mut self) -> Result<()> {
        let most_parts = self.opening.most_parts(self.bytes_read);
        while !self.unrequested.is_empty() && self.parts.len() < most_parts {
            let permit = EXTRA_PARTS.try_acquire();
            if (permit.is_none() || is_frugal()) && !self.parts.is_empty() {
                break;
            }
            let start = self.unrequested.start;
            let end = self.unrequested.end.min(start + RANGE_SIZE);
            self.unrequested.start = end;
            let range = ByteRange {
                start,
                end: Some(end),
            };
            self.start_part(range, Role::Part, None, permit)?;
        }
        Ok(())
    }

    fn start_part(
        &mut self,
        range: ByteRange,
        role: Role,
        first: Option<Connection>,
        permit: Option<Permit>,
    ) -> Result<()> {
        // A part must fit whole, even in pieces of one byte, so that its connection never waits
        // for earlier parts to be read. A longer stream must wait, or it could fill the memory.
        let (sender, deliveries) = mpsc::channel(match role {
            Role::Part => RANGE_SIZE as usize,
            Role::OnlyStream => ONLY_STREAM_QUEUE,
        });
        let file = Arc::clone(&self.file);
        let task = runtime()?.spawn(async move {
            if let Err(error) = file.stream_range(range, role, first, &sender).await {
                let _ = sender.send(Delivery::Failed(error)).await;
            }
        });
        self.parts.push_back(RangeTask {
            deliveries,
            task: task.abort_handle(),
            _permit: permit,
        });
        Ok(())
    }

    /// Waits for the next bytes of the file. `None` at its end.
    fn next_piece(&mut self) -> Result<Option<Bytes>> {
        while let Some(part) = self.parts.front_mut() {
            let delivery = match part.deliveries.try_recv() {
                Ok(delivery) => Some(delivery),
                Err(_) => self.watcher.wait_for(&self.file, part.deliveries.recv())?,
            };
            match delivery {
                Some(Delivery::Piece(piece)) => {
                    self.undelivered.start += piece.len() as u64;
                    self.bytes_read += piece.len() as u64;
                    self.start_more_parts()?;
                    return Ok(Some(piece));
                }
                Some(Delivery::RangeIgnored) => {
                    debug!("the server ignored a range, so the rest comes in one stream");
                    self.stop_parts();
                    self.start_part(self.undelivered, Role::OnlyStream, None, None)?;
                }
                Some(Delivery::Failed(error)) => {
                    self.stop_parts();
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

    fn stop_parts(&mut self) {
        self.parts.clear();
        self.unrequested = 0..0;
    }
}

impl Read for Body<'_> {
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
