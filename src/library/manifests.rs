//! A library's builds in NVIDIA's redist manifests.

use tracing::debug;

use super::LibrarySearch;
use super::build::Build;
use super::labels::Label;
use crate::base::error::Result;
use crate::catalog::{self, components, pinned};
use crate::fetch::is_missing_object;
use crate::index::manifest;
use crate::model::{Archive, Download, Manifest, Plan, Product, Spec, Version};
use crate::store::Reuse;

/// The build of the first of `labels` that the request accepts and that works with the plan.
pub fn first_build(labels: &[Label], search: &LibrarySearch) -> Result<Option<Build>> {
    let LibrarySearch { library, plan, .. } = search;
    for label in labels {
        if !library.may_accept(&label.version) {
            continue;
        }
        if let Some(cuda) = &label.cuda
            && !cuda.runs_with(&plan.release)
        {
            let name = format!("{} {}", library.title(), label.text);
            debug!(
                "passing over {name}, which does not run with CUDA {}",
                plan.release
            );
            continue;
        }
        if let Some(build) = build_of(label, labels, search)? {
            return Ok(Some(build));
        }
    }
    Ok(None)
}

fn build_of(label: &Label, labels: &[Label], search: &LibrarySearch) -> Result<Option<Build>> {
    let LibrarySearch { library, plan, .. } = search;
    let title = library.title();
    let name = format!("{title} {}", label.text);
    let platform = plan.built_for();
    let manifest = manifest::load(&library.product, &label.text, search.context)?;
    let archives = main_archives(&manifest, plan);
    let Some(first) = archives.first() else {
        debug!(
            "passing over {name}, which is not built for CUDA {} on {platform}",
            plan.release
        );
        return Ok(None);
    };
    let version = Version::leading(&first.version).unwrap_or(label.version.clone());
    if !library.accepts(&version) && !library.accepts(&label.version) {
        debug!("passing over {name}, whose archive has the version {version}");
        return Ok(None);
    }
    let rivals = rivals_of(first, label, labels, search);
    if !rivals.is_empty() && !is_on_server(first, &rivals, &manifest, search)? {
        debug!("passing over {name}, since its path holds the archive of another manifest");
        return Ok(None);
    }
    if label.cuda.is_none() && first.variant.is_none() && catalogued_cudas(&manifest).is_none() {
        search.context.reporter.warn(&format!(
            "NVIDIA's manifest does not say which CUDA {title} {version} is built for."
        ));
    }
    let mut packages = Vec::new();
    for archive in archives {
        packages.push(manifest::package(&manifest, archive, platform)?);
    }
    Ok(Some(Build {
        cuda: label.cuda.clone(),
        version,
        packages,
    }))
}

/// The sizes of other files that the same path is said to hold. Some NCCL manifests for different
/// CUDAs give one path with two digests, and only one can be right.
fn rivals_of(
    archive: &Archive,
    label: &Label,
    labels: &[Label],
    search: &LibrarySearch,
) -> Vec<u64> {
    let product = &search.library.product;
    let mut sizes = Vec::new();
    // A path that names its CUDA is not shared with another.
    if archive.path.contains("cuda") {
        return sizes;
    }
    for sibling in labels {
        if sibling.version != label.version || sibling.cuda == label.cuda {
            continue;
        }
        let Ok(manifest) = manifest::load(product, &sibling.text, search.context) else {
            continue;
        };
        for other in &manifest.archives {
            if other.path == archive.path && other.sha256 != archive.sha256 {
                sizes.push(other.size);
            }
        }
    }
    sizes
}

/// Whether the size of the server's file shows it to be this archive, and none of its rivals.
fn is_on_server(
    archive: &Archive,
    rivals: &[u64],
    manifest: &Manifest,
    search: &LibrarySearch,
) -> Result<bool> {
    let LibrarySearch { plan, context, .. } = search;
    let package = manifest::package(manifest, archive, plan.built_for())?;
    let Some(download) = package.downloads.first() else {
        return Ok(false);
    };
    let question = format!("the size of {}", context.fetcher.locate_download(download)?);
    let answer = context.documents.answer(&question, Reuse::ForADay, || {
        let size = context.fetcher.size_of(download)?;
        Ok(size.map(|size| size.to_string()).unwrap_or_default())
    });
    match answer {
        Ok(size) => Ok(size == archive.size.to_string() && !rivals.contains(&archive.size)),
        Err(error) if is_missing_object(&error) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The archives for the plan, without samples and bindings. If no archive is named after the
/// product, those cannot be told apart, and all are taken.
fn main_archives<'a>(manifest: &'a Manifest, plan: &Plan) -> Vec<&'a Archive> {
    let product = &manifest.product;
    let mut archives = manifest.archives_for(plan.built_for(), &plan.release);
    let is_a_guest = catalog::publisher(product) != product;
    if is_a_guest || manifest.archives.iter().any(|a| is_named_after(a, product)) {
        archives.retain(|archive| is_named_after(archive, product));
    }
    if let Some(cudas) = catalogued_cudas(manifest)
        && !cudas.matches(&plan.release)
    {
        archives.retain(|archive| archive.variant.is_some());
    }
    archives
}

/// Underscores do not count, since the archive of `cusparselt` is `libcusparse_lt`.
fn is_named_after(archive: &Archive, product: &Product) -> bool {
    components().id_of(&archive.name).replace('_', "") == product.name().replace('_', "")
}

/// The CUDAs that the catalog gives for a release whose archives name none.
fn catalogued_cudas(manifest: &Manifest) -> Option<&'static Spec> {
    let version = Version::leading(&manifest.label)?;
    let eras = &catalog::library(&manifest.product).unlabelled;
    let era = eras.iter().find(|era| era.version.matches(&version))?;
    Some(&era.cuda)
}

/// The pinned releases of a product that work with the plan.
pub fn pinned_versions(product: &Product, plan: &Plan) -> Vec<Version> {
    let mut versions = Vec::new();
    for label in pinned::labels(product) {
        if let Some(manifest) = pinned::manifest(product, label)
            && !main_archives(&manifest, plan).is_empty()
            && let Ok(version) = label.parse()
        {
            versions.push(version);
        }
    }
    versions
}

pub fn newest_pinned(product: &Product, plan: &Plan) -> Option<Download> {
    for label in pinned::labels(product).into_iter().rev() {
        let built_for = Label::parse(label)?.cuda;
        let manifest = pinned::manifest(product, label)?;
        if built_for.is_none_or(|cuda| cuda.runs_with(&plan.release))
            && let Some(archive) = main_archives(&manifest, plan).first()
        {
            let package = manifest::package(&manifest, archive, plan.built_for());
            return package.ok()?.downloads.pop();
        }
    }
    None
}
