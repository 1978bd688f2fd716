//! Where NVIDIA's installers and packages put things, and what an installed library's version is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lazy_regex::regex;

use crate::base::files;
use crate::base::vars::Vars;
use crate::catalog;
use crate::model::{Platform, Product, Version};

/// The folder in which the Windows installer makes one for each release. No flag changes that.
pub fn standard_folders(vars: &Vars) -> PathBuf {
    files::join(&program_files(vars), "NVIDIA GPU Computing Toolkit/CUDA")
}

/// Where the Windows installer puts the nvToolsExt library, for every release that has it.
pub fn nvtx_folder(vars: &Vars) -> PathBuf {
    files::join(&program_files(vars), "NVIDIA Corporation/NvToolsExt")
}

fn program_files(vars: &Vars) -> PathBuf {
    vars.path("ProgramFiles")
        .unwrap_or(r"C:\Program Files".into())
}

/// Where the Windows installer puts a release.
pub fn standard_folder(release: &Version, vars: &Vars) -> PathBuf {
    standard_folders(vars).join(format!("v{}", release.major_minor()))
}

/// The folder below `prefix` that has the library's headers.
pub fn header_folder(prefix: &Path, product: &Product) -> Option<PathBuf> {
    let mut dirs = vec![prefix.join("include")];
    // Debian packages may put a header in their architecture's folder.
    if let Ok(host) = Platform::host() {
        dirs.push(prefix.join("include").join(host.triple()));
    }
    let headers = &catalog::library(product).headers;
    dirs.into_iter()
        .find(|dir| headers.iter().any(|header| dir.join(header).is_file()))
}

/// The version that a library's header below `prefix` states.
pub fn header_version(prefix: &Path, product: &Product) -> Option<Version> {
    let library = catalog::library(product);
    let dir = header_folder(prefix, product)?;
    library
        .headers
        .iter()
        .find_map(|header| version_in_macros(&dir.join(header), &library.version_macros))
}

fn version_in_macros(header: &Path, macros: &[String]) -> Option<Version> {
    let header = std::fs::read_to_string(header).ok()?;
    let mut defines = BTreeMap::new();
    for found in regex!(r"#define[ \t]+(\w+)[ \t]+(\w+)").captures_iter(&header) {
        let (_, [name, value]) = found.extract();
        defines.entry(name).or_insert(value);
    }
    let mut numbers = Vec::new();
    for name in macros {
        // TensorRT defines its numbers as other macros.
        let value = defines.get(name.as_str())?;
        numbers.push(defines.get(value).unwrap_or(value).parse().ok()?);
    }
    Some(Version::new(&numbers))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_may_name_another() {
        let dir = tempfile::tempdir().unwrap();
        let header = "#define ENTERPRISE 10\n#define MAJOR ENTERPRISE //!< why\n#define MINOR 13\n";
        testkit::write(dir.path().join("a.h"), header);
        let macros = ["MAJOR", "MINOR"].map(String::from);
        let version = version_in_macros(&dir.path().join("a.h"), &macros);
        assert_eq!(version, Some(Version::new(&[10, 13])));
    }
}
