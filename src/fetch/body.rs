//! A download as an ordinary reader. Behind it, ranges arrive in parallel and resume after a cut.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use reqwest::{Client, Response, StatusCode, header};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::client::runtime;
use super::retry::Failure;
use super::{Remote, RetryPolicy, describe_failure};
use crate::base::budget::{Permit, Semaphore};
use crate::base::error::{Error, Result};

const RANGE: u64 = 4 << 20;
/// Ranges in flight for one download.
const WINDOW: usize = 12;
/// Ranges in flight over all downloads, beyond the one that each may always have.
static EXTRA_RANGES: Semaphore = Semaphore::new(16);

pub struct Body {
    source: Arc<Source>,
    parts: VecDeque<Part>,
    /// Where the next range starts, and where the file ends. Equal if the server has no ranges.
    unrequested: (u64, u64),
    current: Bytes,
}

struct Source {
    client: Client,
    remote: Remote,
    retry_policy: RetryPolicy,
    size: Option<u64>,
    /// Watched only where no digest would show that the file changed.
    etag: Option<header::HeaderValue>,
}

struct Part {
    pieces: mpsc::Receiver<Result<Bytes>>,
    task: AbortHandle,
    _slot: Option<Permit>,
}

impl Drop for Part {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Body {
    pub fn open(
        client: Client,
        remote: Remote,
        retry_policy: RetryPolicy,
        start: u64,
        size: Option<u64>,
        watch_etag: bool,
    ) -> Result<Self> {
        let mut source = Source {
            client,
            remote,
            retry_policy,
            size,
            etag: None,
        };
        let first = runtime()?.block_on(source.first_answer(start))?;
        source.size = source.size.or(total_size(&first));
        source.etag = first
            .headers()
            .get(header::ETAG)
            .filter(|_| watch_etag)
            .cloned();
        let ranged = source
            .size
            .filter(|_| first.status() == StatusCode::PARTIAL_CONTENT);
        let end = ranged.map(|size| size.min(start + RANGE)).or(source.size);
        let unrequested = end.zip(ranged).unwrap_or_default();
        let mut body = Self {
            source: Arc::new(source),
            parts: VecDeque::new(),
            unrequested,
            current: Bytes::new(),
        };
        body.start_part(start, end, Some(first), None)?;
        body.request_more()?;
        Ok(body)
    }

    fn request_more(&mut self) -> Result<()> {
        while self.unrequested.0 < self.unrequested.1 && self.parts.len() < WINDOW {
            let slot = EXTRA_RANGES.try_acquire();
            if slot.is_none() && !self.parts.is_empty() {
                break;
            }
            let start = self.unrequested.0;
            self.unrequested.0 = self.unrequested.1.min(start + RANGE);
            self.start_part(start, Some(self.unrequested.0), None, slot)?;
        }
        Ok(())
    }

    fn start_part(
        &mut self,
        start: u64,
        end: Option<u64>,
        first: Option<Response>,
        slot: Option<Permit>,
    ) -> Result<()> {
        // A range must never wait for its reader; a whole file must, or it would fill the memory.
        let is_range = end.is_some_and(|end| end.saturating_sub(start) <= RANGE);
        let (sender, pieces) = mpsc::channel(if is_range { RANGE as usize } else { 32 });
        let source = self.source.clone();
        let task = runtime()?.spawn(async move {
            if let Err(error) = source.pump(start, end, first, &sender).await {
                let _ = sender.send(Err(error)).await;
            }
        });
        self.parts.push_back(Part {
            pieces,
            task: task.abort_handle(),
            _slot: slot,
        });
        Ok(())
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            let Some(part) = self.parts.front_mut() else {
                return Ok(0);
            };
            match part.pieces.blocking_recv() {
                Some(Ok(piece)) => self.current = piece,
                Some(Err(error)) => {
                    self.parts.clear();
                    return Err(error.into());
                }
                None => {
                    self.parts.pop_front();
                    self.request_more()?;
                }
            }
        }
        let length = buffer.len().min(self.current.len());
        self.current.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}

impl Source {
    async fn first_answer(&self, start: u64) -> Result<Response> {
        let mut failures = 0;
        loop {
            failures += 1;
            match self
                .request(
                    start,
                    Some(self.size.unwrap_or(u64::MAX).min(start + RANGE)),
                )
                .await
            {
                Ok(response) => return Ok(response),
                Err(failure) => self.retry_policy.pause(failure, failures).await?,
            }
        }
    }

    async fn request(&self, start: u64, end: Option<u64>) -> Result<Response, Failure> {
        let mut request = self.client.get(self.remote.url.clone());
        if let Some(credentials) = &self.remote.authorization {
            request = request.header(header::AUTHORIZATION, credentials);
        }
        if start > 0 || end != self.size {
            let last = end.map_or(String::new(), |end| end.saturating_sub(1).to_string());
            request = request.header(header::RANGE, format!("bytes={start}-{last}"));
        }
        let response = self
            .retry_policy
            .attempt(request, &self.remote.to_string())
            .await?;
        self.check(&response, start).map_err(Failure::fatal)?;
        Ok(response)
    }

