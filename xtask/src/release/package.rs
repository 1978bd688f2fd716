//! A package is one binary in gzip, which the shim can open with Node alone.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::files::write;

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
    fn for_target(target: &str) -> Result<Self> {
        for platform in PLATFORMS {
            if platform.target == target {
                return Ok(platform);
            }
        }
        let targets = PLATFORMS.map(|platform| platform.target).join(", ");
        bail!("{target} is not released: choose one of {targets}")
    }

    pub fn file_name(&self) -> String {
        format!("setup-cuda-{}.gz", self.name)
    }
}

/// Writes the package of `target` into `packages` and returns its path.
pub fn pack(target: &str, binary: &Path, packages: &Path) -> Result<PathBuf> {
    let platform = Platform::for_target(target)?;
    let binary = fs::read(binary).with_context(|| format!("cannot read {}", binary.display()))?;
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(&binary)?;
    let bytes = gzip.finish()?;
    ensure!(
        bytes.len() < MAX_BYTES,
        "{target} compresses to {} bytes, and the limit is {MAX_BYTES}: \
         drop a dependency or a feature",
        bytes.len()
    );
    let file = packages.join(platform.file_name());
    write(&file, bytes)?;
    Ok(file)
}

/// The binary inside a package.
pub fn unpack(file: &Path) -> Result<Vec<u8>> {
    gunzip(file).with_context(|| {
        let file = file.display();
        format!("cannot read {file}: run `cargo xtask release package`")
    })
}

fn gunzip(file: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    GzDecoder::new(fs::File::open(file)?).read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack_bytes(target: &str, bytes: &[u8], dir: &Path) -> Result<PathBuf> {
        let binary = dir.join("binary");
        write(&binary, bytes)?;
        pack(target, &binary, dir)
    }

    #[test]
    fn a_package_is_named_for_its_platform_and_holds_the_binary() {
        let dir = tempfile::tempdir().unwrap();
        let package = pack_bytes("aarch64-pc-windows-msvc", b"program", dir.path()).unwrap();
        assert_eq!(package, dir.path().join("setup-cuda-windows-arm64.gz"));
        assert_eq!(unpack(&package).unwrap(), b"program");
    }

    #[test]
    fn a_download_over_the_limit_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let noise = testkit::archive::noise(MAX_BYTES, 1);
        let error = pack_bytes(LINUX_X64.target, &noise, dir.path()).unwrap_err();
        assert!(
            error.to_string().contains("the limit is 6000000"),
            "{error}"
        );
    }

    #[test]
    fn a_glibc_build_is_not_released() {
        let dir = tempfile::tempdir().unwrap();
        let error = pack_bytes("x86_64-unknown-linux-gnu", b"program", dir.path()).unwrap_err();
        assert!(error.to_string().contains(LINUX_X64.target), "{error}");
    }
}
