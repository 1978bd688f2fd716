//! Which drivers, C libraries, compilers and ROCm releases go with which CUDA.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Spec, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compatibility {
    pub drivers: Vec<Driver>,
    pub glibc: Vec<Glibc>,
    pub rocm: Vec<Rocm>,
    pub msvc: Vec<Msvc>,
}

#[derive(Deserialize)]
pub struct Driver {
    pub cuda: Version,
    pub linux: Version,
    pub windows: Option<Version>,
}

#[derive(Deserialize)]
pub struct Glibc {
    pub cuda: Spec,
    pub breaks: Spec,
}

#[derive(Deserialize)]
pub struct Rocm {
    pub cuda: Spec,
    pub rocm: Spec,
    pub default: Version,
}

#[derive(Deserialize)]
pub struct Msvc {
    pub below: u32,
    pub advice: String,
}

pub fn compatibility() -> &'static Compatibility {
    static FACTS: LazyLock<Compatibility> =
        LazyLock::new(|| super::load(include_str!("../../catalog/compatibility.yaml")));
    &FACTS
}
