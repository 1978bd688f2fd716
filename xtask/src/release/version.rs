//! The version to release, which is the one in Cargo.toml.

use anyhow::{Context, Result, ensure};

use crate::cmd;
use crate::shell::Run;
use crate::workspace::repository;

pub fn current() -> Result<String> {
    let id = cmd!("cargo", "pkgid", "--package", "setup-cuda")
        .current_dir(repository())
        .read_stdout()?;
    // The ID ends in `#<version>` or in `#<name>@<version>`.
    let (_, version) = id
        .trim()
        .rsplit_once(['#', '@'])
        .context("`cargo pkgid` printed no version")?;
    Ok(version.into())
}

/// Every release moves its major tag, such as `v1`, so only a stable version has a tag.
pub fn tag(version: &str) -> Result<String> {
    let is_numeric = version.split('.').all(|part| part.parse::<u32>().is_ok());
    ensure!(
        is_numeric && !version.starts_with("0."),
        "{version} is not a stable version: set 1.0.0 or later in Cargo.toml"
    );
    Ok(format!("v{version}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_stable_versions_have_a_tag() {
        assert_eq!(tag("1.10.0").unwrap(), "v1.10.0");
        assert!(tag("0.9.0").is_err());
        assert!(tag("2.0.0-rc.1").is_err());
    }

    #[test]
    fn the_version_is_the_one_in_cargo_toml() {
        let manifest = std::fs::read_to_string(repository().join("Cargo.toml")).unwrap();
        assert!(manifest.contains(&format!("\nversion = \"{}\"\n", current().unwrap())));
    }
}
