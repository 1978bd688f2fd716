//! Checks that the real binary plans every archive of every manifest as the manifest describes it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::manifests::{Archive, Manifest};
use crate::cmd;
use crate::files::{scratch_dir, write};
use crate::shell::Run;
use crate::workspace::Profile;

const PLATFORMS: [&str; 6] = [
    "linux-x86_64",
    "linux-sbsa",
    "linux-aarch64",
    "linux-ppc64le",
    "windows-x86_64",
    "windows-arm64",
];
/// A patch number that no release in the catalog has.
const UNPINNED_PATCH: u32 = 900;
/// One release of each major version, in the order in which they are tried with a library.
const CUDA_VERSIONS: [&str; 4] = ["12.6", "11.8", "13.0", "10.2"];

pub fn run(manifests: &[Manifest]) -> Result<()> {
    let binary = Profile::Test.build()?;
    let scratch = scratch_dir()?;
    let planner = Planner {
        binary,
        root: scratch.path().to_owned(),
    };
    let mut plans = 0;
    for manifest in manifests.iter().filter(|manifest| manifest.is_cuda()) {
        plans += check_cuda(&planner, manifest)?;
    }
    for manifest in manifests.iter().filter(|manifest| !manifest.is_cuda()) {
        plans += match manifest.labelled_cuda() {
            Some(cuda) => check_labelled_library(&planner, manifest, cuda, manifests)?,
            None => check_library(&planner, manifest)?,
        };
    }
    println!("{plans} plans agree with {} manifests", manifests.len());
    Ok(())
}

/// Checks the release on each of its platforms, and returns the number of plans.
fn check_cuda(planner: &Planner, manifest: &Manifest) -> Result<usize> {
    // The binary takes a pinned release from its catalog. A copy of the manifest under an
    // unpinned label exercises its manifest parser too.
    let label = &manifest.label;
    let (major_minor, _patch) = label.rsplit_once('.').unwrap_or_default();
    let unpinned_label = format!("{major_minor}.{UNPINNED_PATCH}");
    let mirror = planner.root.join("mirror");
    let copy = format!("compute/cuda/redist/redistrib_{unpinned_label}.json");
    write(&mirror.join(copy), &manifest.json)?;

    let mut plans = 0;
    for platform in PLATFORMS {
        if !manifest.archives.iter().any(|a| a.platform == platform) {
            continue;
        }
        let mut expected: Vec<_> = manifest.archives.iter().collect();
        expected.retain(|archive| is_for_platform(archive, platform));
        let names: Vec<_> = expected.iter().map(|a| a.name.as_str()).collect();
        for label in [label, &unpinned_label] {
            let report = planner.dry_run(label, platform, &names.join(" "), &mirror)?;
            ensure_planned(&report, &expected, label)?;
            plans += 1;
        }
    }
    Ok(plans)
}

fn is_for_platform(archive: &Archive, platform: &str) -> bool {
    if archive.platform == "linux-all" {
        return platform.starts_with("linux");
    }
    archive.platform == platform
}

/// Checks each x86-64 build of the library, and returns the number of plans.
fn check_library(planner: &Planner, manifest: &Manifest) -> Result<usize> {
    let Manifest { product, label, .. } = manifest;
    let mut plans = 0;
    for archive in &manifest.archives {
        // The library itself, such as `libcusparse_lt` of `cusparselt`, and not its samples.
        let is_main_archive = archive.name.trim_start_matches("lib").replace('_', "") == *product;
        if !is_main_archive || !archive.platform.ends_with("x86_64") {
            continue;
        }
        let report = plan_library(planner, product, archive);
        ensure_planned(report.as_deref().unwrap_or("{}"), &[archive], label)?;
        plans += 1;
    }
    ensure!(plans > 0, "{product} {label} has no archive of its own");
    Ok(plans)
}

/// Checks a release whose label names its `cuda`, and returns the number of plans.
fn check_labelled_library(
    planner: &Planner,
    manifest: &Manifest,
    cuda: &str,
    all: &[Manifest],
) -> Result<usize> {
    let Manifest { product, label, .. } = manifest;
    // In a mirror with only this manifest, no other contradicts it.
    let mirror = planner.root.join(label);
    let copy = format!("compute/{product}/redist/redistrib_{label}.json");
    write(&mirror.join(copy), &manifest.json)?;

    for archive in &manifest.archives {
        let component = format!("{product}@{}", archive.version);
        let report = planner.dry_run(cuda, &archive.platform, &component, &mirror)?;
        ensure_planned(&report, &[archive], label)?;

        let from_catalog = planner.dry_run(cuda, &archive.platform, &component, &planner.root);
        ensure!(
            from_catalog.is_err() || !has_two_digests(archive, all),
            "{label}: {} is planned, though another manifest gives it another digest",
            archive.path
        );
    }
    Ok(manifest.archives.len())
}

fn has_two_digests(archive: &Archive, all: &[Manifest]) -> bool {
    let mut others = all.iter().flat_map(|manifest| &manifest.archives);
    others.any(|other| other.path == archive.path && other.sha256 != archive.sha256)
}

/// Asks for the archive's version with each CUDA that it may suit, until one is accepted.
fn plan_library(planner: &Planner, product: &str, archive: &Archive) -> Option<String> {
    let component = format!("{product}@{}", archive.version);
    for cuda in CUDA_VERSIONS {
        let major = &cuda[..2];
        if let Some(variant) = &archive.variant
            && *variant != format!("cuda{major}")
        {
            continue;
        }
        // The root serves as a mirror with no manifests, so that only the catalog can answer.
        if let Ok(report) = planner.dry_run(cuda, &archive.platform, &component, &planner.root) {
            return Some(report);
        }
    }
    None
}

fn ensure_planned(report: &str, expected: &[&Archive], label: &str) -> Result<()> {
    let report: Value = serde_json::from_str(report)?;
    let planned = report["components"].as_array().cloned().unwrap_or_default();
    for archive in expected {
        ensure!(
            planned.iter().any(|component| is_same(component, archive)),
            "{label}: {} is not planned as its manifest says",
            archive.path
        );
    }
    Ok(())
}

fn is_same(component: &Value, archive: &Archive) -> bool {
    let url = component["url"].as_str().unwrap_or_default();
    component["name"] == archive.name
        && component["sha256"] == archive.sha256
        && component["size"] == archive.size
        && url.ends_with(&archive.path)
}

/// The release binary, with a scratch folder as its root.
struct Planner {
    binary: PathBuf,
    root: PathBuf,
}

impl Planner {
    /// Returns the JSON report of an install that changes nothing.
    fn dry_run(
        &self,
        cuda: &str,
        platform: &str,
        components: &str,
        mirror: &Path,
    ) -> Result<String> {
        cmd!(&self.binary, "install", cuda, "--dry-run", "--json")
            .args(["--platform", platform])
            .args(["--components", components])
            .arg("--mirror")
            .arg(mirror)
            .arg("--root")
            .arg(&self.root)
            .read_stdout()
    }
}
