//! From a version spec to the CUDA releases that might answer it.

use super::manifest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::catalog::{downloads, pinned};
use crate::model::Product;
use crate::model::{Spec, Version};
use crate::request::{Context, Request};
use crate::store::Reuse;

/// Earlier manifests hold no toolkit.
pub const FIRST_REDIST: [u32; 3] = [11, 4, 2];

/// The releases that match, the newest first. `known` is what the catalog has for the source.
pub fn matching(request: &Request, known: &[Version], context: &Context) -> Result<Vec<Version>> {
    let spec = request.spec();
    let newest_first = |versions: &[Version]| {
        let mut matching: Vec<_> = versions
            .iter()
            .filter(|version| spec.matches(version))
            .cloned()
            .collect();
        matching.sort_by(|a, b| b.cmp(a));
        matching.dedup();
        matching
    };
    let from_catalog = newest_first(known);
    let is_line = spec.precision() == 2 && !request.check_latest;
    let is_old = !spec.reaches_above(&Version::new(&[11, 4, 1]));
    if is_old || !from_catalog.is_empty() && (is_line || spec.precision() > 2) {
        return if from_catalog.is_empty() {
            Err(no_such_release(&spec, &[]))
        } else {
            Ok(from_catalog)
        };
    }
    if let Some(exact) = spec.prefix().filter(|_| spec.precision() == 3) {
        return Ok(vec![exact.clone()]);
    }
    let remembered = is_line
        .then(|| listed(Reuse::Always, context).ok())
        .flatten();
    let remembered = remembered.filter(|listed| spec.newest(listed).is_some());
    match remembered.map_or_else(|| listed(Reuse::Never, context), Ok) {
        Ok(listed) => {
            let mut found = newest_first(&listed);
            let is_older = |version: &&Version| found.last().is_none_or(|oldest| *version < oldest);
            found.extend(
                from_catalog
                    .iter()
                    .filter(is_older)
                    .cloned()
                    .collect::<Vec<_>>(),
            );
            if found.is_empty() {
                Err(no_such_release(&spec, &listed))
            } else {
                Ok(found)
            }
        }
        Err(error) if error.kind != ErrorKind::Unreachable => Err(error),
        Err(error) => {
            let found = newest_first(
                &[known, &listed(Reuse::Always, context).unwrap_or_default()].concat(),
            );
            let Some(newest) = found.first() else {
                return Err(unconfirmed(&spec, error));
            };
            context.reporter.warn(&format!(
                "{error}. Using CUDA {newest}, the newest match known without the index."
            ));
            Ok(found)
        }
    }
}

/// The releases in NVIDIA's index that hold a toolkit.
pub fn listed(reuse: Reuse, context: &Context) -> Result<Vec<Version>> {
    let labels = manifest::labels(&Product::Cuda, reuse, context)?;
    Ok(labels
        .iter()
        .filter_map(|label| label.parse::<Version>().ok())
        .filter(|v| v.at_least(&FIRST_REDIST))
        .collect())
}

/// Every release that the catalog knows of, oldest first.
pub fn catalogued() -> Vec<Version> {
    let mut all = [pinned::releases(), downloads::installer_releases(None)].concat();
    all.sort();
    all.dedup();
    all
}

pub fn no_such_release(spec: &Spec, listed: &[Version]) -> Error {
    let mut all = [catalogued(), listed.to_vec()].concat();
    all.sort();
    all.dedup();
    let message = match spec.newest(&all) {
        Some(release) if release.at_least(&FIRST_REDIST) => {
            format!("this source or mirror does not have CUDA {spec}")
        }
        Some(_) => {
            let message = format!(
                "CUDA {spec} is older than NVIDIA's redist archives, or is not built for this platform"
            );
            return Error::unavailable(message)
                .hint("releases before 11.4.2 need `source: auto` or `source: installer`");
        }
        None if spec.prefix().is_some() => format!("CUDA {spec} does not exist"),
        None => format!("no CUDA release matches `{spec}`"),
    };
    all.retain(|release| !spec.matches(release));
    Error::unavailable(message)
        .detail(format!(
            "nearest releases: {}",
            text::list(spec.neighbours(&all))
        ))
        .hint("`setup-cuda list` shows them all")
}

/// The error for a release that no server could be asked about. Old lines get late patches, but
/// a line that NVIDIA skipped stays skipped.
pub fn unconfirmed(spec: &Spec, error: Error) -> Error {
    let all = catalogued();
    let is_skipped = |asked: &Version| {
        all.last().is_some_and(|newest| asked < newest)
            && all
                .iter()
                .all(|known| known.major_minor() != asked.major_minor())
    };
    if spec
        .prefix()
        .filter(|_| spec.precision() >= 2)
        .is_some_and(is_skipped)
    {
        return no_such_release(spec, &[]);
    }
    let error = error.within(format!(
        "cannot look up CUDA {spec}, which the built-in catalog does not pin"
    ));
    error.detail(format!(
        "nearest pinned releases: {}",
        text::list(spec.neighbours(&pinned::releases()))
    ))
}
