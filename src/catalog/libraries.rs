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
    pub aliases: Vec<String>,
    /// The product in whose manifests it is listed, if that is another.
    pub published_as: Option<Product>,
    /// For earlier CUDAs, those manifests need not be searched.
    pub first_cuda_with_manifest: Option<Version>,
    pub needs: Vec<String>,
    pub linux_only: bool,
    pub link_only: Vec<String>,
    pub wheel: Option<String>,
    /// Whether its archive has a pkg-config file, which its other packages lack.
    pub pkg_config: bool,
    pub version_macros: Vec<String>,
    pub headers: Vec<String>,
    pub variables: Variables,
    pub pairings: BTreeMap<Version, Version>,
    pub debs: Option<Debs>,
    /// The CUDAs that work with releases whose manifests do not say.
    pub unlabelled: Vec<LibraryEra>,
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
    pub repositories: Vec<DebRepository>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DebRepository {
    pub cuda: Spec,
    pub path: String,
}

/// A product's archives that no manifest lists.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Legacy {
    /// `None` if it has never had one.
    pub first_manifest: Option<Version>,
    pub file: LegacyFile,
    /// Where one archive serves several CUDAs, whichever of them it was built for.
    pub any_minor: Vec<LibraryEra>,
}

/// Some versions of a product, and the CUDAs that go with them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LibraryEra {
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

/// The product whose manifests list this one.
pub fn publisher(product: &Product) -> &Product {
    library(product).published_as.as_ref().unwrap_or(product)
}

/// The library that an apt or dnf package is a part of, and the major version that its name has:
/// cuDNN and 9 for `libcudnn9-dev-cuda-12`.
pub fn library_of_package(name: &str) -> Option<(&'static Product, Option<u32>)> {
    const KINDS: [&str; 5] = ["dev", "devel", "headers", "static", "cuda"];
    let name = name.to_lowercase();
    let mut words = Vec::new();
    let mut major = None;
    for word in name.trim_start_matches("lib").split(['-', '_']) {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        if !letters.is_empty() && !KINDS.contains(&word) {
            words.push(letters);
            major = major.or(word[letters.len()..].parse().ok());
        }
    }
    let stem = words.join("_");
    for (product, library) in libraries() {
        if product.name() == stem || library.aliases.contains(&stem) {
            return Some((product, major));
        }
    }
    None
}
