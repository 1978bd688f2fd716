//! The pinned wheels. Only the release that is asked for is parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::load;
use super::pinned::documents_in;
use crate::model::{Observed, Platform, Version};

/// The project whose requirements list the wheels of a release.
pub const TOOLKIT: &str = "cuda-toolkit";
const WHEELS: &str = include_str!("../../catalog/wheels.yaml");

#[derive(Debug, PartialEq)]
pub struct Wheel {
    pub project: String,
    pub version: String,
    /// `None` if the catalog lacks the wheel, or the platform has several files of it.
    pub pin: Option<Observed>,
}

#[derive(Deserialize)]
struct PinnedWheels {
    /// `project version`, then the platform, then `size sha256`.
    wheels: BTreeMap<String, BTreeMap<String, Option<String>>>,
}

/// The pinned versions of a library's project, or of `cuda-toolkit`.
pub fn versions(project: &str) -> Vec<Version> {
    documents_in(WHEELS, project)
        .filter_map(|document| document.label.parse().ok())
        .collect()
}

/// The wheels that a release has for a platform. `None` if the catalog does not know.
pub fn of_release(project: &str, version: &Version, platform: Platform) -> Option<Vec<Wheel>> {
    let platform = match platform {
        // Python does not tell the two apart.
        Platform::LinuxJetson => Platform::LinuxSbsa,
        Platform::LinuxPower => return None,
        other => other,
    };
    let label = version.to_string();
    let document = documents_in(WHEELS, project).find(|document| document.label == label)?;
    let release: PinnedWheels = load(document.yaml);
    let mut wheels = Vec::new();
    for (name, files) in &release.wheels {
        let (project, version) = name.split_once(' ')?;
        if let Some(file) = files.get(&platform.to_string()) {
            wheels.push(Wheel {
                project: project.to_owned(),
                version: version.to_owned(),
                pin: file.as_deref().and_then(parse_pin),
            });
        }
    }
    Some(wheels)
}

fn parse_pin(file: &str) -> Option<Observed> {
    let (size, sha256) = file.split_once(' ')?;
    Some(Observed {
        size: size.parse().ok()?,
        sha256: sha256.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pin_is_readable() {
        let mut pins = 0;
        for line in WHEELS.lines() {
            let Some(heading) = line.strip_prefix("release: ") else {
                continue;
            };
            let (project, version) = heading.split_once(' ').unwrap();
            let wheels = of_release(project, &version.parse().unwrap(), Platform::LinuxX64);
            pins += wheels.unwrap().iter().flat_map(|wheel| &wheel.pin).count();
        }
        let rows = WHEELS.matches("linux-x86_64: ").count();
        assert_eq!(pins, rows - WHEELS.matches("linux-x86_64: null").count());
    }
}
