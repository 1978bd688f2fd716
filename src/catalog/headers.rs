//! The wheels whose headers are pinned, and the symbols of their libraries. Only what is asked for is
//! parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::load;
use super::pinned::documents_in;
use crate::model::{Platform, Sha256, Version};

/// NVIDIA's own server of wheels.
const SERVER: &str = "https://pypi.nvidia.com";

const HEADERS: &str = include_str!("../../catalog/headers.yaml");
const SYMBOLS: &str = include_str!("../../catalog/symbols.txt");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HeaderPin {
    /// What symbols.txt calls this wheel.
    number: u32,
    platform: Platform,
    /// The major version that it is built for.
    cuda: u32,
    file: String,
    /// What the files that we take measure in the wheel.
    pub size: u64,
    /// Of those files, as catalog/README.md defines it.
    pub sha256: Sha256,
    /// Whether its symbols lack versions. Otherwise each has its library's soname as its version.
    #[serde(default)]
    pub unversioned: bool,
    /// The soname or the DLL for each name that a linker takes.
    pub libraries: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct PinnedHeaders {
    wheels: Vec<HeaderPin>,
}

/// `id` is that of a component or a product.
pub fn find(id: &str, version: &Version, platform: Platform, cuda: &Version) -> Option<HeaderPin> {
    let mut documents = documents_in(HEADERS, id);
    let document = documents.find(|document| document.label.parse().as_ref() == Ok(version))?;
    let mut wheels = load::<PinnedHeaders>(document.yaml).wheels.into_iter();
    wheels.find(|wheel| wheel.platform == platform && wheel.cuda == cuda.major())
}

/// The wheels of all its versions.
pub fn all_of(id: &str) -> Vec<HeaderPin> {
    let mut wheels = Vec::new();
    for document in documents_in(HEADERS, id) {
        wheels.extend(load::<PinnedHeaders>(document.yaml).wheels);
    }
    wheels
}

/// A line for each symbol that the library of this linker's name has in any of the `wheels`.
pub fn symbols(library: &str, wheels: &[&HeaderPin]) -> Vec<&'static str> {
    let numbers: Vec<_> = wheels.iter().map(|pin| pin.number.to_string()).collect();
    let mut symbols = Vec::new();
    for section in SYMBOLS.split('[') {
        let Some(rest) = section.strip_prefix(library) else {
            continue;
        };
        let Some((listed, lines)) = rest
            .strip_prefix("] ")
            .and_then(|rest| rest.split_once('\n'))
        else {
            continue;
        };
        let is_wanted = |number: &str| numbers.iter().any(|wanted| wanted == number);
        if listed.split_whitespace().any(is_wanted) {
            symbols.extend(lines.lines());
        }
    }
    symbols
}

impl HeaderPin {
    pub fn project(&self) -> String {
        let name = self.file.split('-').next().unwrap_or_default();
        name.replace('_', "-")
    }

    pub fn url(&self) -> String {
        format!("{SERVER}/{}/{}", self.project(), self.file)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::catalog::{components, link_only};

    #[test]
    fn every_pin_is_of_a_link_only_library_and_has_its_symbols() {
        let mut numbers = BTreeSet::new();
        for id in components().names().collect::<BTreeSet<_>>() {
            for pin in all_of(id) {
                assert!(link_only::applies_to(id), "{id}");
                assert!(numbers.insert(pin.number), "{}", pin.file);
                assert!(pin.libraries.keys().any(|name| name.to_lowercase() == id));
                for library in pin.libraries.keys() {
                    assert!(!symbols(library, &[&pin]).is_empty(), "{}", pin.file);
                }
            }
        }
        assert_eq!(numbers.len(), HEADERS.matches("number: ").count());
    }

    #[test]
    fn a_wheel_has_only_the_symbols_of_its_version() {
        let symbols_of = |version: &str| {
            let version = version.parse().unwrap();
            let pin = find("nvjitlink", &version, Platform::LinuxX64, &version).unwrap();
            symbols("nvJitLink", &[&pin])
        };
        assert!(symbols_of("12.6.85").contains(&"__nvJitLinkCreate_12_6"));
        assert!(!symbols_of("12.6.85").contains(&"__nvJitLinkCreate_12_8"));
        assert!(symbols_of("12.8.93").contains(&"__nvJitLinkCreate_12_8"));
    }
}
