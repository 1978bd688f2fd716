//! Streams a byte range of one file on a server, resuming after a broken or crawling connection.
//!
//! Each byte of the range is delivered once and in order, even if the server ignores `Range`. A
//! response that shows another size or ETag than expected is an error.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::Bytes;
use reqwest::header::{ACCEPT_RANGES, AUTHORIZATION, CACHE_CONTROL, ETAG, HeaderValue, RANGE};
use reqwest::{Client, Response, StatusCode};
use tokio::sync::mpsc::Sender;
use tokio::time::{sleep, timeout};

use super::digest::{MISMATCH_HINT, WEB_PAGE, is_web_page};
use super::failure::{Failure, FailureKind, describe_failure};
use super::location::Remote;
use super::pace::{Pace, Verdict};
use super::range::{ByteRange, Extent, RANGE_SIZE};
use super::retry::{RetryPolicy, Streak};
use super::traffic::{Slot, Traffic};
use crate::base::error::{Error, Result};

/// An attempt that delivers less does not end a streak of failures.
const LEAST_PROGRESS: u64 = 16 * 1024;
/// If new connections are no faster, the line itself has become slow.
const MAX_RESTARTS_FOR_SPEED: u32 = 3;
/// A shorter range says more about latency than about speed.
const SHORTEST_TIMED_RANGE: u64 = RANGE_SIZE / 8;

/// How to reach one file.
pub struct Route {
    pub client: Client,
    pub remote: Remote,
    pub policy: RetryPolicy,
    pub traffic: Arc<Traffic>,
}

pub struct RemoteFile {
    route: Route,
    /// Every response must agree with this size and ETag, where they are set.
    pub size: Option<u64>,
    pub etag: Option<HeaderValue>,
    /// The error behind the first retry.
    pub first_retry: OnceLock<Error>,
    /// Set once the server has refused a valid range, or sent a useless one.
    sends_no_range: AtomicBool,
    /// The bytes that arrived again because the server did not start where it was asked to.
    repeated_bytes: AtomicU64,
}

/// A response whose body is still to be read.
pub struct Connection {
    pub response: Response,
    _slot: Slot,
}

/// What a range's task sends to the reader.
pub enum Delivery {
    Piece(Bytes),
    /// The server did not keep to the range, so the rest of the file must come in one stream.
    RangeIgnored,
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// One of several ranges in flight.
    Part,
    /// All that is left of the download.
    OnlyStream,
}

/// A range on its way, over however many connections.
struct Transfer<'a> {
    remaining: ByteRange,
    role: Role,
    restarts_for_speed: u32,
    /// Whether the latest attempt was ended for making no useful progress.
    was_useless: bool,
    out: &'a Sender<Delivery>,
}

impl RemoteFile {
    pub fn new(route: Route, size: Option<u64>) -> Self {
        Self {
            route,
            size,
            etag: None,
            first_retry: OnceLock::new(),
            sends_no_range: AtomicBool::new(false),
            repeated_bytes: AtomicU64::new(0),
        }
    }

    /// Requests a range, with retries, and leaves its body unread.
    pub async fn connect(&self, range: ByteRange) -> Result<Connection> {
        let mut streak = Streak::new();
        loop {
            match self.request(range).await {
                Ok(connection) => return Ok(connection),
                Err(failure) => self.wait_or_give_up(failure, &mut streak).await?,
            }
        }
    }

    /// Sends the bytes of `range` to `out`. If it has been requested already, `first` is the answer.
    pub async fn stream_range(
        &self,
        range: ByteRange,
        role: Role,
        mut first: Option<Connection>,
        out: &Sender<Delivery>,
    ) -> Result<()> {
        let mut transfer = Transfer {
            remaining: range,
            role,
            restarts_for_speed: 0,
            was_useless: false,
            out,
        };
        let mut streak = Streak::new();
        loop {
            let attempt_start = transfer.remaining.start;
            let Err(failure) = self.stream_once(&mut transfer, first.take()).await else {
                return Ok(());
            };
            let progress = transfer.remaining.start - attempt_start;
            if progress >= LEAST_PROGRESS && !transfer.was_useless {
                streak = Streak::new();
            }
            self.wait_or_give_up(failure, &mut streak).await?;
        }
    }

