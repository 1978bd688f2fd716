//! Sends requests, and decides whether and when to repeat one that failed. Every attempt is logged.

use std::mem;
use std::time::{Duration, Instant};

use reqwest::{RequestBuilder, Response};
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::failure::{Failure, FailureKind, is_transient_status};
use crate::base::clock::SharedClock;
use crate::base::error::Result;

/// The pause is this, doubled for each failure in a row, less up to half at random.
const BASE_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF_DOUBLINGS: u32 = 6;

/// In bytes a second. At less, even the compiler would take hours.
const ORIGINS_USEFUL_RATE: u64 = 10_000;

/// The limits where something else can answer in a server's place.
const QUICK_RETRY_TIME: Duration = Duration::from_secs(2);
const QUICK_IDLE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// For how long attempts may fail in a row.
    pub retry_time: Duration,
    /// The same, where the server asks for each pause with `Retry-After`.
    pub asked_wait_limit: Duration,
    /// How long a server may send nothing, or nothing useful, before the attempt fails.
    pub idle_timeout: Duration,
    /// In bytes a second, over all connections.
    pub useful_rate: u64,
    /// Whether proxies are asked not to answer from their caches.
    pub wants_fresh_copy: bool,
}

/// Failures in a row.
pub(super) struct Streak {
    /// When the first of the attempts began.
    start: Instant,
    failures: u32,
    was_denied: bool,
}

impl Streak {
    pub fn new() -> Self {
        Self {
            start: Instant::now(),
            failures: 0,
            was_denied: false,
        }
    }
}

impl RetryPolicy {
    pub fn for_origins(idle_timeout: Duration, retry_time: Duration) -> Self {
        Self {
            retry_time,
            // Rate limits are usually by the minute, so a whole one must fit.
            asked_wait_limit: retry_time * 3 / 2,
            idle_timeout,
            useful_rate: ORIGINS_USEFUL_RATE,
            wants_fresh_copy: false,
        }
    }

    /// The same, for a server that is not the only way to an answer.
    pub fn quick(self) -> Self {
        Self {
            retry_time: self.retry_time.min(QUICK_RETRY_TIME),
            asked_wait_limit: self.asked_wait_limit.min(QUICK_RETRY_TIME * 3 / 2),
            idle_timeout: self.idle_timeout.min(QUICK_IDLE_TIMEOUT),
            ..self
        }
    }

    /// Repeats `request` while it fails in a way that may pass. The response can still have an
    /// error status, such as 404. `what` completes the message "cannot get ...".
    ///
    /// The debug log shows `call` in place of the URL's path, which may be a secret. The `pauses` of
    /// earlier calls count towards the limit on asked waits.
    pub async fn send(
        &self,
        call: &str,
        mut request: RequestBuilder,
        what: &str,
        pauses: &SharedClock,
    ) -> Result<Response> {
        let policy = Self {
            asked_wait_limit: self.asked_wait_limit.saturating_sub(pauses.elapsed()),
            ..*self
        };
        let label = log_label(&request, call);
        let mut streak = Streak::new();
        loop {
            let copy = request.try_clone();
            let failure = match self.send_once(request, what, &label).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let pause = policy.pause_or_give_up(&failure, &mut streak)?;
            // Only a malformed request has no copy.
            request = copy.ok_or(failure.error)?;
            let _pausing = pauses.run();
            sleep(pause).await;
        }
    }

    /// Makes one attempt. `label` names the request in the debug log.
    pub(super) async fn send_once(
        &self,
        request: RequestBuilder,
        what: &str,
        label: &str,
    ) -> Result<Response, Failure> {
        let start = Instant::now();
        let outcome = match timeout(self.idle_timeout, request.send()).await {
            Ok(sent) => sent.map_err(|cause| Failure::from_send_error(what, cause)),
            Err(_) => Err(Failure::timed_out(what, self.idle_timeout)),
        };
        let elapsed = start.elapsed();
        match &outcome {
            Ok(response) => debug!("{label} got {} in {elapsed:.1?}", response.status()),
            Err(failure) => debug!("{label} failed after {elapsed:.1?}: {}", failure.error),
        }

        let response = outcome?;
        if is_transient_status(response.status()) {
            return Err(Failure::from_transient_response(what, &response));
        }
        Ok(response)
    }

