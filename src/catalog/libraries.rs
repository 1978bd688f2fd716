//! Products that have versions of their own, such as cuDNN.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::Product;
use crate::model::{Spec, Version};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Library {
    pub title: Option<String>,
    pub needs: Vec<String>,
    pub wheel: Option<String>,
    pub version_macros: Vec<String>,
    pub headers: Vec<String>,
    pub variables: Variables,
    pub pairings: BTreeMap<Version, Version>,
    pub debs: Option<Debs>,
    pub unlabelled: Vec<Unlabelled>,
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

/// The CUDAs that work with releases whose manifests do not say.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unlabelled {
    pub version: Spec,
    pub cuda: Spec,
}

pub fn libraries() -> &'static BTreeMap<Product, Library> {
    static ALL: LazyLock<BTreeMap<Product, Library>> =
        LazyLock::new(|| super::load(include_str!("../../catalog/libraries.yaml")));
    &ALL
}

/// What the catalog says of a product; nothing, for one that it does not know.
pub fn library(product: &Product) -> &'static Library {
    static UNKNOWN: LazyLock<Library> = LazyLock::new(Library::default);
    libraries().get(product).unwrap_or(&UNKNOWN)
}
