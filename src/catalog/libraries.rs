//! Products that have versions of their own, such as cuDNN. catalog/README.md has the fields.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::downloads::LegacyFile;
use super::load;
use crate::model::{Product, Spec, Version};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Library {
    pub title: Option<String>,
    pub needs: Vec<String>,
    pub linux_only: bool,
    pub link_only: Vec<String>,
    pub wheel: Option<String>,
    pub version_macros: Vec<String>,
    pub headers: Vec<String>,
    pub variables: Variables,
    pub pairings: BTreeMap<Version, Version>,
    pub debs: Option<Debs>,
    /// The CUDAs that work with releases whose manifests do not say.
    pub unlabelled: Vec<Era>,
    pub legacy: Option<Legacy>,
    /// The CUDAs for which any apt or dnf package of the same major version will do.
    pub packages_any_minor: Option<Spec>,
    /// The versions among which the catalog pins only some releases.
    pub partly_pinned: Option<Spec>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variables {
    pub root: Vec<String>,
    pub include: Vec<String>,
    pub lib: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Debs {
    pub names: Vec<String>,
    pub repositories: Vec<Repository>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Repository {
    pub cuda: Spec,
    pub path: String,
}

/// A product's archives from before its first manifest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Legacy {
    pub first_manifest: Version,
    pub file: LegacyFile,
    /// Where one archive serves several CUDAs, whichever of them it was built for.
    pub any_minor: Vec<Era>,
}

/// Some versions of a product, and the CUDAs that go with them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Era {
    pub version: Spec,
    pub cuda: Spec,
}

pub fn libraries() -> &'static BTreeMap<Product, Library> {
    static ALL: LazyLock<BTreeMap<Product, Library>> =
        LazyLock::new(|| load(include_str!("../../catalog/libraries.yaml")));
    &ALL
}

/// What the catalog says of a product; nothing, for one that it does not know.
pub fn library(product: &Product) -> &'static Library {
    static UNKNOWN: LazyLock<Library> = LazyLock::new(Library::default);
    libraries().get(product).unwrap_or(&UNKNOWN)
}
