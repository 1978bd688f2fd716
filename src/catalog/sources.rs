//! Where each source begins, and where HIP comes from.

use std::sync::LazyLock;

use serde::Deserialize;

use super::load;
use crate::model::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sources {
    pub first_redist: Version,
    pub first_wheels_with_nvcc: Version,
    pub hip: Hip,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hip {
    pub repository: String,
    pub suites: Vec<String>,
    pub packages: Vec<String>,
}

pub fn sources() -> &'static Sources {
    static FACTS: LazyLock<Sources> =
        LazyLock::new(|| load(include_str!("../../catalog/sources.yaml")));
    &FACTS
}
