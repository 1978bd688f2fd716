//! A library from NVIDIA's Debian packages, for a CUDA that has no manifest of it.

use tracing::debug;

use super::LibrarySearch;
use super::build::Build;
use crate::base::error::Result;
use crate::catalog::{DebRepository, Debs, NVIDIA};
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::{Package, Recipe};

/// The builds that run with the plan's CUDA, of any version. Repositories are read in order, until
/// one has an accepted version that was built for that very CUDA.
pub fn builds(debs: &Debs, search: &LibrarySearch) -> Result<Vec<Build>> {
    let Some(main_name) = debs.names.first() else {
        return Ok(Vec::new());
    };
    let mut builds = Vec::new();
    for repository in &debs.repositories {
        let Some(index) = index_of(repository, search)? else {
            continue;
        };
        let path = &repository.path;
        for entry in index.named(main_name) {
            builds.extend(build_of(entry, &index, debs, search));
        }
        let cuda = Some(search.plan.release.major_minor());
        let has_exact_fit = builds
            .iter()
            .any(|build| build.cuda == cuda && search.library.accepts(&build.version));
        if has_exact_fit {
            break;
        }
        debug!("{path} has no match of {main_name} that was built for exactly this CUDA");
    }
    Ok(builds)
}

/// `None` if the repository is for other CUDAs, or has nothing for the plan's architecture.
pub fn index_of(
    repository: &DebRepository,
    search: &LibrarySearch,
) -> Result<Option<PackageIndex>> {
    let Some(architecture) = search.plan.built_for().repository_folder() else {
        return Ok(None);
    };
    if !repository.cuda.matches(&search.plan.release) {
        return Ok(None);
    }
    let path = &repository.path;
    let base = format!("{NVIDIA}/{path}/{architecture}/");
    match PackageIndex::apt(&base, "Packages.gz", search.reuse, search.context) {
        Err(error) if error.is_not_found() => {
            debug!("passing over {path}, which has no index for {architecture}");
            Ok(None)
        }
        index => index.map(Some),
    }
}

/// All the library's packages at the version of `main`, if they exist and run with the plan.
fn build_of(
    main: &IndexEntry,
    index: &PackageIndex,
    debs: &Debs,
    search: &LibrarySearch,
) -> Option<Build> {
    let cuda = main.built_for()?;
    if !cuda.runs_with(&search.plan.release) {
        return None;
    }
    let mut packages = Vec::new();
    for name in &debs.names {
        let Some(entry) = index.named(name).find(|e| e.version == main.version) else {
            debug!(
                "passing over {} {}, which has no {name}",
                main.name, main.version
            );
            return None;
        };
        packages.push(package(entry, search));
    }
    Some(Build {
        cuda: Some(cuda),
        version: main.upstream_version()?,
        packages,
    })
}

pub fn package(entry: &IndexEntry, search: &LibrarySearch) -> Package {
    let (product, platform) = (&search.library.product, search.plan.built_for());
    Package::new(product, platform, Recipe::Deb, entry.download())
}
