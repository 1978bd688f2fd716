//! Which drivers, C libraries, compilers and ROCm releases go with which CUDA.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Spec, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compatibility {
    pub drivers: Vec<KnownDriver>,
    pub glibc: Vec<GlibcClash>,
    pub rocm: Vec<Rocm>,
    pub msvc: Msvc,
}

#[derive(Deserialize)]
pub struct KnownDriver {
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
    /// Both lists have the oldest first.
    pub generations: Vec<MsvcGeneration>,
    pub toolsets: Vec<KnownToolset>,
}

/// A Visual Studio, and the toolsets that came with it.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct MsvcGeneration {
    pub since: Version,
    /// As MSBuild names them: `v143`.
    pub toolset: String,
    /// The folder of its C++ rules.
    pub msbuild: String,
    pub cmake_generator: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct KnownToolset {
    pub version: Version,
    pub oldest_cuda: Option<Version>,
    pub images: Vec<String>,
}

impl Msvc {
    pub fn generation_of(&self, toolset: &Version) -> Option<&MsvcGeneration> {
        let mut generations = self.generations.iter().rev();
        generations.find(|generation| generation.since <= *toolset)
    }
}

pub fn compatibility() -> &'static Compatibility {
    static FACTS: LazyLock<Compatibility> =
        LazyLock::new(|| super::load(include_str!("../../catalog/compatibility.yaml")));
    &FACTS
}
