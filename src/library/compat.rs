//! The forward compatibility package, for a release whose own manifest lacks it.
//!
//! It is a user-mode driver, so unlike a library it must be built for this very CUDA.

use std::cmp::Reverse;

use tracing::debug;

use super::{LibrarySearch, debs};
use crate::base::error::Result;
use crate::catalog;
use crate::fetch::is_missing_object;
use crate::index::manifest;
use crate::model::{Package, Version};

pub const NAME: &str = "compat";

pub fn packages(search: &LibrarySearch) -> Result<Vec<Package>> {
    let mut package = from_driver_manifests(search)?;
    if package.is_none() {
        package = from_debs(search)?;
    }
    match package {
        Some(package) => Ok(vec![package]),
        None => Err(search.library.impossible(search.plan, Vec::new())),
    }
}

fn from_driver_manifests(search: &LibrarySearch) -> Result<Option<Package>> {
    let LibrarySearch { library, plan, .. } = search;
    let product = &library.product;
    if let Some(first_cuda) = &catalog::library(product).first_cuda_with_manifest
        && plan.release < *first_cuda
    {
        return Ok(None);
    }
    let mut labels = match manifest::labels(product, search.reuse, search.context) {
        Err(error) if is_missing_object(&error) => return Ok(None),
        labels => labels?,
    };
    labels.retain(|label| Version::leading(label).is_some_and(|version| library.accepts(&version)));
    labels.sort_by_key(|label| Reverse(Version::leading(label)));
    let cuda = Some(plan.release.major_minor());
    for label in labels {
        let manifest = manifest::load(product, &label, search.context)?;
        for archive in manifest.archives_for(plan.built_for(), &plan.release) {
            if catalog::components().id_of(&archive.name) == NAME && archive.built_for() == cuda {
                return manifest::package(&manifest, archive, plan.built_for()).map(Some);
            }
        }
        debug!("the driver {label} has no {NAME} for CUDA {}", plan.release);
    }
    Ok(None)
}

/// The newest `cuda-compat-X-Y` of the first repository that has one.
fn from_debs(search: &LibrarySearch) -> Result<Option<Package>> {
    let LibrarySearch { library, plan, .. } = search;
    let Some(debs) = &catalog::library(&library.product).debs else {
        return Ok(None);
    };
    let name = debs.names.concat() + &plan.release.package_suffix();
    for repository in &debs.repositories {
        let Some(index) = debs::index_of(repository, search)? else {
            continue;
        };
        let newest = index.named(&name).rfind(|entry| {
            let version = entry.upstream_version();
            version.is_some_and(|version| library.accepts(&version))
        });
        if let Some(entry) = newest {
            return Ok(Some(debs::package(entry, search)));
        }
    }
    Ok(None)
}