    /// The pause before the next attempt, or the failure's error if there is to be none.
    pub(super) fn pause_or_give_up(
        &self,
        failure: &Failure,
        streak: &mut Streak,
    ) -> Result<Duration> {
        let error = &failure.error;
        let Some(pause) = self.pause_before_retry(failure.kind, streak) else {
            debug!("giving up: {error}");
            return Err(error.clone());
        };
        debug!("retrying in {pause:.1?}: {error}");
        Ok(pause)
    }

    /// `None` if the request is not to be retried.
    fn pause_before_retry(&self, kind: FailureKind, streak: &mut Streak) -> Option<Duration> {
        streak.failures += 1;
        let elapsed = streak.start.elapsed();
        // One silence can outlast a short retry time, and still deserves a second attempt.
        let is_first = streak.failures == 1 && !self.retry_time.is_zero();
        let has_time = is_first || elapsed < self.retry_time;
        let longest = BASE_BACKOFF * 2_u32.pow(streak.failures.min(MAX_BACKOFF_DOUBLINGS));
        // The jobs of a matrix fail together, and should not all come back together.
        let backoff = longest.mul_f32(0.5 + fastrand::f32() / 2.0);
        match kind {
            FailureKind::Permanent => None,
            FailureKind::Denied if mem::replace(&mut streak.was_denied, true) => None,
            FailureKind::Denied | FailureKind::Transient => has_time.then_some(backoff),
            FailureKind::RetryAfter(asked) => {
                let pause = asked.max(backoff);
                (elapsed.saturating_add(pause) <= self.asked_wait_limit).then_some(pause)
            }
        }
    }
}

fn log_label(request: &RequestBuilder, call: &str) -> String {
    let Some(Ok(request)) = request.try_clone().map(RequestBuilder::build) else {
        return format!("a malformed request ({call})");
    };
    let host = request.url().host_str().unwrap_or_default();
    format!("{} {host} ({call})", request.method())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::vars::Vars;
    use crate::fetch::client;

    /// The pauses when every attempt fails at once, and in the same way.
    fn pauses(kind: FailureKind, retry_seconds: u64) -> Vec<Duration> {
        let policy = RetryPolicy::for_origins(Duration::ZERO, Duration::from_secs(retry_seconds));
        let mut streak = Streak::new();
        let mut pauses = Vec::new();
        while let Some(pause) = policy.pause_before_retry(kind, &mut streak) {
            pauses.push(pause);
            streak.start -= pause;
        }
        pauses
    }

    #[test]
    fn the_kind_of_failure_decides_the_pauses() {
        let transient = pauses(FailureKind::Transient, 60);
        let total: Duration = transient.iter().sum();
        assert!((59..67).contains(&total.as_secs()), "{total:?}");
        assert_ne!(transient, pauses(FailureKind::Transient, 60));
        assert!(pauses(FailureKind::Transient, 0).is_empty());
        assert!(pauses(FailureKind::Permanent, 60).is_empty());
        assert_eq!(pauses(FailureKind::Denied, 60).len(), 1);

        let asked = |seconds| pauses(FailureKind::RetryAfter(Duration::from_secs(seconds)), 60);
        assert!(asked(60)[0] >= Duration::from_secs(60));
        assert!(asked(91).is_empty());
    }

    #[test]
    fn a_signed_url_is_logged_without_its_secrets() {
        let client = client::build(&Vars::default()).unwrap();
        let request = client.put("https://ci:s3cret@blob.test/s3cret?sig=s3cret");
        assert_eq!(log_label(&request, "Put Blob"), "PUT blob.test (Put Blob)");
    }
}
