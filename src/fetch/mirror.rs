//! A folder or server that stands in for every origin. No origin's URL can lead outside it.

use std::path::PathBuf;

use url::Url;

use super::location::{Location, basic_authorization, percent_decoded};
use crate::base::error::{Error, Result};
use crate::base::{files, text};

#[derive(Clone)]
pub struct Mirror {
    root: Location,
}

impl Mirror {
    /// `token` is a bearer token, `user:password`, or a whole `Authorization` header. Credentials
    /// in the URL take precedence over it.
    pub fn parse(typed: &str, token: Option<&str>) -> Result<Self> {
        let mut root = Location::parse(typed)?;
        if let Location::Http(remote) = &mut root
            && let Some(token) = token
        {
            let header = authorization_for(token)?;
            if remote.authorization.is_none() {
                remote.authorization = Some(header);
            }
        }
        Ok(Self { root })
    }

    pub fn folder(dir: PathBuf) -> Self {
        Self {
            root: Location::File(dir),
        }
    }

    /// This waits until the mirror is needed, since many commands never use it.
    pub(super) fn check_exists(&self) -> Result<()> {
        if let Location::File(dir) = &self.root
            && !dir.is_dir()
        {
            let error = Error::request(format!("the mirror {} is not a folder", dir.display()));
            let hint = "name the folder that holds `compute`, or a URL that starts with https://";
            return Err(error.hint(hint));
        }
        Ok(())
    }

    /// The mirror's copy of `origin`: the same path, below the mirror.
    pub fn locate(&self, origin: &str) -> Result<Location> {
        let origin_url = Url::parse(origin).map_err(|_| cannot_locate(origin))?;
        match &self.root {
            Location::File(dir) => {
                let path = percent_decoded(origin_url.path());
                if could_leave_folder(&path) {
                    return Err(cannot_locate(origin));
                }
                Ok(Location::File(files::join(dir, &path)))
            }
            Location::Http(root) => {
                let prefix = root.url.path().trim_end_matches('/');
                let path = format!("{prefix}{}", origin_url.path());
                let mut remote = root.clone();
                remote.url.set_path(&path);
                Ok(Location::Http(remote))
            }
        }
    }
}

fn authorization_for(token: &str) -> Result<String> {
    if token.contains(|c: char| c.is_control() || !c.is_ascii()) {
        let message = "SETUP_CUDA_MIRROR_TOKEN has a character that a header cannot carry";
        return Err(Error::request(message).hint("check the secret for a line break"));
    }
    if token.starts_with("Bearer ") || token.starts_with("Basic ") {
        return Ok(token.to_owned());
    }
    if token.contains(':') {
        return Ok(basic_authorization(token));
    }
    Ok(format!("Bearer {token}"))
}

fn could_leave_folder(path: &str) -> bool {
    path.contains(['\\', ':', '\0']) || path.split('/').any(|part| part == "..")
}

fn cannot_locate(origin: &str) -> Error {
    let shown = text::without_secrets(origin);
    Error::integrity(format!("`{shown}` cannot be found in a mirror"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mirror_keeps_its_path_and_hides_its_credentials() {
        let mirror = Mirror::parse("https://ci:p%40ss@mirror.test/nv/?sig=x", None).unwrap();
        let location = mirror.locate("https://origin.test/compute/a.zip").unwrap();
        let Location::Http(remote) = location else {
            panic!("{location} is not a URL");
        };
        assert_eq!(remote.to_string(), "https://mirror.test/nv/compute/a.zip");
        assert_eq!(remote.url.query(), Some("sig=x"));
        assert_eq!(remote.authorization, Some(basic_authorization("ci:p@ss")));
    }

    #[test]
    fn a_mistyped_url_is_refused_without_printing_its_secrets() {
        for typed in [
            "https://ci:s3cret/x@mirror.test",
            "https://ci:12/s3cret@mirror.test",
            "HTTPS://ci:443/s3cret@mirror.test",
            "https://ci:/s3cret@mirror.test",
            "https://ci:12?s3cret@mirror.test",
            "https://ci:12#s3cret@mirror.test",
            "https://ci:12\\s3cret@mirror.test",
            "https://ci:p@ss/s3cret@mirror.test",
            "ci:s3cret@mirror.test/nv",
            "https:/mirror.test?sig=s3cret",
        ] {
            let error = Mirror::parse(typed, None).err().unwrap();
            assert!(!error.to_string().contains("s3cret"), "{error}");
        }
    }

    #[test]
    fn an_at_sign_that_cannot_end_a_password_is_part_of_the_path() {
        for root in ["https://mirror.test/a@b", "https://mirror.test:8/a%40b"] {
            let mirror = Mirror::parse(root, None).unwrap();
            let location = mirror.locate("https://origin.test/c").unwrap();
            assert_eq!(location.to_string(), format!("{root}/c"));
        }
    }

    #[test]
    fn no_url_leads_out_of_a_folder() {
        let mirror = Mirror::folder("m".into());
        assert!(mirror.locate("https://origin.test/a/..%2f..%2fb").is_err());
        let inside = mirror.locate("https://origin.test/a/../../b").unwrap();
        let expected = files::join("m".as_ref(), "b");
        assert_eq!(inside.to_string(), expected.display().to_string());
    }
}
