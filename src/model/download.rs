//! One file to fetch, and the digest that it must have.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Md5, Sha256};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Download {
    pub name: String,
    pub version: String,
    /// At the origin, whichever mirror is used. A wheel has none: pip finds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Sha256>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub md5: Option<Md5>,
    /// Whether it is the user's own archive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    #[serde(default)]
    pub verified_by: VerifiedBy,
    /// `url` with its credentials, which are never stored or shown.
    #[serde(skip)]
    pub private_url: Option<String>,
}

/// Where the expected digest comes from. docs/security.md says what each proves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VerifiedBy {
    Catalog,
    Manifest,
    Index,
    Md5,
    Lockfile,
    Input,
    Pip,
    /// The catalog's digest of the files that are taken from a wheel. No stored plan has this.
    #[serde(skip_deserializing)]
    Headers,
    #[default]
    None,
}

impl fmt::Display for VerifiedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Download {
    pub fn has_digest(&self) -> bool {
        self.sha256.is_some() || self.md5.is_some()
    }

    /// Its strongest digest, or else its URL. A wheel that is not pinned has neither.
    pub fn identity(&self) -> Option<String> {
        if let Some(sha256) = self.sha256 {
            return Some(sha256.to_string());
        }
        if let Some(md5) = self.md5 {
            return Some(md5.to_string());
        }
        self.url.clone()
    }

    /// The last part of its URL or path, or else its name.
    pub fn file_name(&self) -> &str {
        let Some(url) = &self.url else {
            return &self.name;
        };
        url.rsplit(['/', '\\']).next().unwrap_or(url)
    }
}

/// The digest and size of the bytes that actually arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub sha256: Sha256,
    pub size: u64,
}
