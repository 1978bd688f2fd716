//! How NVIDIA's installers and package repositories are driven.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::load;
use crate::model::{Spec, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Native {
    pub md5_lists: BTreeMap<Version, String>,
    pub runfiles: Vec<Runfile>,
    pub exit_codes: BTreeMap<u32, String>,
    pub harmless_exit_codes: Vec<u32>,
    pub subpackages: Vec<Subpackage>,
    pub keys: Vec<Key>,
}

#[derive(Deserialize)]
pub struct Runfile {
    pub cuda: Spec,
    pub install: Vec<String>,
    #[serde(default)]
    pub patch: Vec<String>,
}

#[derive(Deserialize)]
pub struct Subpackage {
    pub component: String,
    pub names: Vec<String>,
    #[serde(default)]
    pub cuda: Spec,
    /// The name is not certain, so only a request that names the component runs the risk.
    #[serde(default, rename = "only-by-name")]
    pub only_by_name: bool,
}

#[derive(Deserialize)]
pub struct Key {
    pub repositories: Vec<String>,
    pub file: String,
    pub pin: String,
}

pub fn native() -> &'static Native {
    static FACTS: LazyLock<Native> =
        LazyLock::new(|| load(include_str!("../../catalog/native.yaml")));
    &FACTS
}
