//! Where bytes are read from: a file or a URL. Neither prints with credentials or a query.

use std::path::PathBuf;
use std::{fmt, io};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lazy_regex::regex_is_match;
use percent_encoding::percent_decode_str;
use reqwest::StatusCode;
use url::{Position, Url};

use crate::base::error::{Error, Result};
use crate::base::{files, text};

#[derive(Clone)]
pub enum Location {
    File(PathBuf),
    Http(Remote),
}

#[derive(Clone)]
pub struct Remote {
    /// Without user or password.
    pub url: Url,
    /// The `Authorization` header. The client drops it at a redirect to another host.
    pub authorization: Option<String>,
    /// Printed in place of the URL, where even the path must stay out of the log.
    pub alias: Option<&'static str>,
}

impl Location {
    /// Parses a path, or a `file`, `http` or `https` URL.
    pub fn parse(typed: &str) -> Result<Self> {
        if !typed.contains("://") {
            if text::has_secrets(typed) {
                return Err(unusable_url(typed, "it lacks `://`"));
            }
            return files::user_path("path", typed).map(Self::File);
        }
        // `https://ci:12/secret@host` would parse as the host `ci`, a port and a path.
        if regex_is_match!(r"(?is)^\s*https?://[^/\\?#\[]*:[^/\\?#]*[/\\?#].*@", typed) {
            let why = "it is not clear where its password or port ends";
            return Err(unusable_url(typed, why));
        }
        let url = Url::parse(typed).map_err(|cause| unusable_url(typed, &cause.to_string()))?;
        match url.scheme() {
            "file" => match url.to_file_path() {
                Ok(path) => Ok(Self::File(path)),
                Err(()) => Err(unusable_url(typed, "it names no local file")),
            },
            "http" | "https" => Ok(Self::Http(Remote::from_url(url))),
            _ => Err(unusable_url(typed, "its scheme is not supported")),
        }
    }

    /// The error for a failed read. If `cause` only wraps one of our errors, it is that error.
    pub fn read_failure(&self, cause: io::Error) -> Error {
        let cause = match cause.downcast::<Error>() {
            Ok(ours) => return ours,
            Err(cause) => cause,
        };
        if let Some(error) = Error::of_exhaustion(&cause) {
            return error;
        }
        let error = Error::unreachable(format!("cannot read {self}: {cause}"));
        if cause.kind() == io::ErrorKind::NotFound {
            let status = StatusCode::NOT_FOUND.as_u16();
            return error.status(status).hint("check the path");
        }
        error
    }
}

fn unusable_url(typed: &str, why: &str) -> Error {
    let shown = text::without_secrets(typed);
    Error::request(format!("`{shown}` is not a usable URL: {why}")).hint(
        "write an http or https URL, or a path; percent-encode any / \\ ? # or @ in a password, \
         and write any @ after the host as %40",
    )
}

impl Remote {
    /// Moves any user and password from the URL into the `Authorization` header.
    fn from_url(mut url: Url) -> Self {
        let user = percent_decoded(url.username());
        let password = percent_decoded(url.password().unwrap_or_default());
        let authorization = if user.is_empty() && password.is_empty() {
            None
        } else {
            Some(basic_authorization(&format!("{user}:{password}")))
        };
        // These fail only for a URL without a host, and an HTTP URL always has one.
        let _ = url.set_username("");
        let _ = url.set_password(None);
        Self {
            url,
            authorization,
            alias: None,
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Http(remote) => remote.fmt(f),
        }
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.alias.unwrap_or(&self.url[..Position::AfterPath]))
    }
}

/// The `Authorization` header for `user:password`.
pub(super) fn basic_authorization(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

pub(super) fn percent_decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}
