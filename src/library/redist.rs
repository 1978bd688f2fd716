//! Any library on NVIDIA's server: its newest match that is built for the plan's CUDA.
//!
//! Manifests come first. Where the catalog says that a library has them, Debian packages fill the
//! gaps between its manifests, and legacy archives the time before them.

use tracing::debug;

use super::build::{self, Build};
use super::labels::{self, Label};
use super::{LibrarySearch, compat, debs, legacy, manifests};
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog;
use crate::model::{Download, Package, Plan, Product, Version};
use crate::request::{Context, Request};
use crate::select::LibraryRequest;
use crate::store::Reuse;

pub fn packages(
    library: &LibraryRequest,
    plan: &Plan,
    request: &Request,
    context: &Context,
) -> Result<Vec<Package>> {
    if catalog::library(&library.product).linux_only && plan.platform.is_windows() {
        return Err(library.impossible(plan, Vec::new()));
    }
    if legacy::is_only_source(&library.product, library.spec.as_ref()) {
        debug!(
            "no manifest can have the {} that is asked for",
            library.title()
        );
        return legacy::newest(library, plan).ok_or_else(|| no_match(library, plan, Vec::new()));
    }
    let reuse = if request.check_latest {
        Reuse::Never
    } else {
        Reuse::ForADay
    };
    let search = LibrarySearch {
        library,
        plan,
        reuse,
        context,
    };
    if library.product.name() == compat::NAME {
        return compat::packages(&search);
    }
    let labels = labels::best_first(&search)?;
    let from_manifest = manifests::first_build(&labels, &search)?;
    let from_debs = debs_if_needed(from_manifest.as_ref(), &search)?;

    let mut other_versions = versions_labelled_for(&labels, &plan.release);
    let mut candidates = Vec::from_iter(from_manifest);
    for build in from_debs {
        if library.accepts(&build.version) {
            candidates.push(build);
        } else {
            other_versions.push(build.version);
        }
    }
    if let Some(best) = build::best(candidates) {
        debug!("chose {best}, the newest match for the nearest CUDA");
        return Ok(best.packages);
    }
    legacy::newest(library, plan).ok_or_else(|| no_match(library, plan, other_versions))
}

/// The library's Debian packages, if one of them could fit the CUDA better than `from_manifest`.
fn debs_if_needed(from_manifest: Option<&Build>, search: &LibrarySearch) -> Result<Vec<Build>> {
    let LibrarySearch { library, plan, .. } = search;
    let Some(debs) = &catalog::library(&library.product).debs else {
        return Ok(Vec::new());
    };
    let cuda = plan.release.major_minor();
    if let Some(build) = from_manifest
        && build.cuda.as_ref().is_none_or(|built| *built == cuda)
    {
        return Ok(Vec::new());
    }
    let title = library.title();
    debug!("no manifest has a match of {title} for exactly CUDA {cuda}; trying Debian packages");
    match debs::builds(debs, search) {
        Err(error) if error.kind == ErrorKind::Unreachable && from_manifest.is_some() => {
            debug!("keeping the manifest's {title}, since its packages are unreachable: {error}");
            Ok(Vec::new())
        }
        result => result,
    }
}

/// The versions whose labels say that they run with `cuda`.
fn versions_labelled_for(labels: &[Label], cuda: &Version) -> Vec<Version> {
    let mut versions = Vec::new();
    for label in labels {
        if let Some(built_for) = &label.cuda
            && built_for.runs_with(cuda)
        {
            versions.push(label.version.clone());
        }
    }
    versions
}

/// The error for a request with no match. It suggests `found` and the catalog's working versions.
fn no_match(library: &LibraryRequest, plan: &Plan, mut found: Vec<Version>) -> Error {
    found.extend(manifests::pinned_versions(&library.product, plan));
    for row in legacy::archives(&library.product, plan) {
        found.push(row.version.clone());
    }
    // Those that match were tried, and do not work.
    found.retain(|version| !library.accepts(version));
    library.impossible(plan, found)
}

/// The newest build for the plan that the catalog pins. A server may have a newer one.
pub fn newest_pinned(product: &Product, plan: &Plan) -> Option<Download> {
    if catalog::library(product).linux_only && plan.platform.is_windows() {
        return None;
    }
    if let Some(download) = manifests::newest_pinned(product, plan) {
        return Some(download);
    }
    let rows = legacy::archives(product, plan).into_iter();
    let newest = rows.max_by_key(|row| &row.version)?;
    Some(newest.download(product.name()))
}
