//! NVIDIA's redist archives: one for each component.

use std::collections::BTreeMap;

use tracing::debug;

use super::{Resolved, for_host, for_target};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::catalog::{components, pinned};
use crate::index::{manifest, releases};
use crate::model::{Archive, Manifest, Plan, Platform, Product, Source, Spec, Version};
use crate::request::{Context, Request};
use crate::select::Available;
use crate::store::Reuse;

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let platform = request.platform;
    let (release, manifest) = find_release(request, context)?;
    let archives = archives_by_id(&manifest, platform, &release);
    let available = Available {
        ids: archives.keys().cloned().collect(),
        title: format!("CUDA {release} for {platform}"),
    };
    let chosen = available.choose(request)?;

    let mut packages = Vec::new();
    for archive in for_host(&chosen, request)
        .iter()
        .filter_map(|id| archives.get(id))
    {
        packages.push(manifest::package(&manifest, archive, platform)?);
    }
    if let Some(target) = request.target {
        let archives = archives_by_id(&manifest, target, &release);
        for archive in for_target(&chosen).filter_map(|id| archives.get(id)) {
            packages.push(manifest::package(&manifest, archive, target)?);
        }
    }
    let mut plan = Plan::new(release, platform, Source::Redist, packages);
    plan.target = request.target;
    Ok(Resolved {
        plan,
        chosen,
        available,
    })
}

/// Each component's archive for a platform, by the component's id.
fn archives_by_id<'a>(
    manifest: &'a Manifest,
    platform: Platform,
    release: &Version,
) -> BTreeMap<String, &'a Archive> {
    let mut by_id = BTreeMap::new();
    for archive in manifest.archives_for(platform, release) {
        by_id.insert(components().id_of(&archive.name), archive);
    }
    by_id
}

/// The newest matching release that is built for the platform and the target.
fn find_release(request: &Request, context: &Context) -> Result<(Version, Manifest)> {
    let spec = request.spec();
    let target = request.built_for();
    let needed = [request.platform, target];
    let mut first_error = None;
    for version in releases::matching(request, &pinned::releases(), context)? {
        let manifest = manifest::load(&Product::Cuda, &version.to_string(), context)
            .map_err(|error| explain_missing_manifest(error, &spec, context))?;
        let Some(lacking) = needed.into_iter().find(|p| !manifest.has_platform(*p)) else {
            debug!("chose CUDA {version}, the newest match for {target}");
            return Ok((version, manifest));
        };
        debug!("passing over CUDA {version}, which is not built for {lacking}");
        if first_error.is_none() {
            first_error = Some(not_built_for(lacking, &spec, &manifest));
        }
    }
    Err(first_error.unwrap_or_else(|| releases::no_such_release(&spec, &[])))
}

fn explain_missing_manifest(error: Error, spec: &Spec, context: &Context) -> Error {
    let is_exact = spec.precision() > 2;
    if error.is_not_found() && is_exact {
        let listed = releases::listed(Reuse::Never, context).unwrap_or_default();
        return releases::no_such_release(spec, &listed);
    }
    if error.kind == ErrorKind::Unreachable {
        return releases::unconfirmed(spec, error);
    }
    error
}

fn not_built_for(lacking: Platform, spec: &Spec, manifest: &Manifest) -> Error {
    let built = Platform::ALL
        .into_iter()
        .filter(|platform| manifest.has_platform(*platform));
    let detail = format!("{} is built for {}", manifest.label, text::list(built));
    let hint = format!("`setup-cuda list --platform {lacking}` shows the releases that are");
    Error::unavailable(format!("CUDA {spec} is not built for {lacking}"))
        .detail(detail)
        .hint(hint)
}
