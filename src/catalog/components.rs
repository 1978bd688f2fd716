//! One vocabulary for every way in which NVIDIA spells a component.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{libraries, load};
use crate::base::paths;
use crate::model::{Package, Product};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Vocabulary {
    pub groups: BTreeMap<String, Vec<String>>,
    pub linked_by_nvcc: Vec<String>,
    elsewhere: Vec<SeparateSdk>,
    pub components: BTreeMap<String, Component>,
}

/// Something that no source of CUDA has.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct SeparateSdk {
    names: Vec<String>,
    pub comes_from: String,
    pub hint: String,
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
    pub link_only: Vec<String>,
    pub tool: bool,
    pub apart: bool,
    pub windows_only: bool,
    pub not_in_installers: bool,
    pub pkg_config: Vec<String>,
    pub shows: Vec<String>,
}

pub fn components() -> &'static Vocabulary {
    static VOCABULARY: LazyLock<Vocabulary> =
        LazyLock::new(|| load(include_str!("../../catalog/components.yaml")));
    &VOCABULARY
}

impl Vocabulary {
    /// Our name for a manifest key, an apt or dnf package, an installer's subpackage, or what a
    /// person typed. A name that the catalog lacks is shortened by the same rules, so that it
    /// still equals its shortened key in a manifest.
    pub fn id_of(&self, name: &str) -> String {
        let normalized = name.to_lowercase().replace('-', "_");
        let mut name = without_version(&normalized);
        for shorten in [without_cuda, without_dev, without_lib] {
            if let Some(id) = self.known(name) {
                return id.to_owned();
            }
            if let Some(shorter) = shorten(name)
                && !shorter.is_empty()
            {
                name = shorter;
            }
        }
        self.known(name).unwrap_or(name).to_owned()
    }

    /// The id that has exactly this name or alias.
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

    pub fn separate_sdk(&self, id: &str) -> Option<&SeparateSdk> {
        let mut sdks = self.elsewhere.iter();
        sdks.find(|sdk| sdk.names.iter().any(|name| name == id))
    }

    /// The components of a group, or `None` if `id` is no group.
    pub fn members(&self, id: &str) -> Option<Vec<&str>> {
        let mut components = Vec::new();
        for member in self.groups.get(id)? {
            match self.members(member) {
                Some(nested) => components.extend(nested),
                None => components.push(member.as_str()),
            }
        }
        Some(components)
    }

    /// The names of all groups, components and libraries.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let groups = self.groups.keys().map(String::as_str);
        let components = self.components.keys().map(String::as_str);
        let libraries = libraries().keys().map(|product| product.name());
        groups.chain(components).chain(libraries)
    }
}

/// Removes a suffix such as `_12_6` or `_12.6`, but not the digit of `nvtx3`.
fn without_version(name: &str) -> &str {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '.');
    let suffix = &name[stem.len()..];
    if suffix.starts_with('_') { stem } else { name }
}

fn without_cuda(name: &str) -> Option<&str> {
    name.strip_prefix("cuda_")
}

fn without_dev(name: &str) -> Option<&str> {
    name.strip_suffix("_dev").or(name.strip_suffix("_devel"))
}

fn without_lib(name: &str) -> Option<&str> {
    name.strip_prefix("lib")
}

/// A package's name in our vocabulary.
pub fn component_id(package: &Package) -> String {
    components().id_of(&package.name)
}

/// Whether `static-libraries: false` changes the package. Others are the same with both settings.
pub fn has_static_math(package: &Package) -> bool {
    if package.platform.is_windows() || package.is_wheel() {
        return false;
    }
    match package.product {
        Product::Cuda => package.is_installer() || components().get(&component_id(package)).math,
        Product::Hip => false,
        _ => true,
    }
}

/// Whether `static-libraries: false` leaves out the file at `path`.
pub fn is_static_math(path: &str) -> bool {
    let name = paths::file_name(path);
    if !name.ends_with(".a") || !name.contains("_static") {
        return false;
    }
    let kept = &components().linked_by_nvcc;
    !kept.iter().any(|stem| name.starts_with(stem))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_id() {
        for (id, names) in [
            ("cublas", "cuBLAS libcublas cublas_dev libcublas-dev"),
            ("cublas", "libcublas-devel-12-6 cublas_12.6"),
            ("cccl", "cuda_cccl cccl thrust"),
            ("nvml", "cuda_nvml_dev nvml-dev"),
            ("cudart", "cuda-driver-dev libcudart"),
            ("libraries", "libraries cuda-libraries-dev"),
            ("nvtx", "nvtx3"),
            ("future", "cuda_future libfuture Future"),
        ] {
            for name in names.split(' ') {
                assert_eq!(components().id_of(name), id, "{name}");
            }
        }
    }

    #[test]
    fn every_reference_names_a_component() {
        let vocabulary = components();
        for (id, facts) in &vocabulary.components {
            assert_eq!(&vocabulary.id_of(&facts.manifest), id);
            let needs = facts.needs.iter().chain(&facts.static_needs);
            for other in needs.chain(&facts.held_by) {
                assert!(vocabulary.components.contains_key(other), "{id}: {other}");
            }
        }
        for group in vocabulary.groups.keys() {
            for member in vocabulary.members(group).unwrap() {
                assert!(vocabulary.components.contains_key(member), "{member}");
            }
        }
    }

    #[test]
    fn the_static_libraries_that_nvcc_links_are_kept() {
        assert!(is_static_math("lib/libcublas_static.a"));
        assert!(is_static_math("lib/libcufft_static_nocallback.a"));
        assert!(!is_static_math("lib/libcudart_static.a"));
        assert!(!is_static_math("lib/libnvrtc-builtins_static.a"));
        assert!(!is_static_math("lib/libcublas.so"));
    }
}
