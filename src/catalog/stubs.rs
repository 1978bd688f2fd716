//! What the functions of a link-only library return, where a program loads its stub.

use std::sync::LazyLock;

use lazy_regex::Regex;
use serde::{Deserialize, Deserializer, de};

use super::load;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StubResults {
    #[serde(deserialize_with = "pattern")]
    pub returns_text: Regex,
    /// Their result is a version or an address, which a status would pass for.
    #[serde(deserialize_with = "pattern")]
    pub returns_zero: Regex,
    usual_status: i16,
    statuses: Vec<LibraryStatus>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LibraryStatus {
    #[serde(deserialize_with = "pattern")]
    library: Regex,
    status: i16,
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(de::Error::custom)
}

pub fn stub_results() -> &'static StubResults {
    static FACTS: LazyLock<StubResults> =
        LazyLock::new(|| load(include_str!("../../catalog/stubs.yaml")));
    &FACTS
}

impl StubResults {
    /// `library` is a soname, or the name of a DLL.
    pub fn status_of(&self, library: &str) -> i16 {
        let name = library.strip_prefix("lib").unwrap_or(library);
        let row = self.statuses.iter().find(|row| row.library.is_match(name));
        row.map_or(self.usual_status, |row| row.status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_library_fails_with_its_own_status() {
        for (library, status) in [
            ("libcublasLt.so.13", 1),
            ("libcudnn.so.9", 1001),
            ("cudnn_ops64_9.dll", 1001),
            ("libcudnn_ops_infer.so.8", 1),
            ("cudnn64_8.dll", 1),
            ("libcufft.so.12", 7),
            ("cufftw64_12.dll", 0),
            ("libnppig.so.13", -2),
        ] {
            assert_eq!(stub_results().status_of(library), status, "{library}");
        }
    }
}
