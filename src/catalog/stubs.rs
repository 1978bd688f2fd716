//! What the functions of a link-only library return, where a program loads its stub.

use std::sync::LazyLock;

use lazy_regex::Regex;
use serde::{Deserialize, Deserializer, de};

use super::load;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StubResults {
    pub returns_text: FunctionNames,
    /// Their result is a version or an address, which a status would pass for.
    pub returns_zero: FunctionNames,
    usual_status: i16,
    statuses: Vec<LibraryStatus>,
}

/// Not a regular expression, which would take a tenth of a second over PyTorch's libraries.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunctionNames {
    #[serde(default)]
    starts: Vec<String>,
    ends: Vec<String>,
    whole: Vec<String>,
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

impl FunctionNames {
    pub fn contains(&self, function: &str) -> bool {
        self.starts.iter().any(|start| function.starts_with(start))
            || self.ends.iter().any(|end| function.ends_with(end))
            || self.whole.iter().any(|name| name == function)
    }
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
    fn only_some_functions_return_no_status() {
        let results = stub_results();
        for (function, returns_text, returns_zero) in [
            ("cudnnGetErrorString", true, false),
            ("nppGetLibVersion", true, false),
            ("cudnnGetVersion", false, true),
            ("cublasLtGetCudartVersion", false, true),
            ("nppiMalloc_8u_C1", false, true),
            ("cublasGetVersion_v2", false, false),
            ("nvrtcVersion", false, false),
        ] {
            assert_eq!(results.returns_text.contains(function), returns_text);
            assert_eq!(results.returns_zero.contains(function), returns_zero);
        }
    }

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
