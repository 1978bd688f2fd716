//! A library from NVIDIA's Debian packages, for a CUDA that has no manifest of it.

use tracing::debug;

use super::build::Build;
use crate::base::error::Result;
use crate::catalog::{DebRepository, Debs, NVIDIA};
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::{Package, Plan, Product, Recipe};
use crate::request::Context;
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// The builds that run with the plan's CUDA, of any version. Repositories are read in order, until
/// one has an accepted version that was built for that very CUDA.
pub fn builds(
    library: &LibraryRequest,
    debs: &Debs,
    plan: &Plan,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Build>> {
    let Some(main_name) = debs.names.first() else {
        return Ok(Vec::new());
    };
    let mut builds = Vec::new();
    for repository in &debs.repositories {
        let Some(index) = index_of(repository, plan, reuse, context)? else {
            continue;
        };
        let path = &repository.path;
        for entry in index.named(main_name) {
            builds.extend(build_of(entry, &index, &library.product, debs, plan));
        }
        let cuda = Some(plan.release.major_minor());
        let has_exact_fit = builds
            .iter()
            .any(|build| build.cuda == cuda && library.accepts(&build.version));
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
    plan: &Plan,
    reuse: Reuse,
    context: &Context,
) -> Result<Option<PackageIndex>> {
    let Some(architecture) = plan.built_for().repository_folder() else {
        return Ok(None);
    };
    if !repository.cuda.matches(&plan.release) {
        return Ok(None);
    }
    let path = &repository.path;
    let base = format!("{NVIDIA}/{path}/{architecture}/");
    match PackageIndex::apt(&base, "Packages.gz", reuse, context) {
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
    product: &Product,
    debs: &Debs,
    plan: &Plan,
) -> Option<Build> {
    let cuda = main.built_for()?;
    if !cuda.runs_with(&plan.release) {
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
        packages.push(Package::new(
            product,
            plan.built_for(),
            Recipe::Deb,
            entry.download(),
        ));
    }
    Some(Build {
        cuda: Some(cuda),
        version: main.upstream_version()?,
        packages,
    })
}
