//! One store entry to be: what is downloaded for it, and how that becomes files.

use serde::{Deserialize, Serialize};

use super::Download;
use super::Platform;
use crate::base::text;

/// Raise this when the same archive would now unpack to another tree. It is part of every key.
const UNPACK_REVISION: u32 = 1;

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
            UNPACK_REVISION,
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
    pub fn defect(&self) -> Option<String> {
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
