//! From a spec to a version of a project. pip is asked only where the catalog cannot settle it.

use tracing::debug;

use super::{TOOLKIT, pip};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::wheels as pinned;
use crate::index::releases;
use crate::model::{Plan, Platform, Spec, Version};
use crate::request::{Context, Request};
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// The newest matching version of [`TOOLKIT`].
pub fn of_toolkit(request: &Request, context: &Context) -> Result<Version> {
    let spec = request.spec();
    if releases::is_settled(request)
        && let Some(known) = known_match(TOOLKIT, &spec, request.platform, context)
    {
        return Ok(known);
    }
    let versions = pip::versions(TOOLKIT, request.platform, Reuse::Never, context)?;
    if let Some(newest) = spec.newest(&versions) {
        debug!("chose {TOOLKIT} {newest}, the newest match in pip's current index");
        return Ok(newest.clone());
    }
    let mut releases: Vec<_> = versions.iter().map(release_of).collect();
    releases.sort();
    let nearest = text::list(spec.neighbours(&releases));
    let message = format!("pip's index has no wheels of CUDA {spec}");
    Err(Error::unavailable(message)
        .detail(format!("nearest releases: {nearest}"))
        .hint("choose one of those, or use `source: redist`"))
}

/// The releases in the catalog, or with `check_latest` those in pip's index.
pub fn releases(platform: Platform, check_latest: bool, context: &Context) -> Result<Vec<Version>> {
    let versions = if check_latest {
        pip::versions(TOOLKIT, platform, Reuse::Never, context)?
    } else {
        pinned_for(TOOLKIT, platform)
    };
    Ok(versions.iter().map(release_of).collect())
}

fn pinned_for(project: &str, platform: Platform) -> Vec<Version> {
    let mut versions = pinned::versions(project);
    versions.retain(|version| {
        pinned::of_release(project, version, platform).is_some_and(|all| !all.is_empty())
    });
    versions
}

/// A version of [`TOOLKIT`] may have a fourth number: 13.0.2.0 is CUDA 13.0.2.
pub fn release_of(version: &Version) -> Version {
    version.truncated(3)
}

/// The newest matching version of a library's project.
pub fn of_library(
    library: &LibraryRequest,
    project: &str,
    plan: &Plan,
    request: &Request,
    context: &Context,
) -> Result<Version> {
    let platform = plan.built_for();
    if let Some(spec) = &library.spec
        && spec.precision() >= 2
        && !request.check_latest
        && let Some(known) = known_match(project, spec, platform, context)
    {
        return Ok(known);
    }
    let reuse = if request.check_latest {
        Reuse::Never
    } else {
        Reuse::ForADay
    };
    let versions = pip::versions(project, platform, reuse, context)?;
    let accepted = versions.iter().filter(|version| library.accepts(version));
    if let Some(newest) = accepted.max() {
        debug!("chose {project} {newest}, the newest match");
        return Ok(newest.clone());
    }
    if library.is_default
        && let Some(newest) = versions.iter().max()
    {
        debug!("chose {project} {newest}, the newest, since the customary version has no wheel");
        return Ok(newest.clone());
    }
    Err(library.impossible(plan, versions))
}

/// What pip once listed comes first, since a private index may hold less than the catalog.
fn known_match(
    project: &str,
    spec: &Spec,
    platform: Platform,
    context: &Context,
) -> Option<Version> {
    let remembered = pip::remembered_versions(project, platform, context);
    if let Some(newest) = spec.newest(&remembered) {
        debug!("chose {project} {newest}, the newest match that pip once listed");
        return Some(newest.clone());
    }
    let newest = spec.newest(&pinned_for(project, platform))?.clone();
    if !context.documents.may_assume() {
        return None;
    }
    debug!("chose {project} {newest}, the newest match in the catalog");
    Some(newest)
}
