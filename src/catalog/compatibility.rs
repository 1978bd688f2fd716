//! Which drivers, C libraries, compilers and ROCm releases go with which CUDA.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Spec, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compatibility {
    pub drivers: Vec<Driver>,
    pub glibc: Vec<GlibcClash>,
    pub rocm: Vec<Rocm>,
    pub msvc: Vec<Msvc>,
}

#[derive(Deserialize)]
pub struct Driver {
    pub cuda: Version,
    pub linux: Version,
    pub windows: Option<Version>,
}

/// Functions that glibc declares from some version on, and that these releases declare differently.
#[derive(Deserialize)]
pub struct GlibcClash {
    pub since: Version,
    pub cuda: Spec,
    pub functions: Vec<String>,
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
