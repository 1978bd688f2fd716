//! Files and URLs, and the mirror that stands in for every origin. Credentials never print.

use std::path::PathBuf;
use std::{fmt, io};

use base64::Engine;
use url::Url;

use crate::base::error::{Error, Result};
use crate::base::files;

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
    /// What to call it, where even its path is not for a log.
    pub alias: Option<&'static str>,
}

impl Location {
    pub fn parse(typed: &str) -> Result<Self> {
        // A URL that lost its scheme or a slash must not be printed as a path.
        let is_mangled = !crate::base::text::matches::<0>(r"^[\w.%-]{2,}:.*[@?]", typed).is_empty();
        if !typed.contains("://") && !is_mangled {
            return crate::base::files::user_path("path", typed).map(Self::File);
        }
        let bad = |why: &str| {
            Error::request(format!("`{}` is not a usable URL: {why}", redacted(typed)))
                .hint("write an http or https URL, or a path; percent-encode any / ? # or @ in a password")
        };
        if !typed.contains("://") {
            return Err(bad("it lacks `://`"));
        }
        let mut url = Url::parse(typed).map_err(|cause| bad(&cause.to_string()))?;
        match url.scheme() {
            "file" => url
                .to_file_path()
                .map(Self::File)
                .map_err(|()| bad("it names no local file")),
            "http" | "https" => {
                let pair = format!(
                    "{}:{}",
                    decoded(url.username()),
                    decoded(url.password().unwrap_or_default())
                );
                let authorization = (pair != ":").then(|| basic(&pair));
                let _ = (url.set_username(""), url.set_password(None));
                Ok(Self::Http(Remote {
                    url,
                    authorization,
                    alias: None,
                }))
            }
            _ => Err(bad("its scheme is not supported")),
        }
    }

    pub(super) fn read_failure(&self, cause: io::Error) -> Error {
        cause.downcast().unwrap_or_else(|cause| {
            let error = Error::unreachable(format!("cannot read {self}: {cause}"));
            if cause.kind() == io::ErrorKind::NotFound {
                error.status(404).hint("check the path")
            } else {
                error
            }
        })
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
        f.write_str(self.alias.unwrap_or(&self.url[..url::Position::AfterPath]))
    }
}

/// A URL without its credentials and query, even if it is malformed.
pub fn redacted(url: &str) -> String {
    match Url::parse(url) {
        Ok(url) if url.has_host() => {
            format!(
                "{}://{}",
                url.scheme(),
                &url[url::Position::BeforeHost..url::Position::AfterPath]
            )
        }
        _ => url
            .rsplit('@')
            .next()
            .and_then(|rest| rest.split('?').next())
            .unwrap_or_default()
            .to_owned(),
    }
}

fn basic(pair: &str) -> String {
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(pair))
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

#[derive(Clone)]
pub struct Mirror(Location);

impl Mirror {
    /// `token` is a bearer token, `user:password`, or a whole `Authorization` header.
    pub fn parse(typed: &str, token: Option<&str>) -> Result<Self> {
        let mut location = Location::parse(typed)?;
        match (&mut location, token) {
            (Location::File(dir), _) if !dir.is_dir() => {
                return Err(Error::request(format!(
                    "the mirror {} is not a folder",
                    dir.display()
                ))
                .hint("name the folder that holds `compute`, or a URL that starts with https://"));
            }
            (Location::Http(_), Some(token))
                if token.contains(|c: char| c.is_control() || !c.is_ascii()) =>
            {
                return Err(Error::request(
                    "SETUP_CUDA_MIRROR_TOKEN has a character that a header cannot carry",
                )
                .hint("check the secret for a line break"));
            }
            (Location::Http(remote), Some(token)) if remote.authorization.is_none() => {
                remote.authorization = Some(match token {
                    _ if token.starts_with("Bearer ") || token.starts_with("Basic ") => {
                        token.to_owned()
                    }
                    _ if token.contains(':') => basic(token),
                    _ => format!("Bearer {token}"),
                });
            }
            _ => {}
        }
        Ok(Self(location))
    }

    pub fn folder(dir: PathBuf) -> Self {
        Self(Location::File(dir))
    }

    /// The mirror's copy of `origin`: the same path, below the mirror.
    pub fn locate(&self, origin: &str) -> Result<Location> {
        let bad = || {
            Error::integrity(format!(
                "`{}` cannot be found in a mirror",
                redacted(origin)
            ))
        };
        let origin = Url::parse(origin).map_err(|_| bad())?;
        match &self.0 {
            Location::File(dir) => {
                let path = decoded(origin.path());
                let escapes =
                    path.contains(['\\', ':', '\0']) || path.split('/').any(|part| part == "..");
                if escapes {
                    Err(bad())
                } else {
                    Ok(Location::File(files::join(dir, &path)))
                }
            }
            Location::Http(base) => {
                let mut remote = base.clone();
                remote.url.set_path(&format!(
                    "{}{}",
                    base.url.path().trim_end_matches('/'),
                    origin.path()
                ));
                Ok(Location::Http(remote))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_keeps_its_path_and_hides_its_credentials() {
        let mirror = Mirror::parse("https://ci:p%40ss@mirror.test/nv/?sig=x", None).unwrap();
        let Location::Http(remote) = mirror.locate("https://origin.test/compute/a.zip").unwrap()
        else {
            panic!()
        };
        assert_eq!(remote.to_string(), "https://mirror.test/nv/compute/a.zip");
        assert_eq!(remote.url.query(), Some("sig=x"));
        assert_eq!(remote.authorization.unwrap(), basic("ci:p@ss"));
        for typed in [
            "https://ci:s3cret/x@mirror.test",
            "ci:s3cret@mirror.test/nv",
            "https:/mirror.test?sig=s3cret",
        ] {
            let error = Mirror::parse(typed, None).err().unwrap();
            assert!(!error.to_string().contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn no_url_leads_out_of_a_folder() {
        let mirror = Mirror::folder("m".into());
        assert!(mirror.locate("https://origin.test/a/..%2f..%2fb").is_err());
        let inside = mirror.locate("https://origin.test/a/../../b").unwrap();
        assert_eq!(
            inside.to_string(),
            files::join("m".as_ref(), "b").display().to_string()
        );
    }
}
