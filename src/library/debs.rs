//! A library from NVIDIA's Debian packages, for a CUDA that has no manifest of it.

use super::redist::Build;
use crate::base::error::Result;
use crate::catalog::{Debs, NVIDIA};
use crate::index::repository::PackageIndex;
use crate::model::{Package, Plan, Recipe, Version};
use crate::request::Context;
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// The builds that run with the plan's CUDA. It reads repositories until one has an exact fit.
pub fn builds(
    library: &LibraryRequest,
    debs: &Debs,
    plan: &Plan,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Build>> {
    let (platform, mut builds) = (plan.built_for(), Vec::new());
    let Some(architecture) = platform.repository_folder() else {
        return Ok(builds);
    };
    for repository in debs
        .repositories
        .iter()
        .filter(|repository| repository.cuda.matches(&plan.release))
    {
        let base = format!("{NVIDIA}/{}/{architecture}/", repository.path);
        let index = match PackageIndex::apt(&base, "Packages.gz", reuse, context) {
            Err(error) if error.is_not_found() => continue,
            other => other?,
        };
        for listed in index
            .0
            .iter()
            .filter(|listed| debs.names.first() == Some(&listed.name))
        {
            let parts = debs
                .names
                .iter()
                .map(|name| index.exactly(name, &listed.version));
            let parts = parts.map(|part| {
                Some(Package::new(
                    &library.product,
                    platform,
                    Recipe::Deb,
                    part?.download(),
                ))
            });
            let cuda = listed
                .built_for()
                .filter(|cuda| cuda.runs_with(&plan.release));
            if let (Some(_), Some(version), Some(packages)) =
                (&cuda, Version::leading(&listed.version), parts.collect())
            {
                builds.push(Build {
                    cuda,
                    version,
                    packages,
                });
            }
        }
        if builds.iter().any(|build| {
            build.cuda == Some(plan.release.major_minor()) && library.accepts(&build.version)
        }) {
            break;
        }
    }
    Ok(builds)
}
