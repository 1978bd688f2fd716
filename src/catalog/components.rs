//! One vocabulary for every way in which NVIDIA spells a component.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::model::Product;
use crate::model::{Package, Recipe};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vocabulary {
    pub groups: BTreeMap<String, Vec<String>>,
    pub components: BTreeMap<String, Component>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Component {
    pub manifest: String,
    pub aliases: Vec<String>,
    pub held_by: Option<String>,
    pub needs: Vec<String>,
    pub static_needs: Vec<String>,
    pub math: bool,
    pub tool: bool,
    pub apart: bool,
    pub windows_only: bool,
    pub pkg_config: Vec<String>,
    pub shows: Vec<String>,
}

pub fn components() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> =
        LazyLock::new(|| super::load(include_str!("../../catalog/components.yaml")));
    &VOCABULARY
}

impl Vocabulary {
    /// Our name for a manifest key, an apt or dnf package, an installer's subpackage, or what a
    /// person typed. A name that the catalog lacks is reduced by the same rules, so it still meets
    /// its key in a manifest.
    pub fn id_of(&self, name: &str) -> String {
        let name = name.to_lowercase().replace('-', "_");
        let versionless =
            name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '.');
        let had_version = name[versionless.len()..].starts_with('_');
        let mut name = if had_version { versionless } else { &name };
        let steps: [fn(&str) -> Option<&str>; 4] = [
            |name| name.strip_prefix("cuda_"),
            |name| name.strip_suffix("_dev").or(name.strip_suffix("_devel")),
            |name| name.strip_prefix("lib"),
            |_| None,
        ];
        for step in steps {
            if let Some(id) = self.known(name) {
                return id.to_owned();
            }
            name = step(name).filter(|rest| !rest.is_empty()).unwrap_or(name);
        }
        name.to_owned()
    }

    fn known(&self, name: &str) -> Option<&str> {
        for (id, component) in &self.components {
            if component.aliases.iter().any(|alias| alias == name) {
                return Some(id);
            }
        }
        self.names().find(|known| *known == name)
    }

    /// What the catalog says of a component; nothing, for one that it does not know.
    pub fn get(&self, id: &str) -> &Component {
        static UNKNOWN: LazyLock<Component> = LazyLock::new(Component::default);
        self.components.get(id).unwrap_or(&UNKNOWN)
    }

    /// The components of a group, or `None` if `id` is no group.
    pub fn members(&self, id: &str) -> Option<Vec<&str>> {
        let members = self.groups.get(id)?.iter();
        Some(
            members
                .flat_map(|member| self.members(member).unwrap_or(vec![member]))
                .collect(),
        )
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.groups
            .keys()
            .chain(self.components.keys())
            .map(String::as_str)
            .chain(super::libraries().keys().map(|product| product.name()))
    }
}

/// A package's name in our vocabulary.
pub fn component_id(package: &Package) -> String {
    components().id_of(&package.name)
}

/// Whether `static-libraries: false` changes the package. Others are the same with both settings.
pub fn has_static_math(package: &Package) -> bool {
    if package.platform.is_windows() || matches!(package.recipe, Recipe::Wheel(_)) {
        return false;
    }
    match package.product {
        Product::Cuda => package.is_installer() || components().get(&component_id(package)).math,
        Product::Hip => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_meet() {
        for (id, names) in [
            (
                "cublas",
                &[
                    "cuBLAS",
                    "libcublas",
                    "cublas_dev",
                    "libcublas-dev",
                    "libcublas-devel-12-6",
                    "cublas_12.6",
                ][..],
            ),
            ("cccl", &["cuda_cccl", "cccl", "thrust"]),
            ("nvml", &["cuda_nvml_dev", "nvml-dev"]),
            ("cudart", &["cuda-driver-dev", "libcudart"]),
            ("libraries", &["libraries", "cuda-libraries-dev"]),
            ("nvtx", &["nvtx3"]),
            ("future", &["cuda_future", "libfuture", "Future"]),
        ] {
            for name in names {
                assert_eq!(components().id_of(name), id, "{name}");
            }
        }
    }

    #[test]
    fn every_reference_names_a_component() {
        let vocabulary = components();
        for (id, facts) in &vocabulary.components {
            assert_eq!(&vocabulary.id_of(&facts.manifest), id);
            for other in facts
                .needs
                .iter()
                .chain(&facts.static_needs)
                .chain(&facts.held_by)
            {
                assert!(
                    vocabulary.components.contains_key(other),
                    "{id} names {other}"
                );
            }
        }
        for member in vocabulary
            .groups
            .keys()
            .flat_map(|group| vocabulary.members(group).unwrap())
        {
            assert!(vocabulary.components.contains_key(member), "{member}");
        }
    }
}
