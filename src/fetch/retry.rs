//! Which failures are worth another try, and how long to wait for one.

use std::time::{Duration, SystemTime};

use reqwest::{RequestBuilder, Response, header};

use super::describe_failure;
use crate::base::error::{Error, Result};

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// Tries in a row that bring no byte.
    pub attempts: u32,
    /// The silence after which a connection counts as dead.
    pub stall: Duration,
    /// A server that asks for a longer pause is given up.
    pub longest_pause: Duration,
}

pub(super) struct Failure {
    pub error: Error,
    retry: Retry,
}

enum Retry {
    Never,
    /// Nothing answers, which a few seconds rarely change.
    Briefly,
    Soon,
    After(Duration),
}

impl Failure {
    pub fn fatal(error: Error) -> Self {
        Self {
            error,
            retry: Retry::Never,
        }
    }

    pub fn passing(what: &str, why: &str) -> Self {
        Self {
            error: cannot_get(what, why),
            retry: Retry::Soon,
        }
    }
}

fn cannot_get(what: &str, why: &str) -> Error {
    Error::unreachable(format!("cannot get {what}: {why}"))
        .hint("check the network and proxy settings, or use a `mirror` or `source: wheels`")
}

impl RetryPolicy {
    pub fn for_origins(stall: Duration) -> Self {
        Self {
            attempts: 6,
            stall,
            longest_pause: Duration::from_secs(60),
        }
    }

    /// Waits before the next try, or returns the error if `failures` in a row are enough.
    pub(super) async fn pause(&self, failure: Failure, failures: u32) -> Result<()> {
        let backoff = Duration::from_millis(100 << failures.min(6));
        let pause = match failure.retry {
            _ if failures >= self.attempts => None,
            Retry::Never => None,
            Retry::Briefly => (failures < 3).then_some(backoff),
            Retry::Soon => Some(backoff),
            Retry::After(asked) => (asked <= self.longest_pause).then_some(asked.max(backoff)),
        };
        tokio::time::sleep(pause.ok_or(failure.error)?).await;
        Ok(())
    }

    /// Sends once. Only an answer that another try might change is a failure.
    pub(super) async fn attempt(
        &self,
        request: RequestBuilder,
        what: &str,
    ) -> Result<Response, Failure> {
        let response = match tokio::time::timeout(self.stall, request.send()).await {
            Err(_) => return Err(self.stalled(what)),
            Ok(Err(cause)) => return Err(classify(cause, what)),
            Ok(Ok(response)) => response,
        };
        let status = response.status();
        if !(status.is_server_error() || matches!(status.as_u16(), 408 | 429)) {
            return Ok(response);
        }
        let error =
            cannot_get(what, &format!("the server answered {status}")).status(status.as_u16());
        Err(Failure {
            error,
            retry: retry_after(&response).map_or(Retry::Soon, Retry::After),
        })
    }

    /// Sends until the server gives an answer that is not a passing fault.
    pub async fn send(&self, request: impl Fn() -> RequestBuilder, what: &str) -> Result<Response> {
        let mut failures = 0;
        loop {
            failures += 1;
            match self.attempt(request(), what).await {
                Ok(response) => return Ok(response),
                Err(failure) => self.pause(failure, failures).await?,
            }
        }
    }

    pub(super) fn stalled(&self, what: &str) -> Failure {
        Failure::passing(
            what,
            &format!("the server was silent for {} s", self.stall.as_secs_f32()),
        )
    }
}

fn classify(cause: reqwest::Error, what: &str) -> Failure {
    let retry = match &cause {
        _ if cause.is_redirect() || cause.is_builder() => Retry::Never,
        _ if cause.is_connect() => Retry::Briefly,
        _ => Retry::Soon,
    };
    let why = describe_failure(cause);
    let error = cannot_get(what, &why);
    match why.contains("certificate") {
        true => Failure::fatal(
            error.hint("to trust a private CA, name it in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS"),
        ),
        false => Failure { error, retry },
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let asked = response
        .headers()
        .get(header::RETRY_AFTER)?
        .to_str()
        .ok()?
        .trim();
    let until = || {
        Some(
            httpdate::parse_http_date(asked)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    asked.parse().map(Duration::from_secs).ok().or_else(until)
}
