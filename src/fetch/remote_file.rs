//! Streams a byte range of one file on a server, resuming after a broken connection.
//!
//! Each byte of the range is delivered once and in order, even if the server ignores `Range`. A
//! response that shows another size or ETag than expected is an error.

use bytes::{Buf, Bytes};
use reqwest::header::{AUTHORIZATION, CONTENT_RANGE, ETAG, HeaderValue, RANGE};
use reqwest::{Client, Response, StatusCode};
use tokio::sync::mpsc::Sender;
use tokio::time::timeout;

use super::digest::MISMATCH_HINT;
use super::failure::{Failure, describe_failure};
use super::location::Remote;
use super::retry::RetryPolicy;
use crate::base::error::{Error, Result};

/// How much one request asks for, where the server supports ranges.
pub const RANGE_SIZE: u64 = 4 << 20;

#[derive(Clone, Copy)]
pub struct ByteRange {
    pub start: u64,
    /// Exclusive. `None` means the end of a file of unknown size.
    pub end: Option<u64>,
}

pub struct RemoteFile {
    pub client: Client,
    pub remote: Remote,
    pub retry_policy: RetryPolicy,
    /// Every response must agree with this size and ETag, where they are set.
    pub size: Option<u64>,
    pub etag: Option<HeaderValue>,
}

impl RemoteFile {
    /// Requests the range that begins at `start`, with retries, and leaves its body unread.
    pub async fn first_response(&self, start: u64) -> Result<Response> {
        let end = (start + RANGE_SIZE).min(self.size.unwrap_or(u64::MAX));
        let range = ByteRange {
            start,
            end: Some(end),
        };
        let mut failures_in_a_row = 0;
        loop {
            let failure = match self.request(range).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            failures_in_a_row += 1;
            self.retry_policy
                .wait_or_give_up(failure, failures_in_a_row)
                .await?;
        }
    }

    /// Sends the bytes of `range` to `out`, over as many connections as that takes. If the range
    /// has been requested already, `response` is the answer.
    pub async fn stream_range(
        &self,
        range: ByteRange,
        mut response: Option<Response>,
        out: &Sender<Result<Bytes>>,
    ) -> Result<()> {
        let mut remaining = range;
        let mut failures_in_a_row = 0;
        loop {
            let attempt_start = remaining.start;
            let outcome = self.stream_once(&mut remaining, response.take(), out).await;
            let Err(failure) = outcome else {
                return Ok(());
            };
            let made_progress = remaining.start > attempt_start;
            if made_progress {
                failures_in_a_row = 0;
            } else {
                failures_in_a_row += 1;
            }
            self.retry_policy
                .wait_or_give_up(failure, failures_in_a_row)
                .await?;
        }
    }

    /// Streams one response, and moves the start of `remaining` past the bytes that it delivers.
    async fn stream_once(
        &self,
        remaining: &mut ByteRange,
        response: Option<Response>,
        out: &Sender<Result<Bytes>>,
    ) -> Result<(), Failure> {
        let mut response = match response {
            Some(response) => response,
            None => self.request(*remaining).await?,
        };
        let what = self.remote.to_string();
        let is_partial_of_unknown_size =
            response.status() == StatusCode::PARTIAL_CONTENT && total_size(&response).is_none();
        let body_start = first_byte(&response).unwrap_or(0);
        // Where in the file the next piece begins.
        let mut offset = body_start;

        while let Some(piece) = self.next_piece(&mut response, &what).await? {
            let piece_start = offset;
            offset += piece.len() as u64;
            if self.size.is_some_and(|size| offset > size) {
                let error = self.wrong_file("it is longer than promised");
                return Err(Failure::permanent(error));
            }
            let wanted = trim_to_range(piece, piece_start, *remaining);
            remaining.start += wanted.len() as u64;
            let reader_is_gone = !wanted.is_empty() && out.send(Ok(wanted)).await.is_err();
            let is_past_range = remaining.end.is_some_and(|end| offset > end);
            if reader_is_gone || is_past_range {
                return Ok(());
            }
        }

        let has_more = match remaining.end {
            Some(end) => remaining.start < end,
            // With no size to go by, only a short range shows that the file has ended.
            None => is_partial_of_unknown_size && offset - body_start >= RANGE_SIZE,
        };
        if has_more {
            return Err(Failure::transient(&what, "the body ends early"));
        }
        Ok(())
    }