    fn check(&self, response: &Response, start: u64) -> Result<()> {
        let status = response.status();
        if !matches!(status, StatusCode::OK | StatusCode::PARTIAL_CONTENT) {
            let error = Error::unreachable(format!(
                "cannot get {}: the server answered {status}",
                self.remote
            ));
            return Err(error.status(status.as_u16()).hint(match status.as_u16() {
                401 | 403 => {
                    "a mirror takes its credentials in SETUP_CUDA_MIRROR_TOKEN or in its URL"
                }
                _ => "check the URL, or try again later",
            }));
        }
        let etag = response.headers().get(header::ETAG);
        match (self.size, total_size(response)) {
            (Some(expected), Some(actual)) if expected != actual => {
                Err(self.wrong_file(&format!("it has {actual} bytes, not {expected}")))
            }
            _ if self.etag.is_some() && etag != self.etag.as_ref() => {
                Err(self.wrong_file("it changed in mid-download"))
            }
            _ if first_byte(response).is_none_or(|first| first > start) => {
                Err(self.wrong_file("the range is wrong"))
            }
            _ => Ok(()),
        }
    }

    fn wrong_file(&self, why: &str) -> Error {
        Error::integrity(format!("{} is not the expected file: {why}", self.remote))
            .hint(super::digest::MISMATCH_HINT)
    }

    /// Sends on the bytes from `position` to `end`, over as many connections as that takes.
    async fn pump(
        &self,
        mut position: u64,
        end: Option<u64>,
        mut first: Option<Response>,
        out: &mpsc::Sender<Result<Bytes>>,
    ) -> Result<()> {
        let mut failures = 0;
        loop {
            let before = position;
            let relayed = match first.take() {
                Some(response) => Ok(response),
                None => self.request(position, end).await,
            };
            let relayed = match relayed {
                Ok(response) => self.relay(response, &mut position, end, out).await,
                Err(failure) => Err(failure),
            };
            let Err(failure) = relayed else { return Ok(()) };
            failures = if position > before { 0 } else { failures + 1 };
            self.retry_policy.pause(failure, failures).await?;
        }
    }

    async fn relay(
        &self,
        mut response: Response,
        position: &mut u64,
        end: Option<u64>,
        out: &mpsc::Sender<Result<Bytes>>,
    ) -> Result<(), Failure> {
        let what = self.remote.to_string();
        let is_whole = response.status() == StatusCode::OK || total_size(&response).is_some();
        // A server that ignores the range starts again from the first byte.
        let mut offset = first_byte(&response).unwrap_or(0);
        let mut received = 0;
        loop {
            let piece = tokio::time::timeout(self.retry_policy.stall, response.chunk()).await;
            let piece = piece.map_err(|_| self.retry_policy.stalled(&what))?;
            let piece = piece.map_err(|cause| Failure::passing(&what, &describe_failure(cause)))?;
            let Some(mut piece) = piece else {
                return match end.map_or(is_whole || received < RANGE, |end| *position >= end) {
                    true => Ok(()),
                    false => Err(Failure::passing(&what, "the body ends early")),
                };
            };
            let piece_start = offset;
            offset += piece.len() as u64;
            received += piece.len() as u64;
            if self.size.is_some_and(|size| offset > size) {
                return Err(Failure::fatal(
                    self.wrong_file("it is longer than promised"),
                ));
            }
            piece.truncate(end.map_or(usize::MAX, |end| end.saturating_sub(piece_start) as usize));
            piece.advance(
                piece
                    .len()
                    .min(position.saturating_sub(piece_start) as usize),
            );
            *position += piece.len() as u64;
            let reader_left = !piece.is_empty() && out.send(Ok(piece)).await.is_err();
            if reader_left || end.is_some_and(|end| offset > end) {
                return Ok(());
            }
        }
    }
}

/// `bytes first-last/total`, as its first and total.
fn content_range(response: &Response) -> Option<(&str, &str)> {
    let range = response
        .headers()
        .get(header::CONTENT_RANGE)?
        .to_str()
        .ok()?
        .strip_prefix("bytes ")?;
    Some((range.split_once('-')?.0, range.split_once('/')?.1))
}

fn first_byte(response: &Response) -> Option<u64> {
    if response.status() == StatusCode::OK {
        Some(0)
    } else {
        content_range(response)?.0.parse().ok()
    }
}

fn total_size(response: &Response) -> Option<u64> {
    if response.status() == StatusCode::OK {
        response.content_length()
    } else {
        content_range(response)?.1.parse().ok()
    }
}
