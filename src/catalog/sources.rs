//! Where each source begins, what wheels lack, and where HIP comes from.

use std::sync::LazyLock;

use serde::Deserialize;

use super::load;
use crate::model::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Sources {
    pub first_redist: Version,
    pub jetson_on_sbsa: JetsonOnSbsa,
    pub first_wheels_with_nvcc: Version,
    pub wheels_without_programs: Vec<String>,
    pub driver_libraries: Vec<DriverLibrary>,
    pub hip: Hip,
}

/// The first releases with which a Jetson takes the packages of `linux-sbsa`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct JetsonOnSbsa {
    pub cuda: Version,
    pub jetson_linux: u32,
}

/// A library that comes with the driver, and whose stub wheels lack.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DriverLibrary {
    pub soname: String,
    pub dll: String,
    pub import_library: String,
    pub headers: Vec<String>,
    pub marker: String,
    pub stub_status: i16,
    pub returns_text: Option<String>,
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
