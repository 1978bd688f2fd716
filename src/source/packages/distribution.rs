//! Which of NVIDIA's repositories serves this machine.

use std::fs;

use url::Url;

use super::error::unavailable;
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::NVIDIA;
use crate::fetch::Location;
use crate::index::repository::PackageIndex;
use crate::machine::PackageManager;
use crate::model::Platform;
use crate::request::Context;
use crate::store::Reuse;

pub struct Distribution {
    /// As NVIDIA names it: `ubuntu2404`.
    pub repository: String,
    pub manager: PackageManager,
    /// At the origin, with a slash at its end.
    pub url: String,
}

impl Distribution {
    pub fn detect(platform: Platform, context: &Context) -> Result<Self> {
        let file = context.settings.sysroot.join("etc/os-release");
        let os_release = fs::read_to_string(file).unwrap_or_default();
        let found = repository_for(&os_release).zip(platform.repository_folder());
        let Some((repository, folder)) = found else {
            return Err(unavailable(format!(
                "NVIDIA has no package repository for this distribution on {platform}"
            )));
        };
        let manager = if repository.starts_with("ubuntu") || repository.starts_with("debian") {
            PackageManager::Apt
        } else {
            PackageManager::Dnf
        };
        Ok(Self {
            url: format!("{NVIDIA}/compute/cuda/repos/{repository}/{folder}/"),
            repository,
            manager,
        })
    }

    pub fn index(&self, reuse: Reuse, context: &Context) -> Result<PackageIndex> {
        let index = match self.manager {
            PackageManager::Apt => PackageIndex::apt(&self.url, "Packages.gz", reuse, context),
            PackageManager::Dnf => PackageIndex::dnf(&self.url, reuse, context),
        };
        match index {
            Err(error) if error.is_not_found() => {
                let message = format!("there is no CUDA repository for {}", self.repository);
                Err(unavailable(message).detail(error.message))
            }
            result => result,
        }
    }

    /// Where the package manager is to read the repository: in the mirror, if there is one.
    /// Credentials are left out, since a package manager has its own settings for them.
    pub fn url_for_manager(&self, context: &Context) -> Result<String> {
        match context.fetcher.locate(&self.url)? {
            Location::File(dir) => {
                let url = Url::from_directory_path(dir);
                Ok(url.map(String::from).unwrap_or_default())
            }
            remote => Ok(remote.to_string()),
        }
    }
}

fn repository_for(os_release: &str) -> Option<String> {
    let id = field(os_release, "ID")?;
    let version = field(os_release, "VERSION_ID")?;
    let major = version.split('.').next()?;
    let is_like_rhel = field(os_release, "ID_LIKE").is_some_and(|like| like.contains("rhel"));
    let name = match id {
        "ubuntu" => format!("ubuntu{}", version.replace('.', "")),
        "debian" | "fedora" | "amzn" | "rhel" => format!("{id}{major}"),
        // Oracle Linux is a rebuild of RHEL, but its ID_LIKE does not say so.
        other if other == "ol" || is_like_rhel => format!("rhel{major}"),
        _ => return None,
    };
    if !text::is_plain_name(&name) {
        return None;
    }
    Some(name)
}

fn field<'a>(os_release: &'a str, name: &str) -> Option<&'a str> {
    os_release
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix('='))
        .map(text::unquoted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rebuilds_use_their_upstreams_repository() {
        let ubuntu = "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"";
        let debian = "VERSION_ID=\"12\"\nID=debian";
        let alma = "ID=\"almalinux\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"8.10\"";
        let alpine = "ID=alpine\nVERSION_ID=3.20.0";
        assert_eq!(repository_for(ubuntu).unwrap(), "ubuntu2404");
        assert_eq!(repository_for(debian).unwrap(), "debian12");
        assert_eq!(repository_for(alma).unwrap(), "rhel8");
        assert_eq!(repository_for(alpine), None);
    }
}
