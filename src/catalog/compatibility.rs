//! Which drivers, C libraries, compilers and ROCm releases go with which CUDA.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Platform, Spec, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Compatibility {
    pub drivers: Vec<KnownDriver>,
    pub glibc: Vec<GlibcClash>,
    pub arm_vectors: ArmVectors,
    pub kernel_types: Spec,
    pub half_macro: GccClash,
    pub neon: Neon,
    pub intrinsics: Vec<IntrinsicsClash>,
    working_gcc: Vec<GccLimit>,
    pytorch_gcc: Vec<GccLimit>,
    clang: Vec<ClangNeed>,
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

/// The glibc that declares vector functions for Arm, and the releases that cannot parse them.
#[derive(Deserialize)]
pub struct ArmVectors {
    pub since: Version,
    pub cuda: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Neon {
    clashes: Vec<GccClash>,
    pub works_from: Version,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct GccClash {
    cuda: Spec,
    since_gcc: u32,
}

impl GccClash {
    pub fn breaks(&self, release: &Version, gcc: u32) -> bool {
        self.cuda.matches(release) && gcc >= self.since_gcc
    }
}

impl Neon {
    pub fn breaks(&self, release: &Version, gcc: u32) -> bool {
        let mut clashes = self.clashes.iter();
        clashes.any(|clash| clash.breaks(release, gcc))
    }
}

/// Headers of GCC's that these releases cannot parse.
#[derive(Deserialize)]
pub struct IntrinsicsClash {
    pub cuda: Spec,
    pub platform: Platform,
    /// Each stands for the later versions of its own major version too.
    pub gcc: Vec<Version>,
    pub headers: Vec<String>,
}

#[derive(Deserialize)]
struct GccLimit {
    cuda: Spec,
    newest: u32,
}

/// For clang as the CUDA compiler.
#[derive(Deserialize)]
pub struct ClangNeed {
    cuda: Spec,
    pub oldest: u32,
    /// A release that older ones compile.
    pub otherwise: Version,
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
    options: Vec<MsvcOption>,
}

#[derive(Deserialize)]
struct MsvcOption {
    cuda: Spec,
    option: String,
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

impl Compatibility {
    pub fn clang_for(&self, release: &Version) -> Option<&ClangNeed> {
        self.clang.iter().find(|need| need.cuda.matches(release))
    }

    /// Where a newer GCC passes the toolkit's own check, and then fails.
    pub fn newest_working_gcc(&self, release: &Version) -> Option<u32> {
        newest_gcc_in(&self.working_gcc, release)
    }

    /// Where PyTorch is stricter than nvcc.
    pub fn newest_gcc_for_pytorch(&self, release: &Version) -> Option<u32> {
        newest_gcc_in(&self.pytorch_gcc, release)
    }
}

fn newest_gcc_in(limits: &[GccLimit], release: &Version) -> Option<u32> {
    let limit = limits.iter().find(|limit| limit.cuda.matches(release))?;
    Some(limit.newest)
}

impl Msvc {
    /// The options of cl.exe that the release's headers need.
    pub fn options_for(&self, release: &Version) -> Vec<String> {
        let needed = self.options.iter().filter(|row| row.cuda.matches(release));
        needed.map(|row| row.option.clone()).collect()
    }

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
