//! Which of NVIDIA's repositories serves this machine.

use super::REDIST_HINT;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::NVIDIA;
use crate::index::repository::PackageIndex;
use crate::model::Platform;
use crate::request::Context;
use crate::store::Reuse;

pub struct Distribution {
    /// As NVIDIA names it: `ubuntu2404`.
    pub repository: String,
    pub uses_apt: bool,
    /// With a slash at its end.
    pub url: String,
}

impl Distribution {
    pub fn detect(platform: Platform, context: &Context) -> Result<Self> {
        let os_release = std::fs::read_to_string(context.settings.sysroot.join("etc/os-release"))
            .unwrap_or_default();
        let (repository, folder) = repository(&os_release)
            .zip(platform.repository_folder())
            .ok_or_else(|| {
                Error::unavailable(format!(
                    "NVIDIA has no package repository for this distribution on {platform}"
                ))
                .hint(REDIST_HINT)
            })?;
        let uses_apt = repository.starts_with("ubuntu") || repository.starts_with("debian");
        Ok(Self {
            url: format!("{NVIDIA}/compute/cuda/repos/{repository}/{folder}/"),
            repository,
            uses_apt,
        })
    }

    pub fn index(&self, reuse: Reuse, context: &Context) -> Result<PackageIndex> {
        let index = match self.uses_apt {
            true => PackageIndex::apt(&self.url, "Packages.gz", reuse, context),
            false => PackageIndex::dnf(&self.url, reuse, context),
        };
        index.map_err(|error| match error.is_not_found() {
            true => Error::unavailable(format!(
                "there is no CUDA repository for {}",
                self.repository
            ))
            .detail(error.message)
            .hint(REDIST_HINT),
            false => error,
        })
    }
}

fn repository(os_release: &str) -> Option<String> {
    let field = |name: &str| {
        os_release
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
            .map(text::unquoted)
    };
    let (id, version) = (field("ID")?, field("VERSION_ID")?);
    let major = version.split('.').next()?;
    let name = match id {
        "ubuntu" => format!("ubuntu{}", version.replace('.', "")),
        "debian" | "fedora" | "amzn" | "rhel" => format!("{id}{major}"),
        _ if id == "ol" || field("ID_LIKE")?.contains("rhel") => format!("rhel{major}"),
        _ => return None,
    };
    text::is_plain_name(&name).then_some(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn rebuilds_use_their_upstreams_repository() {
        for (os_release, expected) in [
            (
                "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"",
                Some("ubuntu2404"),
            ),
            ("VERSION_ID=\"12\"\nID=debian", Some("debian12")),
            (
                "ID=\"almalinux\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"8.10\"",
                Some("rhel8"),
            ),
            ("ID=alpine\nVERSION_ID=3.20.0", None),
        ] {
            assert_eq!(super::repository(os_release).as_deref(), expected);
        }
    }
}