    async fn wait_or_give_up(&self, failure: Failure, streak: &mut Streak) -> Result<()> {
        let is_refusal = matches!(failure.error.status, Some(429 | 503));
        if is_refusal && self.route.traffic.note_refusal() {
            *streak = Streak::new();
        }
        let pause = self.route.policy.pause_or_give_up(&failure, streak)?;
        if failure.kind != FailureKind::Denied {
            self.first_retry.get_or_init(|| failure.error);
        }
        sleep(pause).await;
        Ok(())
    }

    /// Streams one response, and moves the start of what remains past the bytes that it delivers.
    async fn stream_once(
        &self,
        transfer: &mut Transfer<'_>,
        connection: Option<Connection>,
    ) -> Result<(), Failure> {
        transfer.was_useless = false;
        let mut connection = match connection {
            Some(connection) => connection,
            None => self.request(transfer.remaining).await?,
        };
        let response = &mut connection.response;
        if transfer.role == Role::Part && !transfer.remaining.is_kept_to_by(response) {
            let _ = transfer.out.send(Delivery::RangeIgnored).await;
            return Ok(());
        }
        let is_partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let extent = Extent::of(response);
        let is_partial_of_unknown_size = is_partial && extent.file_size.is_none();
        let body_start = extent.start.unwrap_or(0);
        self.count_repeat(transfer.remaining.start.saturating_sub(body_start))?;
        // Where in the file the next piece begins.
        let mut offset = body_start;
        let mut pace = Pace::new(self.route.policy, &self.route.traffic);

        while let Some(piece) = self.next_piece(response, &mut pace, transfer).await? {
            let piece_start = offset;
            offset += piece.len() as u64;
            if self.size.is_some_and(|size| offset > size) {
                let is_page = piece_start == 0 && is_web_page(&piece);
                return Err(self.wrong_file(if is_page {
                    WEB_PAGE
                } else {
                    "it is longer than promised"
                }));
            }
            let wanted = transfer.remaining.trim(piece, piece_start);
            transfer.remaining.start += wanted.len() as u64;
            let reader_is_gone =
                !wanted.is_empty() && transfer.out.send(Delivery::Piece(wanted)).await.is_err();
            let is_past_range = transfer.remaining.end.is_some_and(|end| offset > end);
            if reader_is_gone || is_past_range {
                return Ok(());
            }
        }
        if offset - body_start >= SHORTEST_TIMED_RANGE {
            self.route.traffic.note_range_rate(pace.rate());
        }

        let has_more = match transfer.remaining.end {
            Some(end) => transfer.remaining.start < end,
            // With no size to go by, only a short range shows that the file has ended.
            None => is_partial_of_unknown_size && offset - body_start >= RANGE_SIZE,
        };
        if has_more {
            return Err(self.transient("the body ends early"));
        }
        Ok(())
    }

    /// Bounds the traffic at about twice the file's size.
    fn count_repeat(&self, bytes: u64) -> Result<(), Failure> {
        let repeated = self.repeated_bytes.fetch_add(bytes, Relaxed) + bytes;
        // The file is at least as large as any one repeat.
        if repeated <= self.size.unwrap_or(bytes.max(RANGE_SIZE)) || bytes == 0 {
            return Ok(());
        }
        let why = "the connection keeps breaking, and the server cannot resume a download";
        Err(Failure::permanent(self.transient(why).error))
    }

    /// `None` at the end of the body.
    async fn next_piece(
        &self,
        response: &mut Response,
        pace: &mut Pace<'_>,
        transfer: &mut Transfer<'_>,
    ) -> Result<Option<Bytes>, Failure> {
        let start = Instant::now();
        let Some(piece) = self.read_piece(response).await? else {
            return Ok(None);
        };
        let can_resume = response.status() == StatusCode::PARTIAL_CONTENT
            || response
                .headers()
                .get(ACCEPT_RANGES)
                .is_some_and(|unit| unit == "bytes");
        let may_restart = can_resume && transfer.restarts_for_speed < MAX_RESTARTS_FOR_SPEED;
        match pace.add(piece.len() as u64, start.elapsed()) {
            Verdict::Useless => {
                transfer.was_useless = true;
                let rate = self.route.policy.useful_rate / 1000;
                Err(self.transient(&format!("it arrives at under {rate} kB a second")))
            }
            Verdict::FarSlowerThanPeers if may_restart => {
                transfer.restarts_for_speed += 1;
                Err(self.transient("one connection is far slower than the others"))
            }
            Verdict::FarSlowerThanPeers | Verdict::Fine => Ok(Some(piece)),
        }
    }

