//! One store entry to be: what is downloaded for it, and how that becomes files.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::catalog::{components, downloads::Row};
use crate::request::Platform;
use crate::{text, unpack};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Package {
    /// As NVIDIA's manifest spells it.
    pub name: String,
    pub version: String,
    /// `cuda`, or a separately versioned product.
    pub product: String,
    /// The label of the manifest that lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    pub platform: Platform,
    #[serde(with = "serde_yaml::with::singleton_map")]
    pub recipe: Recipe,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_static: bool,
    /// One, except for an installer, which its patches follow.
    pub downloads: Vec<Download>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Recipe {
    Archive,
    Deb,
    /// With the project's name.
    Wheel(String),
    Runfile,
    /// With its subpackages.
    WindowsInstaller(Vec<String>),
}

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
    pub sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub md5: Option<String>,
    /// The user's own archive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    #[serde(default)]
    pub verified_by: VerifiedBy,
    /// `url` with its credentials, which are never stored or shown.
    #[serde(skip)]
    pub private_url: Option<String>,
}

/// Whose word the digest is. docs/security.md says what each proves.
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
    #[default]
    None,
}

impl fmt::Display for VerifiedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Download {
    pub fn pinned(name: &str, row: &Row) -> Self {
        Self {
            name: name.to_owned(),
            version: row.version.to_string(),
            url: Some(row.url.clone()),
            size: row.size,
            sha256: row.sha256.clone(),
            md5: row.md5.clone().filter(|_| row.sha256.is_none()),
            verified_by: if row.sha256.is_some() {
                VerifiedBy::Catalog
            } else {
                VerifiedBy::Md5
            },
            ..Self::default()
        }
    }

    pub fn has_digest(&self) -> bool {
        self.sha256.is_some() || self.md5.is_some()
    }

    pub fn file_name(&self) -> &str {
        self.url
            .as_deref()
            .and_then(|url| url.rsplit(['/', '\\']).next())
            .unwrap_or(&self.name)
    }
}

impl Package {
    pub fn new(product: &str, platform: Platform, recipe: Recipe, download: Download) -> Self {
        let (name, version, product) = (
            download.name.clone(),
            download.version.clone(),
            product.to_owned(),
        );
        Self {
            name,
            version,
            product,
            manifest: None,
            platform,
            recipe,
            without_static: false,
            downloads: vec![download],
        }
    }

    /// Its name in our vocabulary.
    pub fn id(&self) -> String {
        components().id_of(&self.name)
    }

    pub fn is_installer(&self) -> bool {
        matches!(self.recipe, Recipe::Runfile | Recipe::WindowsInstaller(_))
    }

    /// Only what is verified is cached. An installer always is, if need be by an MD5 looked up later.
    pub fn is_cacheable(&self) -> bool {
        self.is_installer() || self.downloads.iter().all(Download::has_digest)
    }

    pub fn size(&self) -> Option<u64> {
        self.downloads
            .iter()
            .filter_map(|download| download.size)
            .reduce(u64::saturating_add)
    }

    /// Whether `static-libraries: false` changes it. The others stay shared between both settings.
    pub fn has_static_math(&self) -> bool {
        let is_math =
            self.product != "cuda" || self.is_installer() || components().facts(&self.id()).math;
        is_math
            && !self.platform.is_windows()
            && !matches!(self.recipe, Recipe::Wheel(_))
            && self.product != "hip"
    }

    /// Its name in the store and the cache: a hash of all that shapes its files, and nothing else.
    pub fn key(&self) -> String {
        let recipe = match &self.recipe {
            Recipe::Archive | Recipe::Deb => String::new(),
            Recipe::Wheel(project) => format!("{project} {} {}", self.version, self.platform),
            Recipe::Runfile => "runfile".to_owned(),
            Recipe::WindowsInstaller(subpackages) => subpackages.join(" "),
        };
        let inputs = self.downloads.iter().flat_map(|download| {
            download
                .sha256
                .as_deref()
                .or(download.md5.as_deref())
                .or(download.url.as_deref())
        });
        let facts = format!(
            "{}\n{recipe}\n{}\n{}",
            unpack::REVISION,
            self.without_static,
            text::list(inputs)
        );
        // Lower case, as some cache servers fold keys.
        format!(
            "{}-{}-{}",
            self.name,
            self.version,
            text::fingerprint(&facts)
        )
        .to_lowercase()
        .replace(['+', '~'], "_")
    }

    /// Why a package from a server or a file cannot be used, if it cannot.
    pub fn objection(&self) -> Option<String> {
        let mut names = vec![&self.name, &self.version, &self.product];
        names.extend(
            self.downloads
                .iter()
                .flat_map(|download| [&download.name, &download.version])
                .chain(&self.manifest),
        );
        match &self.recipe {
            Recipe::Wheel(project) => names.push(project),
            Recipe::WindowsInstaller(subpackages) if subpackages.is_empty() => {
                return Some("it has no subpackages".into());
            }
            Recipe::WindowsInstaller(subpackages) => names.extend(subpackages),
            _ => {}
        }
        let is_bad = |digest: &Option<String>, length| {
            digest
                .as_ref()
                .is_some_and(|text| !text::is_hex(text, length))
        };
        if let Some(name) = names.into_iter().find(|name| !text::is_plain_name(name)) {
            Some(format!("`{name}` is not a plain name or version"))
        } else if self
            .downloads
            .iter()
            .any(|download| is_bad(&download.sha256, 64) || is_bad(&download.md5, 32))
        {
            Some("a digest is malformed".into())
        } else {
            (self.downloads.is_empty() || self.downloads.len() > 1 && !self.is_installer())
                .then(|| "it needs one download".into())
        }
    }
}
