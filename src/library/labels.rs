//! A library's releases, by their labels. The index is asked only if the catalog may be behind.

use std::cmp::Reverse;

use tracing::debug;

use super::LibrarySearch;
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::{self, pinned};
use crate::index::manifest;
use crate::model::{Archive, Plan, Spec, Version};
use crate::select::LibraryRequest;
use crate::store::Reuse;

#[derive(Clone)]
pub struct Label {
    pub text: String,
    pub version: Version,
    /// NCCL's labels name the CUDA that they are built for: `2.29.2-cuda12.9`.
    pub cuda: Option<Version>,
}

impl Label {
    pub fn parse(text: &str) -> Option<Self> {
        let (version, cuda) = match text.split_once("-cuda") {
            Some((version, cuda)) => (version, Some(cuda.parse().ok()?)),
            None => (text, None),
        };
        Some(Self {
            text: text.to_owned(),
            version: version.parse().ok()?,
            cuda,
        })
    }
}

/// The labels to try: those for the newest CUDA first, and among them the newest version first.
pub fn best_first(search: &LibrarySearch) -> Result<Vec<Label>> {
    let LibrarySearch { library, plan, .. } = search;
    let pinned = pinned::labels(&library.product);
    let pinned: Vec<_> = pinned.into_iter().filter_map(Label::parse).collect();
    let mut labels = pinned.clone();
    let title = library.title();
    if search.reuse == Reuse::Never || could_be_newer(library, &pinned, plan) {
        debug!("asking the index, which may list a newer {title} than the catalog");
        let has_fallback = !pinned.is_empty() && !is_newer_than_all(library, &pinned);
        let context = search.context.with_fallback(has_fallback);
        match manifest::labels(&library.product, search.reuse, &context) {
            Ok(listed) => add_listed(&mut labels, &listed),
            Err(error) => go_on_without_index(error, &pinned, search)?,
        }
    } else {
        debug!("the catalog decides {title}, since no later release can be the answer");
    }
    remove_long_duplicates(&mut labels, &pinned);
    labels.sort_by_key(|label| Reverse((label.cuda.clone(), label.version.clone())));
    Ok(labels)
}

/// Whether the request is only for versions that are later than the catalog's.
fn is_newer_than_all(library: &LibraryRequest, pinned: &[Label]) -> bool {
    let newest = pinned.iter().map(|label| &label.version).max();
    let (Some(spec), Some(newest)) = (&library.spec, newest) else {
        return false;
    };
    spec.reaches_above(newest) && !may_accept_any(library, pinned)
}

fn may_accept_any(library: &LibraryRequest, labels: &[Label]) -> bool {
    labels
        .iter()
        .any(|label| library.may_accept(&label.version))
}

/// Whether a release that the catalog lacks might be the answer.
fn could_be_newer(library: &LibraryRequest, pinned: &[Label], plan: &Plan) -> bool {
    if pinned.iter().any(|label| is_named(label, library)) {
        return false;
    }
    // Only the versions among which the catalog lacks no release prove anything.
    let mut pinned = pinned.to_vec();
    if let Some(gaps) = &catalog::library(&library.product).partly_pinned {
        pinned.retain(|label| !gaps.matches(&label.version));
    }
    let Some(newest) = pinned.last() else {
        return true;
    };
    if has_dropped_cuda(library, &newest.text, plan) {
        return false;
    }
    let Some(spec) = &library.spec else {
        return true;
    };
    !may_accept_any(library, &pinned) || spec.reaches_above(&newest.version)
}

/// Whether the request names this release by two numbers or more. A label that has a CUDA in it
/// never counts, since the index may list the same version for a nearer CUDA.
fn is_named(label: &Label, library: &LibraryRequest) -> bool {
    let precision = library.spec.as_ref().map_or(0, Spec::precision);
    precision >= 2 && label.cuda.is_none() && library.may_accept(&label.version)
}

/// Whether a pinned release is built only for later CUDAs. Later releases will be too.
fn has_dropped_cuda(library: &LibraryRequest, label: &str, plan: &Plan) -> bool {
    let Some(manifest) = pinned::manifest(&library.product, label) else {
        return false;
    };
    let cudas = manifest.archives.iter().filter_map(Archive::built_for);
    cudas
        .min()
        .is_some_and(|oldest| plan.release.major() < oldest.major())
}

/// A mirror's index says what the mirror holds, so the catalog adds only what is older.
fn add_listed(labels: &mut Vec<Label>, listed: &[String]) {
    let versions = listed.iter().filter_map(|text| Version::leading(text));
    let oldest = versions.min();
    labels.retain(|label| Some(&label.version) < oldest.as_ref());
    labels.extend(listed.iter().filter_map(|text| Label::parse(text)));
}

/// Returns `error`, unless the index is only unreachable and the library can be found elsewhere.
fn go_on_without_index(mut error: Error, pinned: &[Label], search: &LibrarySearch) -> Result<()> {
    let library = search.library;
    if error.kind != ErrorKind::Unreachable {
        return Err(error);
    }
    let title = library.title();
    if catalog::library(&library.product).debs.is_some() {
        debug!("going on without the index, since {title} also has Debian packages: {error}");
        return Ok(());
    }
    if pinned.is_empty() {
        if error.is_not_found() {
            error.kind = ErrorKind::Unavailable;
        }
        return Err(error);
    }
    if is_newer_than_all(library, pinned) && !error.is_not_found() {
        return Err(error.within(format!(
            "cannot look up a {title} that the catalog does not pin"
        )));
    }
    let warning = format!("{error}. Choosing {title} from the built-in catalog.");
    search.context.reporter.warn(&warning);
    Ok(())
}

/// cuDNN 8 has 8.9.7.29 beside 8.9.7, and the manifest with the longer label lacks the variants.
fn remove_long_duplicates(labels: &mut Vec<Label>, pinned: &[Label]) {
    let versions: Vec<_> = labels.iter().map(|label| label.version.clone()).collect();
    labels.retain(|label| {
        let is_long = label.version.numbers().len() > 3;
        let is_duplicate = is_long && versions.contains(&label.version.truncated(3));
        !is_duplicate || pinned.iter().any(|pinned| pinned.text == label.text)
    });
}
