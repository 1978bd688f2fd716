//! Why a request failed, and whether another try could help. No message here holds a URL's query.

use std::error::Error as StdError;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::{Response, StatusCode, header};

use crate::base::error::Error;

const NETWORK_HINT: &str =
    "check the network and proxy settings, or use a `mirror` or `source: wheels`";
const CERTIFICATE_HINT: &str =
    "to trust a private CA, name it in SSL_CERT_FILE or NODE_EXTRA_CA_CERTS";

/// One failed attempt.
pub struct Failure {
    /// What the user sees if there is no further attempt.
    pub error: Error,
    pub kind: FailureKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Another attempt would end the same way.
    Permanent,
    /// A 403, which a CDN's edge sometimes gives once.
    Denied,
    /// A server error, a time-out, or a connection that broke or could not be made.
    Transient,
    /// The server asked for this pause in a `Retry-After` header.
    RetryAfter(Duration),
}

/// In these constructors, `what` completes the message "cannot get ...".
impl Failure {
    pub fn permanent(error: Error) -> Self {
        Self {
            error,
            kind: FailureKind::Permanent,
        }
    }

    pub fn transient(what: &str, why: &str) -> Self {
        Self {
            error: cannot_get(what, why),
            kind: FailureKind::Transient,
        }
    }

    pub fn timed_out(what: &str, timeout: Duration) -> Self {
        let why = format!("the server was silent for {} s", timeout.as_secs_f32());
        Self::transient(what, &why)
    }

    /// For a request that got no response.
    pub fn from_send_error(what: &str, cause: reqwest::Error) -> Self {
        if let Some(error) = find_exhaustion(&cause) {
            return Self::permanent(error);
        }
        if is_certificate_error(&cause) {
            let error = cannot_get(what, &describe_failure(cause));
            return Self::permanent(error.hint(CERTIFICATE_HINT));
        }
        let kind = if cause.is_redirect() || cause.is_builder() {
            FailureKind::Permanent
        } else {
            FailureKind::Transient
        };
        Self {
            error: cannot_get(what, &describe_failure(cause)),
            kind,
        }
    }

    /// For a response whose status [`is_transient_status`].
    pub fn from_transient_response(what: &str, response: &Response) -> Self {
        let status = response.status();
        let error = cannot_get(what, &format!("the server answered {status}"));
        let kind = match retry_after(response) {
            Some(pause) => FailureKind::RetryAfter(pause),
            None => FailureKind::Transient,
        };
        Self {
            error: error.status(status.as_u16()),
            kind,
        }
    }
}

fn cannot_get(what: &str, why: &str) -> Error {
    Error::unreachable(format!("cannot get {what}: {why}")).hint(NETWORK_HINT)
}

pub fn is_transient_status(status: StatusCode) -> bool {
    status.is_server_error()
        || status == StatusCode::REQUEST_TIMEOUT
        || status == StatusCode::TOO_MANY_REQUESTS
}

/// The header holds either a number of seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let header = response.headers().get(header::RETRY_AFTER)?;
    let value = header.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

fn find_exhaustion(error: &(dyn StdError + 'static)) -> Option<Error> {
    let found = error.downcast_ref().and_then(Error::of_exhaustion);
    found.or_else(|| find_exhaustion(error.source()?))
}

fn is_certificate_error(error: &(dyn StdError + 'static)) -> bool {
    matches!(
        find_tls_error(error),
        Some(
            rustls::Error::InvalidCertificate(_)
                | rustls::Error::InvalidCertRevocationList(_)
                | rustls::Error::NoCertificatesPresented
        )
    )
}

fn find_tls_error<'a>(error: &'a (dyn StdError + 'static)) -> Option<&'a rustls::Error> {
    if let Some(tls_error) = error.downcast_ref() {
        return Some(tls_error);
    }
    // The `source` of an io::Error skips the error that it wraps.
    if let Some(io_error) = error.downcast_ref::<io::Error>() {
        return find_tls_error(io_error.get_ref()?);
    }
    find_tls_error(error.source()?)
}

/// The innermost cause, without the URL, which may be signed.
pub fn describe_failure(error: reqwest::Error) -> String {
    innermost_cause(&error.without_url())
}

pub fn innermost_cause(mut error: &dyn StdError) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use rustls::CertificateError;

    use super::*;

    #[test]
    fn a_certificate_error_is_told_by_its_type() {
        let untrusted = rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer);
        let wrapped_twice = io::Error::other(io::Error::other(untrusted));
        assert!(is_certificate_error(&wrapped_twice));

        let other_tls_error = io::Error::other(rustls::Error::DecryptError);
        assert!(!is_certificate_error(&other_tls_error));

        let only_the_word = io::Error::other("cannot resolve certificate.test");
        assert!(!is_certificate_error(&only_the_word));
    }
}
