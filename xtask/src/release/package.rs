//! A package is one binary in gzip, which the shim can open with Node alone.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::shell::write;

/// Every job on a hosted runner pays for this download.
const MAX_BYTES: usize = 6_000_000;

pub struct Platform {
    /// As dist/release.js spells it.
    pub name: &'static str,
    pub target: &'static str,
}

pub const LINUX_X64: Platform = Platform {
    name: "linux-x64",
    target: "x86_64-unknown-linux-musl",
};
pub const PLATFORMS: [Platform; 4] = [
    LINUX_X64,
    Platform {
        name: "linux-arm64",
        target: "aarch64-unknown-linux-musl",
    },
    Platform {
        name: "windows-x64",
        target: "x86_64-pc-windows-msvc",
    },
    Platform {
        name: "windows-arm64",
        target: "aarch64-pc-windows-msvc",
    },
];

impl Platform {
    pub fn file_name(&self) -> String {
        format!("setup-cuda-{}.gz", self.name)
    }
}

/// Writes the package of `target` into `packages` and returns its path.
pub fn pack(target: &str, binary: &Path, packages: &Path) -> Result<PathBuf> {
    let platform = PLATFORMS
        .iter()
        .find(|platform| platform.target == target)
        .with_context(|| {
            format!(
                "{target} is not released: choose one of {}",
                PLATFORMS.map(|p| p.target).join(", ")
            )
        })?;
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(
        &fs::read(binary).with_context(|| format!("cannot read {}", binary.display()))?,
    )?;
    let bytes = gzip.finish()?;
    ensure!(
        bytes.len() < MAX_BYTES,
        "{target} compresses to {} bytes, and the limit is {MAX_BYTES}: drop a dependency or a feature",
        bytes.len()
    );
    let file = packages.join(platform.file_name());
    write(&file, bytes)?;
    Ok(file)
}

/// The binary inside a package.
pub fn unpack(file: &Path) -> Result<Vec<u8>> {
    let mut binary = Vec::new();
    fs::File::open(file)
        .and_then(|file| GzDecoder::new(file).read_to_end(&mut binary))
        .with_context(|| {
            format!(
                "cannot read {}: run `cargo xtask release package`",
                file.display()
            )
        })?;
    Ok(binary)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack_bytes(target: &str, bytes: &[u8]) -> Result<(String, Vec<u8>)> {
        let dir = tempfile::tempdir()?;
        write(&dir.path().join("binary"), bytes)?;
        let file = pack(target, &dir.path().join("binary"), dir.path())?;
        Ok((
            file.strip_prefix(&dir)?.display().to_string(),
            unpack(&file)?,
        ))
    }

    #[test]
    fn a_package_is_named_for_its_platform_and_holds_the_binary() {
        let packed = pack_bytes("aarch64-pc-windows-msvc", b"program").unwrap();
        assert_eq!(
            packed,
            ("setup-cuda-windows-arm64.gz".into(), b"program".into())
        );
    }

    #[test]
    fn a_download_over_the_limit_is_refused() {
        let noise = testkit::archive::noise(MAX_BYTES, 1);
        let error = pack_bytes(LINUX_X64.target, &noise).unwrap_err();
        assert!(
            error.to_string().contains("the limit is 6000000"),
            "{error}"
        );
    }

    #[test]
    fn a_glibc_build_is_not_released() {
        let error = pack_bytes("x86_64-unknown-linux-gnu", b"program").unwrap_err();
        assert!(error.to_string().contains(LINUX_X64.target), "{error}");
    }
}