    /// `None` at the end of the body.
    async fn next_piece(
        &self,
        response: &mut Response,
        what: &str,
    ) -> Result<Option<Bytes>, Failure> {
        let idle_timeout = self.retry_policy.idle_timeout;
        match timeout(idle_timeout, response.chunk()).await {
            Ok(piece) => piece.map_err(|cause| Failure::transient(what, &describe_failure(cause))),
            Err(_) => Err(Failure::timed_out(what, idle_timeout)),
        }
    }

    /// Makes one attempt, and checks the response's status and headers.
    async fn request(&self, range: ByteRange) -> Result<Response, Failure> {
        let what = self.remote.to_string();
        let mut label = format!("GET {what}");
        let mut request = self.client.get(self.remote.url.clone());
        if let Some(credentials) = &self.remote.authorization {
            request = request.header(AUTHORIZATION, credentials);
        }
        let is_whole_file = range.start == 0 && range.end == self.size;
        if !is_whole_file {
            let bytes = range_header(range);
            label += &format!(" ({bytes})");
            request = request.header(RANGE, bytes);
        }

        let response = self.retry_policy.send_once(request, &what, &label).await?;
        self.check_status(response.status())
            .map_err(Failure::permanent)?;
        self.check_headers(&response, range.start)
            .map_err(Failure::permanent)?;
        Ok(response)
    }

    fn check_status(&self, status: StatusCode) -> Result<()> {
        let hint = match status {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => return Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "a mirror takes its credentials in SETUP_CUDA_MIRROR_TOKEN or in its URL"
            }
            _ => "check the URL, or try again later",
        };
        let message = format!("cannot get {}: the server answered {status}", self.remote);
        let error = Error::unreachable(message).status(status.as_u16());
        Err(error.hint(hint))
    }

    fn check_headers(&self, response: &Response, start: u64) -> Result<()> {
        if let Some(expected) = self.size
            && let Some(actual) = total_size(response)
            && actual != expected
        {
            return Err(self.wrong_file(&format!("it has {actual} bytes, not {expected}")));
        }
        if let Some(expected) = &self.etag
            && response.headers().get(ETAG) != Some(expected)
        {
            return Err(self.wrong_file("it changed in mid-download"));
        }
        // A response that starts too early is usable, since the extra bytes can be skipped.
        if first_byte(response).is_none_or(|first| first > start) {
            return Err(self.wrong_file("the range is wrong"));
        }
        Ok(())
    }

    fn wrong_file(&self, why: &str) -> Error {
        Error::integrity(format!("{} is not the expected file: {why}", self.remote))
            .hint(MISMATCH_HINT)
    }
}

/// The part of `piece` that lies in `range`. It shares the piece's memory.
fn trim_to_range(mut piece: Bytes, piece_start: u64, range: ByteRange) -> Bytes {
    if let Some(end) = range.end {
        piece.truncate(end.saturating_sub(piece_start) as usize);
    }
    let before_range = range.start.saturating_sub(piece_start) as usize;
    piece.advance(before_range.min(piece.len()));
    piece
}

/// HTTP names the last byte of a range, not the one after it.
fn range_header(range: ByteRange) -> String {
    match range.end {
        Some(end) => format!("bytes={}-{}", range.start, end.saturating_sub(1)),
        None => format!("bytes={}-", range.start),
    }
}

/// The parts of `Content-Range: bytes FIRST-LAST/TOTAL` that we use.
struct ContentRange {
    first: Option<u64>,
    /// A server that does not know it sends `*`.
    total: Option<u64>,
}

fn content_range(response: &Response) -> Option<ContentRange> {
    let value = response.headers().get(CONTENT_RANGE)?.to_str().ok()?;
    let (bytes, total) = value.strip_prefix("bytes ")?.split_once('/')?;
    let (first, _last) = bytes.split_once('-')?;
    Some(ContentRange {
        first: first.parse().ok(),
        total: total.parse().ok(),
    })
}

/// Where in the file the response's body begins.
fn first_byte(response: &Response) -> Option<u64> {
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
