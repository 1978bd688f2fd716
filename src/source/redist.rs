//! NVIDIA's redist archives: one for each component.

use std::collections::BTreeMap;

use super::{Resolved, for_target};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::catalog::{components, pinned};
use crate::index::manifest;
use crate::index::releases;
use crate::model::Product;
use crate::model::{Archive, Manifest, Plan, Platform, Source, Version};
use crate::request::{Context, Request};
use crate::select::Available;
use crate::store::Reuse;

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let (release, manifest) = find(request, context)?;
    let by_id = |platform| -> BTreeMap<String, &Archive> {
        let archives = manifest.archives_for(platform, &release).into_iter();
        archives
            .map(|archive| (components().id_of(&archive.name), archive))
            .collect()
    };
    let archives = by_id(request.platform);
    let title = format!("CUDA {release} for {}", request.platform);
    let available = Available {
        ids: archives.keys().cloned().collect(),
        title,
    };
    let chosen = available.choose(request)?;

    let native = chosen.components.iter().filter_map(|id| archives.get(id));
    let mut packages: Vec<_> = native
        .map(|archive| manifest::package(&manifest, archive, request.platform))
        .collect::<Result<_>>()?;
    if let Some(target) = request.target {
        let archives = by_id(target);
        for archive in for_target(&chosen).filter_map(|id| archives.get(id)) {
            packages.push(manifest::package(&manifest, archive, target)?);
        }
    }
    let plan = Plan {
        target: request.target,
        ..Plan::new(release, request.platform, Source::Redist, packages)
    };
    Ok(Resolved {
        plan,
        chosen,
        available,
    })
}

/// The newest matching release that is built for the platform and the target.
fn find(request: &Request, context: &Context) -> Result<(Version, Manifest)> {
    let (spec, mut newest) = (request.spec(), None);
    for release in releases::matching(request, &pinned::releases(), context)? {
        let manifest =
            manifest::load(&Product::Cuda, &release.to_string(), context).map_err(|error| {
                match error.kind {
                    _ if error.is_not_found() && spec.precision() > 2 => releases::no_such_release(
                        &spec,
                        &releases::listed(Reuse::Never, context).unwrap_or_default(),
                    ),
                    ErrorKind::Unreachable => releases::unconfirmed(&spec, error),
                    _ => error,
                }
            })?;
        match [request.platform, request.built_for()]
            .into_iter()
            .find(|platform| !manifest.has_platform(*platform))
        {
            None => return Ok((release, manifest)),
            Some(lacking) => newest.get_or_insert((lacking, manifest)),
        };
    }
    let (lacking, manifest) = newest.ok_or_else(|| releases::no_such_release(&spec, &[]))?;
    let built = Platform::ALL
        .into_iter()
        .filter(|platform| manifest.has_platform(*platform));
    Err(
        Error::unavailable(format!("CUDA {spec} is not built for {lacking}"))
            .detail(format!(
                "{} is built for {}",
                manifest.label,
                text::list(built)
            ))
            .hint(format!(
                "`setup-cuda list --platform {lacking}` shows the releases that are"
            )),
    )
}
