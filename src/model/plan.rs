//! The plan: an exact release, and every package with its origin, size and digest.
//!
//! It is plain data. `--dry-run` prints it, a lockfile saves it, and store and cache keys derive
//! from it. Resolving reads manifests and indexes, and touches no toolkit file.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Download, Package, Platform, Product, Source, Spec, Version};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Plan {
    pub release: Version,
    pub platform: Platform,
    /// The platform to cross-compile for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Platform>,
    pub source: Source,
    /// What goes through the store.
    pub packages: Vec<Package>,
    /// A toolkit that we do not assemble. The packages then go in a separate prefix.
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

    pub fn has_link_only(&self) -> bool {
        self.packages.iter().any(Package::is_link_only)
    }

    /// The components and products whose libraries are replaced by stubs.
    pub fn link_only(&self) -> BTreeSet<&String> {
        let packages = self.packages.iter();
        packages.flat_map(|package| &package.link_only).collect()
    }

    /// The version of a separately versioned product, if the plan has it.
    pub fn version_of(&self, product: &Product) -> Option<String> {
        self.product_version(product).map(String::from)
    }

    /// Whether the product's version, or the label of its release, is one that `spec` accepts.
    pub fn has_version_of(&self, product: &Product, spec: &Spec) -> bool {
        if let Some(version) = self.product_version(product)
            && spec.matches(&version)
        {
            return true;
        }
        self.release_label(product)
            .is_some_and(|label| spec.matches(&label))
    }

    /// A package's version comes before that of a library in the external toolkit.
    pub fn product_version(&self, product: &Product) -> Option<Version> {
        if let Some(package) = self.package_of(product)
            && let Some(version) = Version::leading(&package.version)
        {
            return Some(version);
        }
        Some(self.external_library(product)?.version.clone())
    }

    pub fn external_library(&self, product: &Product) -> Option<&ExternalLibrary> {
        let mut libraries = self.external.as_ref()?.libraries.iter();
        libraries.find(|library| library.product == *product)
    }

    fn release_label(&self, product: &Product) -> Option<Version> {
        let label = self.package_of(product)?.manifest.as_ref()?;
        Version::leading(label)
    }

    /// The first of a product's packages.
    pub fn package_of(&self, product: &Product) -> Option<&Package> {
        self.packages
            .iter()
            .find(|package| package.product == *product)
    }

    /// Every download: first the package manager's, then those of the packages.
    pub fn downloads(&self) -> impl Iterator<Item = &Download> {
        let ours = self.packages.iter().flat_map(|package| &package.downloads);
        self.package_manager_downloads().iter().chain(ours)
    }

    pub fn package_manager_downloads(&self) -> &[Download] {
        if let Some(external) = &self.external
            && let Some(order) = &external.order
        {
            return &order.packages;
        }
        &[]
    }
}
