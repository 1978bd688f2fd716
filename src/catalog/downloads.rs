//! Pinned files that no manifest lists: installers, older cuDNN, TensorRT and HIP.

use std::sync::LazyLock;

use serde::Deserialize;

use super::load;
use crate::model::{Download, Md5, Platform, Sha256, VerifiedBy, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFile {
    pub version: Version,
    pub platform: Platform,
    pub kind: Option<InstallerKind>,
    /// The CUDA that it was built for.
    pub cuda: Option<Version>,
    pub url: String,
    pub size: Option<u64>,
    pub sha256: Option<Sha256>,
    pub md5: Option<Md5>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum InstallerKind {
    Local,
    Network,
    Patch,
}

pub static INSTALLERS: LazyLock<Vec<KnownFile>> =
    LazyLock::new(|| load(include_str!("../../catalog/installers.yaml")));
static LEGACY_CUDNN: LazyLock<Vec<KnownFile>> =
    LazyLock::new(|| load(include_str!("../../catalog/cudnn-legacy.yaml")));
static TENSORRT: LazyLock<Vec<KnownFile>> =
    LazyLock::new(|| load(include_str!("../../catalog/tensorrt.yaml")));
pub static HIP: LazyLock<Vec<KnownFile>> =
    LazyLock::new(|| load(include_str!("../../catalog/hip.yaml")));

/// A file of a product's archives that no manifest lists.
#[derive(Clone, Copy, Deserialize)]
pub enum LegacyFile {
    #[serde(rename = "cudnn-legacy.yaml")]
    Cudnn,
    #[serde(rename = "tensorrt.yaml")]
    Tensorrt,
}

impl LegacyFile {
    pub fn rows(self) -> &'static [KnownFile] {
        match self {
            Self::Cudnn => &LEGACY_CUDNN,
            Self::Tensorrt => &TENSORRT,
        }
    }
}

/// The releases that have an installer, oldest first.
pub fn installer_releases(platform: Option<Platform>) -> Vec<Version> {
    let mut releases = Vec::new();
    for row in INSTALLERS.iter() {
        if platform.is_none_or(|platform| row.platform == platform) {
            releases.push(row.version.clone());
        }
    }
    Version::sorted(releases)
}

impl KnownFile {
    /// The row as a download named `name`. Its MD5 counts only where it has no SHA-256.
    pub fn download(&self, name: &str) -> Download {
        let mut download = Download {
            name: name.to_owned(),
            version: self.version.to_string(),
            url: Some(self.url.clone()),
            size: self.size,
            ..Download::default()
        };
        if self.sha256.is_some() {
            download.sha256 = self.sha256;
            download.verified_by = VerifiedBy::Catalog;
        } else {
            download.md5 = self.md5;
            download.verified_by = VerifiedBy::Md5;
        }
        download
    }
}
