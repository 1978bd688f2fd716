//! Any product that NVIDIA publishes redist manifests for: its newest match built for this CUDA.

use std::cmp::Reverse;

use super::{cudnn, debs};
use crate::base::error::{Error, ErrorKind, Result};
use crate::catalog::{self, components, pinned};
use crate::index::manifest;
use crate::model::Product;
use crate::model::{Archive, Manifest, Package, Plan, Spec, Version};
use crate::request::{Context, Request};
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// A release in the index. NCCL's labels name the CUDA that they are built for: `2.29.2-cuda12.9`.
struct Label {
    text: String,
    version: Version,
    cuda: Option<Version>,
}

impl Label {
    fn parse(text: &str) -> Option<Self> {
        let (version, cuda) = text
            .split_once("-cuda")
            .map_or((text, None), |(version, cuda)| (version, Some(cuda)));
        Some(Self {
            text: text.to_owned(),
            version: version.parse().ok()?,
            cuda: cuda.map(str::parse).transpose().ok()?,
        })
    }
}

/// A way to get the library, and how well it fits.
pub struct Build {
    pub cuda: Option<Version>,
    pub version: Version,
    pub packages: Vec<Package>,
}

pub fn packages(
    library: &LibraryRequest,
    plan: &Plan,
    request: &Request,
    context: &Context,
) -> Result<Vec<Package>> {
    let reuse = if request.check_latest {
        Reuse::Never
    } else {
        Reuse::ForADay
    };
    let facts = catalog::library(&library.product);
    if library.product == Product::Cudnn
        && library
            .spec
            .as_ref()
            .is_some_and(|spec| !spec.reaches_above(&Version::new(&[8, 4, 99])))
    {
        return cudnn::old(library, plan)
            .ok_or_else(|| library.impossible(plan, known_versions(library, plan)));
    }
    if facts.debs.is_some() && plan.platform.is_windows() {
        return Err(library.impossible(plan, Vec::new()));
    }
    let labels = labels(library, plan, reuse, context)?;
    let mut builds = Vec::from_iter(from_manifests(library, &labels, plan, context)?);
    let mut possible = Vec::new();
    if let Some(debs) = &facts.debs
        && builds.iter().all(|build| {
            build
                .cuda
                .as_ref()
                .is_some_and(|cuda| *cuda != plan.release.major_minor())
        })
    {
        let from_debs = match debs::builds(library, debs, plan, reuse, context) {
            Err(error) if error.kind == ErrorKind::Unreachable && !builds.is_empty() => Vec::new(),
            other => other?,
        };
        possible.extend(from_debs.iter().map(|build| build.version.clone()));
        builds.extend(
            from_debs
                .into_iter()
                .filter(|build| library.accepts(&build.version)),
        );
    }
    let best = builds
        .into_iter()
        .rev()
        .max_by(|a, b| (&a.cuda, &a.version).cmp(&(&b.cuda, &b.version)));
    best.map(|build| build.packages)
        .or_else(|| cudnn::old(library, plan))
        .ok_or_else(|| {
            let fitting = labels.iter().filter(|label| {
                label
                    .cuda
                    .as_ref()
                    .is_some_and(|cuda| cuda.runs_with(&plan.release))
            });
            possible.extend(
                fitting
                    .map(|label| label.version.clone())
                    .chain(known_versions(library, plan)),
            );
            library.impossible(plan, possible)
        })
}

