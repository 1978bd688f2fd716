//! The plan: an exact release, and every package with its origin, size and digest.
//!
//! It is plain data. `--dry-run` prints it, a lockfile saves it, and store and cache keys derive
//! from it. Resolving reads manifests and indexes, and touches no toolkit file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Product;
use super::{Download, Package};
use super::{Platform, Source, Spec, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Plan {
    pub release: Version,
    pub platform: Platform,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Platform>,
    pub source: Source,
    /// What goes through the store.
    pub packages: Vec<Package>,
    /// A toolkit that is not ours. The packages then make a side prefix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub external: Option<External>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct External {
    pub dir: PathBuf,
    /// The libraries that are there with it, such as a container's cuDNN.
    pub libraries: Vec<ExternalLibrary>,
    /// What the package manager is to install first.
    pub order: Option<PackageOrder>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExternalLibrary {
    #[serde(rename = "id")]
    pub product: Product,
    pub version: Version,
    pub prefix: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackageOrder {
    /// As NVIDIA names it: `ubuntu2404`.
    pub repository: String,
    pub packages: Vec<Download>,
}

impl Plan {
    pub fn new(
        release: Version,
        platform: Platform,
        source: Source,
        packages: Vec<Package>,
    ) -> Self {
        Self {
            release,
            platform,
            target: None,
            source,
            packages,
            external: None,
        }
    }

    pub fn built_for(&self) -> Platform {
        self.target.unwrap_or(self.platform)
    }

    /// The version of a separately versioned product, if the plan has it.
    pub fn version_of(&self, product: &Product) -> Option<String> {
        let ours = self
            .packages
            .iter()
            .find(|package| package.product == *product);
        let mut theirs = self
            .external
            .iter()
            .flat_map(|external| &external.libraries);
        let ours = ours.and_then(|package| Version::leading(&package.version));
        ours.or(theirs
            .find(|library| library.product == *product)
            .map(|library| library.version.clone()))
            .map(String::from)
    }

    /// Whether the product's version, or the label of its release, is one that `spec` accepts.
    pub fn has_version_of(&self, product: &Product, spec: &Spec) -> bool {
        let label = self
            .packages
            .iter()
            .find(|package| package.product == *product)
            .and_then(|package| package.manifest.clone());
        self.version_of(product)
            .into_iter()
            .chain(label)
            .filter_map(|text| Version::leading(&text))
            .any(|version| spec.matches(&version))
    }

    /// Every download, in order.
    pub fn downloads(&self) -> impl Iterator<Item = &Download> {
        let ordered = self
            .external
            .iter()
            .flat_map(|external| &external.order)
            .flat_map(|order| &order.packages);
        ordered.chain(self.packages.iter().flat_map(|package| &package.downloads))
    }
}