    async fn read_piece(&self, response: &mut Response) -> Result<Option<Bytes>, Failure> {
        let idle_timeout = self.route.policy.idle_timeout;
        match timeout(idle_timeout, response.chunk()).await {
            Ok(piece) => piece.map_err(|cause| self.transient(&describe_failure(cause))),
            Err(_) => Err(Failure::timed_out(&self.name(), idle_timeout)),
        }
    }

    /// Makes one attempt, and checks the response's status and headers.
    async fn request(&self, range: ByteRange) -> Result<Connection, Failure> {
        let Route {
            client,
            remote,
            policy,
            traffic,
        } = &self.route;
        let what = self.name();
        let mut label = format!("GET {what}");
        let mut request = client.get(remote.url.clone());
        if let Some(credentials) = &remote.authorization {
            request = request.header(AUTHORIZATION, credentials);
        }
        if policy.wants_fresh_copy {
            request = request.header(CACHE_CONTROL, "no-cache");
        }
        let is_whole_file = range.start == 0 && range.end == self.size;
        let has_range = !is_whole_file && !self.sends_no_range.load(Relaxed);
        if has_range {
            label += &format!(" ({})", range.header());
            request = request.header(RANGE, range.header());
        }

        let mut slot = traffic.slot(policy.idle_timeout).await;
        let mut response = policy.send_once(request, &what, &label).await?;
        if has_range && self.mishandles(range, &response) {
            self.sends_no_range.store(true, Relaxed);
            return Err(self.transient("the server does not give the range that is asked for"));
        }
        self.check_status(response.status())?;
        self.check_identity(&mut response, range.start).await?;
        slot.note_served();
        Ok(Connection {
            response,
            _slot: slot,
        })
    }

    fn mishandles(&self, range: ByteRange, response: &Response) -> bool {
        match response.status() {
            // Where the size is unknown, this rightly says that the file has ended.
            StatusCode::RANGE_NOT_SATISFIABLE => self.size.is_some(),
            StatusCode::PARTIAL_CONTENT => starts_after(range.start, response),
            _ => false,
        }
    }

    fn check_status(&self, status: StatusCode) -> Result<(), Failure> {
        let hint = match status {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => return Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "a mirror takes its credentials in SETUP_CUDA_MIRROR_TOKEN or in its URL"
            }
            _ => "check the URL, or try again later",
        };
        let message = format!("cannot get {}: the server answered {status}", self.name());
        let error = Error::unreachable(message).status(status.as_u16());
        let mut failure = Failure::permanent(error.hint(hint));
        if status == StatusCode::FORBIDDEN {
            failure.kind = FailureKind::Denied;
        }
        Err(failure)
    }

    async fn check_identity(&self, response: &mut Response, start: u64) -> Result<(), Failure> {
        if let Some(expected) = self.size
            && let Some(actual) = Extent::of(response).file_size
            && actual != expected
        {
            let head = self.read_piece(response).await.ok().flatten();
            if head.is_some_and(|head| is_web_page(&head)) {
                return Err(self.wrong_file(WEB_PAGE));
            }
            return Err(self.wrong_file(&format!("it has {actual} bytes, not {expected}")));
        }
        if let Some(expected) = &self.etag
            && response.headers().get(ETAG) != Some(expected)
        {
            return Err(self.wrong_file("it changed in mid-download"));
        }
        if starts_after(start, response) {
            return Err(self.wrong_file("the range is wrong"));
        }
        Ok(())
    }

    fn name(&self) -> String {
        self.route.remote.to_string()
    }

    fn transient(&self, why: &str) -> Failure {
        Failure::transient(&self.name(), why)
    }

    fn wrong_file(&self, why: &str) -> Failure {
        let error = Error::integrity(format!("{} is not the expected file: {why}", self.name()));
        Failure::permanent(error.hint(MISMATCH_HINT).bad_transfer())
    }
}

/// A response that starts too early is usable, since the extra bytes can be skipped.
fn starts_after(start: u64, response: &Response) -> bool {
    Extent::of(response).start.is_none_or(|first| first > start)
}
