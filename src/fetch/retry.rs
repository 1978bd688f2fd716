//! Sends requests, and decides whether and when to repeat one that failed. Every attempt is logged.

use std::time::{Duration, Instant};

use reqwest::{RequestBuilder, Response};
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::failure::{Failure, FailureKind, is_transient_status};
use crate::base::error::Result;

/// The pause is this, doubled for each failure in a row.
const BASE_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF_DOUBLINGS: u32 = 6;

/// A host that refuses connections rarely recovers within seconds, so it gets fewer attempts.
const MAX_CONNECT_ATTEMPTS: u32 = 3;

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// How many attempts in a row may fail without bringing a byte.
    pub max_attempts: u32,
    /// How long a server may send nothing before the attempt fails.
    pub idle_timeout: Duration,
    /// The longest `Retry-After` that is waited for. A longer one ends the attempts.
    pub max_retry_after: Duration,
}

impl RetryPolicy {
    pub fn for_origins(idle_timeout: Duration) -> Self {
        Self {
            max_attempts: 6,
            idle_timeout,
            max_retry_after: Duration::from_secs(60),
        }
    }

    /// Repeats `request` while it fails in a way that may pass. The response can still have an
    /// error status, such as 404. `what` completes the message "cannot get ...".
    ///
    /// The debug log shows `call` in place of the URL's path, which may be a secret.
    pub async fn send(
        &self,
        call: &str,
        request: impl Fn() -> RequestBuilder,
        what: &str,
    ) -> Result<Response> {
        let label = log_label(request(), call);
        let mut failures_in_a_row = 0;
        loop {
            let failure = match self.send_once(request(), what, &label).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            failures_in_a_row += 1;
            self.wait_or_give_up(failure, failures_in_a_row).await?;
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

    /// Sleeps until the next attempt is due, or returns the failure's error if there is to be none.
    pub(super) async fn wait_or_give_up(
        &self,
        failure: Failure,
        failures_in_a_row: u32,
    ) -> Result<()> {
        let Failure { error, kind } = failure;
        let Some(pause) = self.pause_before_retry(kind, failures_in_a_row) else {
            debug!("giving up: {error}");
            return Err(error);
        };
        debug!("retrying in {pause:.1?}: {error}");
        sleep(pause).await;
        Ok(())
    }

    /// `None` if the request is not to be retried.
    fn pause_before_retry(&self, kind: FailureKind, failures_in_a_row: u32) -> Option<Duration> {
        if failures_in_a_row >= self.max_attempts {
            return None;
        }
        let doublings = failures_in_a_row.min(MAX_BACKOFF_DOUBLINGS);
        let backoff = BASE_BACKOFF * 2_u32.pow(doublings);
        match kind {
            FailureKind::Permanent => None,
            FailureKind::CannotConnect if failures_in_a_row >= MAX_CONNECT_ATTEMPTS => None,
            FailureKind::CannotConnect | FailureKind::Transient => Some(backoff),
            FailureKind::RetryAfter(asked) if asked > self.max_retry_after => None,
            FailureKind::RetryAfter(asked) => Some(asked.max(backoff)),
        }
    }
}

fn log_label(request: RequestBuilder, call: &str) -> String {
    let Ok(request) = request.build() else {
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

    /// The pauses, in milliseconds, when every attempt fails in the same way.
    fn pauses(kind: FailureKind) -> Vec<u128> {
        let policy = RetryPolicy::for_origins(Duration::from_secs(1));
        let mut pauses = Vec::new();
        let mut failures = 1;
        while let Some(pause) = policy.pause_before_retry(kind, failures) {
            pauses.push(pause.as_millis());
            failures += 1;
        }
        pauses
    }

    #[test]
    fn the_kind_of_failure_decides_the_pauses() {
        assert_eq!(pauses(FailureKind::Transient), [200, 400, 800, 1600, 3200]);
        assert_eq!(pauses(FailureKind::CannotConnect), [200, 400]);
        assert!(pauses(FailureKind::Permanent).is_empty());

        let one_second = FailureKind::RetryAfter(Duration::from_secs(1));
        assert_eq!(pauses(one_second), [1000, 1000, 1000, 1600, 3200]);
        let too_long = FailureKind::RetryAfter(Duration::from_secs(61));
        assert!(pauses(too_long).is_empty());
    }

    #[test]
    fn a_signed_url_is_logged_without_its_secrets() {
        let client = client::build(&Vars::default()).unwrap();
        let request = client.put("https://ci:s3cret@blob.test/s3cret?sig=s3cret");
        assert_eq!(log_label(request, "Put Blob"), "PUT blob.test (Put Blob)");
    }
}
