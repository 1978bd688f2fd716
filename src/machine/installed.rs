//! Where NVIDIA's installers and packages put things, and what an installed library's version is.

use std::path::{Path, PathBuf};

use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::catalog;
use crate::model::Product;
use crate::model::{Platform, Version};

/// Where the installer puts a release. No flag changes that.
pub fn standard_folder(release: &Version, vars: &Vars) -> PathBuf {
    let programs = vars
        .path("ProgramFiles")
        .unwrap_or(r"C:\Program Files".into());
    files::join(
        &programs,
        &format!(
            "NVIDIA GPU Computing Toolkit/CUDA/v{}",
            release.major_minor()
        ),
    )
}

/// Debian packages may put a header in their architecture's folder.
pub fn header_folder(prefix: &Path, product: &Product) -> Option<PathBuf> {
    let include = prefix.join("include");
    let of_architecture = Platform::host()
        .ok()
        .map(|host| include.join(host.triple()));
    let has_header = |dir: &PathBuf| {
        catalog::library(product)
            .headers
            .iter()
            .any(|header| dir.join(header).is_file())
    };
    std::iter::once(include)
        .chain(of_architecture)
        .find(has_header)
}

/// The version that a library's header below `prefix` states.
pub fn header_version(prefix: &Path, product: &Product) -> Option<Version> {
    let facts = catalog::library(product);
    let dir = header_folder(prefix, product)?;
    facts.headers.iter().find_map(|header| {
        let header = std::fs::read_to_string(dir.join(header)).ok()?;
        let defines = text::matches(r"#define\s+(\w+)\s+(\d+)", &header);
        let number = |name: &String| {
            defines.iter().find(|[defined, _]| defined == name)?[1]
                .parse()
                .ok()
        };
        facts
            .version_macros
            .iter()
            .map(number)
            .collect::<Option<Vec<u32>>>()
            .map(|numbers| Version::new(&numbers))
    })
}
