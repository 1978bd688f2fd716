//! Resolves every archive of every manifest with the real binary: pinned, then read live.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::manifests::{Archive, Manifest};
use crate::cmd;
use crate::shell::{Run, release_binary, scratch, write};

const PLATFORMS: [&str; 6] = [
    "linux-x86_64",
    "linux-sbsa",
    "linux-aarch64",
    "linux-ppc64le",
    "windows-x86_64",
    "windows-arm64",
];

pub fn run(all: &[Manifest], dir: &Path) -> Result<()> {
    let (binary, work) = (release_binary()?, scratch()?);
    let mirror = work.path().join("mirror");
    let mut plans = 0;
    for manifest in all.iter().filter(|manifest| manifest.product == "cuda") {
        // Under a label that the catalog lacks, the same manifest goes through the live parser.
        let live = format!(
            "{}.{}",
            manifest.label.rsplit_once('.').unwrap_or_default().0,
            900
        );
        let original = std::fs::read(dir.join(format!("cuda/redistrib_{}.json", manifest.label)))?;
        write(
            &mirror.join(format!("compute/cuda/redist/redistrib_{live}.json")),
            original,
        )?;
        for platform in PLATFORMS {
            let on_platform = |archive: &&Archive| archive.platform == platform;
            if !manifest
                .archives
                .iter()
                .any(|archive| on_platform(&archive))
            {
                continue;
            }
            let expected = manifest.archives.iter();
            let expected: Vec<_> = expected
                .filter(|a| {
                    on_platform(a) || a.platform == "linux-all" && platform.starts_with("linux")
                })
                .collect();
            let names: Vec<_> = expected
                .iter()
                .map(|archive| archive.name.as_str())
                .collect();
            for label in [&manifest.label, &live] {
                let mut install = cmd!(
                    &binary,
                    "install",
                    label,
                    "--dry-run",
                    "--json",
                    "--mirror",
                    &mirror
                );
                install.args([
                    "--platform",
                    platform,
                    "--components",
                    &names.join(" "),
                    "--root",
                ]);
                compare(&install.arg(work.path()).text()?, &expected, label)?;
                plans += 1;
            }
        }
    }
    for manifest in all.iter().filter(|manifest| manifest.product != "cuda") {
        plans += product(manifest, &binary, work.path())?;
    }
    println!("{plans} plans agree with {} manifests", all.len());
    Ok(())
}

/// Asks for each build of a library by its version, with a CUDA that it suits.
fn product(manifest: &Manifest, binary: &Path, work: &Path) -> Result<usize> {
    let is_main = |archive: &&Archive| {
        archive.name.trim_start_matches("lib").replace('_', "") == manifest.product
    };
    let builds = manifest
        .archives
        .iter()
        .filter(is_main)
        .filter(|archive| archive.platform.ends_with("x86_64"));
    let mut plans = 0;
    for archive in builds {
        let suits = |cuda: &&str| {
            archive
                .variant
                .as_ref()
                .is_none_or(|variant| *variant == format!("cuda{}", &cuda[..2]))
        };
        let report = ["12.6", "11.8", "13.0", "10.2"]
            .into_iter()
            .filter(suits)
            .find_map(|cuda| {
                let mut install = cmd!(
                    binary,
                    "install",
                    cuda,
                    "--dry-run",
                    "--json",
                    "--mirror",
                    work,
                    "--root",
                    work
                );
                install
                    .args([
                        "--platform",
                        &archive.platform,
                        "--components",
                        &format!("{}@{}", manifest.product, archive.version),
                    ])
                    .text()
                    .ok()
            });
        compare(&report.unwrap_or("{}".into()), &[archive], &manifest.label)?;
        plans += 1;
    }
    ensure!(
        plans > 0,
        "{} {} has no archive of its own",
        manifest.product,
        manifest.label
    );
    Ok(plans)
}

fn compare(report: &str, expected: &[&Archive], label: &str) -> Result<()> {
    let report: Value = serde_json::from_str(report)?;
    for archive in expected {
        let planned = report["components"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|component| {
                component["name"] == *archive.name
                    && component["sha256"] == *archive.sha256
                    && component["size"] == archive.size
                    && component["url"]
                        .as_str()
                        .is_some_and(|url| url.ends_with(&archive.path))
            });
        ensure!(
            planned,
            "{label}: {} is not planned as its manifest says",
            archive.path
        );
    }
    Ok(())
}
