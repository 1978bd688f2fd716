//! The names and defaults of the actions that the compat action replaces.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::load;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Compat {
    pub default_version: String,
    pub versions: BTreeMap<String, String>,
    pub packages: BTreeMap<String, String>,
    pub depend_on_driver: Vec<String>,
    pub left_out: BTreeMap<String, Vec<String>>,
}

pub fn compat() -> Compat {
    load(include_str!("../../catalog/compat.yaml"))
}
