//! The text of dist/release.json, which dist/release.js reads.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, json};
use sha2::{Digest, Sha256};

use super::package::{Platform, unpack};

const FORMAT: u32 = 1;
/// A release does not wait for it.
const OPTIONAL_PLATFORM: &str = "windows-arm64";

/// Pins the binaries rather than their packages, so that the shim can verify its cached copy too.
pub fn render(
    version: &str,
    base_url: &str,
    packages: &Path,
    platforms: &[Platform],
) -> Result<String> {
    let mut binaries = Map::new();
    for platform in platforms {
        let package = packages.join(platform.file_name());
        if platform.name == OPTIONAL_PLATFORM && !package.exists() {
            println!("::warning::This release has no binary for {OPTIONAL_PLATFORM}.");
            continue;
        }
        let binary = unpack(&package)?;
        let pin = json!({
            "url": format!("{}/{}", base_url.trim_end_matches('/'), platform.file_name()),
            "size": binary.len(),
            "sha256": hex::encode(Sha256::digest(&binary)),
        });
        binaries.insert(platform.name.into(), pin);
    }
    let manifest = json!({
        "format": FORMAT,
        "release": { "version": version, "binaries": binaries },
    });
    Ok(format!("{manifest:#}\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::release::package::{PLATFORMS, pack};

    fn render_with(built: &[Platform]) -> Result<Value> {
        let dir = tempfile::tempdir()?;
        let binary = dir.path().join("binary");
        for platform in built {
            std::fs::write(&binary, platform.target)?;
            pack(platform.target, &binary, dir.path())?;
        }
        let base_url = "https://host.invalid/v1.2.3/";
        let text = render("1.2.3", base_url, dir.path(), &PLATFORMS)?;
        Ok(serde_json::from_str(&text)?)
    }

    #[test]
    fn each_platform_is_pinned_by_its_own_binary() {
        let manifest = render_with(&PLATFORMS).unwrap();
        assert_eq!(manifest["release"]["version"], "1.2.3");
        for Platform { name, target } in PLATFORMS {
            let expected = json!({
                "url": format!("https://host.invalid/v1.2.3/setup-cuda-{name}.gz"),
                "size": target.len(),
                "sha256": hex::encode(Sha256::digest(target)),
            });
            assert_eq!(manifest["release"]["binaries"][name], expected);
        }
    }

    #[test]
    fn a_missing_platform_stops_the_release_unless_it_is_optional() {
        let manifest = render_with(&PLATFORMS[..3]).unwrap();
        assert!(manifest["release"]["binaries"][OPTIONAL_PLATFORM].is_null());
        let error = render_with(&PLATFORMS[..2]).unwrap_err();
        assert!(
            error.to_string().contains("setup-cuda-windows-x64.gz"),
            "{error}"
        );
    }
}
