//! The GPU architectures that each release's nvcc compiles for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::load;
use crate::model::{Architecture, Features, Version};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ArchitectureTable {
    /// Oldest first.
    pub eras: Vec<ArchitectureEra>,
    pub unknown_to_pytorch: Vec<u32>,
    pub names: BTreeMap<String, String>,
}

/// The releases from `since` to the next era.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArchitectureEra {
    pub since: Version,
    /// Lowest first.
    pub targets: Vec<u32>,
    #[serde(default)]
    pub a: Vec<u32>,
    #[serde(default)]
    pub f: Vec<u32>,
}

pub fn architectures() -> &'static ArchitectureTable {
    static FACTS: LazyLock<ArchitectureTable> =
        LazyLock::new(|| load(include_str!("../../catalog/architectures.yaml")));
    &FACTS
}

impl ArchitectureTable {
    pub fn era_of(&self, release: &Version) -> Option<&ArchitectureEra> {
        self.eras.iter().rfind(|era| era.since <= *release)
    }

    pub fn targets_of(&self, release: &Version) -> &[u32] {
        self.era_of(release).map_or(&[], |era| &era.targets)
    }

    /// The first release that is too new to compile for a GPU.
    pub fn first_to_drop(&self, gpu: u32) -> Option<&Version> {
        let era = self.eras.iter().find(|era| era.has_dropped(gpu))?;
        Some(&era.since)
    }
}

impl ArchitectureEra {
    pub fn builds(&self, architecture: &Architecture) -> bool {
        let numbers = match architecture.features {
            Features::Baseline => &self.targets,
            Features::Specific => &self.a,
            Features::Family => &self.f,
        };
        numbers.contains(&architecture.number)
    }

    fn has_dropped(&self, gpu: u32) -> bool {
        self.targets.first().is_some_and(|lowest| gpu < *lowest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_has_the_architectures_of_its_era() {
        let targets = architectures().targets_of(&"13.0.2".parse().unwrap());
        assert_eq!(targets.first(), Some(&75));
    }

    #[test]
    fn eras_are_in_order_and_suffixes_belong_to_their_targets() {
        let eras = &architectures().eras;
        assert!(eras.is_sorted_by_key(|era| &era.since));
        for era in eras {
            assert!(era.targets.is_sorted());
            for number in era.a.iter().chain(&era.f) {
                assert!(era.targets.contains(number), "{}: {number}", era.since);
            }
        }
    }
}