/// The labels to try, the best first.
fn labels(
    library: &LibraryRequest,
    plan: &Plan,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Label>> {
    let known = pinned::labels(&library.product);
    let mut texts: Vec<String> = known.iter().map(|label| (*label).to_owned()).collect();
    if reuse == Reuse::Never || could_be_newer(library, &known, plan) {
        match manifest::labels(&library.product, reuse, context) {
            // A mirror's index says what it holds, so the catalog adds only what is older.
            Ok(listed) => {
                let oldest = listed
                    .iter()
                    .filter_map(|label| Version::leading(label))
                    .min();
                texts.retain(|label| Version::leading(label) < oldest);
                texts.extend(listed);
            }
            Err(error) if error.kind != ErrorKind::Unreachable => return Err(error),
            Err(_) if catalog::library(&library.product).debs.is_some() => {}
            Err(error) if known.is_empty() && error.is_not_found() => {
                return Err(Error {
                    kind: ErrorKind::Unavailable,
                    ..error
                });
            }
            Err(error) if known.is_empty() => return Err(error),
            Err(error) => context.reporter.warn(&format!(
                "{error}. Choosing {} from the built-in catalog.",
                library.title()
            )),
        }
    }
    let mut labels: Vec<_> = texts.iter().filter_map(|text| Label::parse(text)).collect();
    // cuDNN 8 also has four-part labels, whose manifests lack the variants.
    let short: Vec<_> = labels.iter().map(|label| label.version.clone()).collect();
    labels.retain(|label| {
        label.version.numbers().len() < 4
            || known.contains(&&*label.text)
            || !short.contains(&label.version.truncated(3))
    });
    labels.sort_by_key(|label| Reverse((label.cuda.clone(), label.version.clone())));
    Ok(labels)
}

/// Whether a release that the catalog lacks might be the answer.
fn could_be_newer(library: &LibraryRequest, known: &[&str], plan: &Plan) -> bool {
    let Some(newest) = known
        .last()
        .and_then(|label| pinned::manifest(&library.product, label))
    else {
        return true;
    };
    // A CUDA that the product has dropped does not come back.
    let oldest_cuda = newest.archives.iter().filter_map(Archive::built_for).min();
    if oldest_cuda.is_some_and(|oldest| plan.release.major() < oldest.major()) {
        return false;
    }
    let versions: Vec<_> = known
        .iter()
        .filter_map(|label| Version::leading(label))
        .collect();
    let Some(spec) = &library.spec else {
        return true;
    };
    let is_known = versions.iter().any(|version| library.may_accept(version));
    !is_known
        || spec.precision() < 2
            && versions
                .last()
                .is_some_and(|newest| spec.reaches_above(newest))
}

fn from_manifests(
    library: &LibraryRequest,
    labels: &[Label],
    plan: &Plan,
    context: &Context,
) -> Result<Option<Build>> {
    let fits = |label: &&Label| {
        label
            .cuda
            .as_ref()
            .is_none_or(|cuda| cuda.runs_with(&plan.release))
    };
    for label in labels
        .iter()
        .filter(fits)
        .filter(|label| library.may_accept(&label.version))
    {
        let manifest = manifest::load(&library.product, &label.text, context)?;
        let archives = main_archives(&manifest, plan);
        let Some(first) = archives.first() else {
            continue;
        };
        let version = Version::leading(&first.version).unwrap_or(label.version.clone());
        if !(library.accepts(&version) || library.accepts(&label.version))
            || is_contested(first, label, labels, library, context)
        {
            continue;
        }
        if label.cuda.is_none() && first.variant.is_none() && known_cudas(&manifest).is_none() {
            let title = library.title();
            context.reporter.warn(&format!(
                "NVIDIA's manifest does not say which CUDA {title} {version} is built for."
            ));
        }
        let packages = archives
            .into_iter()
            .map(|archive| manifest::package(&manifest, archive, plan.built_for()));
        return Ok(Some(Build {
            cuda: label.cuda.clone(),
            version,
            packages: packages.collect::<Result<_>>()?,
        }));
    }
    Ok(None)
}

/// Some NCCL manifests for different CUDAs give one path with two digests. Only one can be right.
fn is_contested(
    archive: &Archive,
    label: &Label,
    labels: &[Label],
    library: &LibraryRequest,
    context: &Context,
) -> bool {
    let twins = labels
        .iter()
        .filter(|other| other.version == label.version && other.cuda != label.cuda);
    let mut twins = twins
        .filter_map(|twin| manifest::load(&library.product, &twin.text, context).ok())
        .flat_map(|m| m.archives);
    !archive.path.contains("cuda")
        && twins.any(|other| other.path == archive.path && other.sha256 != archive.sha256)
}

/// The product's own archive, without its samples and bindings; all of them where none bears its name.
fn main_archives<'a>(manifest: &'a Manifest, plan: &Plan) -> Vec<&'a Archive> {
    let is_main = |archive: &Archive| {
        components().id_of(&archive.name).replace('_', "")
            == manifest.product.name().replace('_', "")
    };
    let has_main = manifest.archives.iter().any(is_main);
    let mut archives = manifest.archives_for(plan.built_for(), &plan.release);
    let suits = known_cudas(manifest).is_none_or(|cudas| cudas.matches(&plan.release));
    archives
        .retain(|archive| (!has_main || is_main(archive)) && (suits || archive.variant.is_some()));
    archives
}

fn known_cudas(manifest: &Manifest) -> Option<&'static Spec> {
    let version = Version::leading(&manifest.label)?;
    catalog::library(&manifest.product)
        .unlabelled
        .iter()
        .find(|era| era.version.matches(&version))
        .map(|era| &era.cuda)
}

/// The catalog's versions that work with the plan.
fn known_versions(library: &LibraryRequest, plan: &Plan) -> Vec<Version> {
    let manifests = pinned::labels(&library.product)
        .into_iter()
        .filter_map(|label| pinned::manifest(&library.product, label));
    let working = manifests.filter(|manifest| !main_archives(manifest, plan).is_empty());
    let old = cudnn::old_rows(&library.product, plan).map(|row| row.version.clone());
    working
        .filter_map(|manifest| manifest.label.parse().ok())
        .chain(old)
        .collect()
}
