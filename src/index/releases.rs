//! From a version spec to the CUDA releases that might answer it.
//!
//! The index is asked only where the catalog cannot settle the question.

use tracing::debug;

use super::manifest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::catalog::{downloads, pinned, sources};
use crate::model::{Product, Spec, Version};
use crate::request::{Context, Request};
use crate::store::Reuse;

/// The releases that match, the newest first. `known` is what the catalog has for the source.
pub fn matching(request: &Request, known: &[Version], context: &Context) -> Result<Vec<Version>> {
    let spec = request.spec();
    let from_catalog = newest_first(&spec, known);

    let first_redist = &sources().first_redist;
    if !spec.reaches(first_redist) {
        debug!("the catalog decides CUDA {spec}, since the index starts at {first_redist}");
        return Ok(from_catalog);
    }
    if is_settled(request) && !from_catalog.is_empty() {
        debug!("the catalog has CUDA {spec}, so the index is not asked");
        return Ok(from_catalog);
    }
    if spec.precision() == 3
        && let Some(exact) = spec.prefix()
    {
        debug!("the catalog lacks CUDA {exact}, which is exact, so the index is not asked");
        return Ok(vec![exact.clone()]);
    }
    let has_fallback = !from_catalog.is_empty();
    match read_index(request, &context.with_fallback(has_fallback)) {
        Ok(listed) => with_index(&spec, &listed, from_catalog),
        Err(error) if error.kind == ErrorKind::Unreachable => {
            without_index(&spec, known, error, context)
        }
        Err(error) => Err(error),
    }
}

/// Whether a match that is already known will do, with no look for a newer one.
pub fn is_settled(request: &Request) -> bool {
    match request.spec().precision() {
        0 | 1 => false,
        2 => !request.check_latest,
        _ => true,
    }
}

fn newest_first(spec: &Spec, releases: &[Version]) -> Vec<Version> {
    let mut matching = releases.to_vec();
    matching.retain(|release| spec.matches(release));
    Version::sorted(matching).into_iter().rev().collect()
}

/// For an `X.Y`, a remembered index will do if it has a match.
fn read_index(request: &Request, context: &Context) -> Result<Vec<Version>> {
    let spec = request.spec();
    if spec.precision() == 2
        && !request.check_latest
        && let Ok(remembered) = listed(Reuse::Only, context)
        && spec.newest(&remembered).is_some()
    {
        debug!("the catalog lacks CUDA {spec}, so the index decides, as remembered if possible");
        return Ok(remembered);
    }
    debug!("the current index decides CUDA {spec}, since it may list a newer match");
    listed(Reuse::Never, context)
}

/// A mirror's index says what the mirror holds, so the catalog adds only what is older.
fn with_index(spec: &Spec, listed: &[Version], mut older: Vec<Version>) -> Result<Vec<Version>> {
    let mut found = newest_first(spec, listed);
    if let Some(oldest) = found.last() {
        older.retain(|release| release < oldest);
    }
    debug!(
        "the index matches [{}], and the catalog adds [{}]",
        text::list(&found),
        text::list(&older)
    );
    found.extend(older);
    if found.is_empty() {
        return Err(no_such_release(spec, listed));
    }
    Ok(found)
}

/// Falls back on the catalog and a remembered index. `error` is why the index could not be read.
fn without_index(
    spec: &Spec,
    known: &[Version],
    error: Error,
    context: &Context,
) -> Result<Vec<Version>> {
    let remembered = listed(Reuse::Only, context).unwrap_or_default();
    debug!(
        "the index is unreachable, so the catalog and {} remembered releases decide CUDA {spec}",
        remembered.len()
    );
    let found = newest_first(spec, &[known, &remembered].concat());
    let Some(newest) = found.first() else {
        return Err(unconfirmed(spec, error));
    };
    let warning =
        format!("{error}. Using CUDA {newest}, the newest match known without the index.");
    context.reporter.warn(&warning);
    Ok(found)
}

/// The releases in NVIDIA's index that hold a toolkit.
pub fn listed(reuse: Reuse, context: &Context) -> Result<Vec<Version>> {
    let labels = manifest::labels(&Product::Cuda, reuse, context)?;
    Ok(labels
        .iter()
        .filter_map(|label| label.parse().ok())
        .filter(|release| *release >= sources().first_redist)
        .collect())
}

/// Every release that the catalog knows of, oldest first.
pub fn catalogued() -> Vec<Version> {
    Version::sorted([pinned::releases(), downloads::installer_releases(None)].concat())
}

/// The error for a spec that a source has no match for. `listed` is the index, if it was read.
pub fn no_such_release(spec: &Spec, listed: &[Version]) -> Error {
    let mut all = Version::sorted([catalogued(), listed.to_vec()].concat());
    let message = match spec.newest(&all) {
        Some(release) if *release < sources().first_redist => return too_old(spec),
        Some(_) => format!("this source or mirror does not have CUDA {spec}"),
        None if spec.prefix().is_some() => format!("CUDA {spec} does not exist"),
        None => format!("no CUDA release matches `{spec}`"),
    };
    all.retain(|release| !spec.matches(release));
    let nearest = text::list(spec.neighbours(&all));
    Error::unavailable(message)
        .detail(format!("nearest releases: {nearest}"))
        .hint("`setup-cuda list` shows them all")
}

fn too_old(spec: &Spec) -> Error {
    let message = format!(
        "CUDA {spec} is older than NVIDIA's redist archives, or is not built for this platform"
    );
    let first = &sources().first_redist;
    let hint = format!("releases before {first} need `source: auto` or `source: installer`");
    Error::unavailable(message).hint(hint)
}

/// The error for a release that no server could be asked about.
pub fn unconfirmed(spec: &Spec, error: Error) -> Error {
    if spec.precision() >= 2 && spec.prefix().is_some_and(was_skipped) {
        return no_such_release(spec, &[]);
    }
    let heading = format!("cannot look up CUDA {spec}, which the built-in catalog does not pin");
    let nearest = text::list(spec.neighbours(&pinned::releases()));
    error
        .within(heading)
        .detail(format!("nearest pinned releases: {nearest}"))
}

/// An old `X.Y` may still get a patch, but one that NVIDIA skipped, such as 12.7, never appears.
fn was_skipped(asked: &Version) -> bool {
    let all = catalogued();
    let has_later = all.last().is_some_and(|newest| asked < newest);
    let has_same_minor = all
        .iter()
        .any(|known| known.major_minor() == asked.major_minor());
    has_later && !has_same_minor
}
