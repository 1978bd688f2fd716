//! NVIDIA's own wheels, for machines that reach a Python index but not NVIDIA.

pub mod metadata;
mod pip;

use std::env;
use std::path::{Path, PathBuf};

use tracing::debug;

use self::metadata::Wheel;
use super::resolved::{Resolved, for_target};
use crate::base::error::{Error, IoResult, Result};
use crate::base::{files, text};
use crate::catalog::{self, components, sources};
use crate::fetch::VerifyingReader;
use crate::index::releases;
use crate::model::{
    Download, Observed, Package, Plan, Platform, Product, Recipe, Source, VerifiedBy, Version,
};
use crate::request::{Context, Request, Selection};
use crate::select::{Available, Chosen, LibraryRequest};
use crate::store::Reuse;

/// The project whose requirements list the wheels of a release.
const TOOLKIT: &str = "cuda-toolkit";

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let platform = request.platform;
    let version = find_version(request, context)?;
    let release = release_of(&version);
    let metadata = read_metadata(&version, platform, context)?;
    let wheels = metadata::wheels(&metadata, platform);
    let available = Available {
        ids: wheels.keys().cloned().collect(),
        title: format!("NVIDIA's wheels of CUDA {release} for {platform}"),
    };
    let chosen = available.choose(request)?;
    if wants_nvcc(&request.selection) {
        require_nvcc(&release, &available)?;
    }
    refuse_unknown_products(&chosen, &available)?;
    let notice =
        "NVIDIA's wheels hold no driver stubs (for `-lcuda`) and no static math libraries.";
    context.reporter.info(notice);

    let mut packages = Vec::new();
    for id in &chosen.components {
        if let Some(wheel) = wheels.get(id) {
            packages.push(component_package(id, wheel, platform));
        }
    }
    if let Some(target) = request.target {
        let wheels = metadata::wheels(&metadata, target);
        for id in for_target(&chosen) {
            if let Some(wheel) = wheels.get(id) {
                packages.push(component_package(id, wheel, target));
            }
        }
    }
    let mut plan = Plan::new(release, platform, Source::Wheels, packages);
    plan.target = request.target;
    Ok(Resolved {
        plan,
        chosen,
        available,
    })
}

/// The newest matching version of [`TOOLKIT`].
fn find_version(request: &Request, context: &Context) -> Result<Version> {
    let spec = request.spec();
    if releases::is_settled(request) {
        let remembered = pip::versions(TOOLKIT, request.platform, Reuse::Always, context)?;
        if let Some(newest) = spec.newest(&remembered) {
            debug!("chose {TOOLKIT} {newest}, pip's newest match, as remembered if possible");
            return Ok(newest.clone());
        }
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

/// A version of [`TOOLKIT`] may have a fourth number: 13.0.2.0 is CUDA 13.0.2.
fn release_of(version: &Version) -> Version {
    version.truncated(3)
}

fn read_metadata(version: &Version, platform: Platform, context: &Context) -> Result<String> {
    let question = format!("pip metadata {TOOLKIT} {version}");
    context.documents.answer(&question, Reuse::Always, || {
        let dir = tempfile::tempdir().cannot("create a folder in", &env::temp_dir())?;
        let requirement = format!("{TOOLKIT}=={version}");
        let wheel = pip::download(&requirement, platform, dir.path(), context)?;
        metadata::read(&wheel)
    })
}

fn wants_nvcc(selection: &Selection) -> bool {
    if selection.leaves_out("nvcc") {
        return false;
    }
    let is_named = selection.wanted.iter().any(|wanted| wanted.id == "nvcc");
    is_named || !selection.leaves_out("compiler")
}

/// Earlier releases have a wheel that is named after nvcc, but does not hold it.
fn require_nvcc(release: &Version, available: &Available) -> Result<()> {
    let first = &sources().first_wheels_with_nvcc;
    if release >= first && available.ids.contains("nvcc") {
        return Ok(());
    }
    let title = &available.title;
    let message = format!("{title} have no nvcc; wheels have it from CUDA {first} on");
    Err(Error::unavailable(message)
        .hint("use `source: redist`, or add `-compiler` to `components` for the libraries alone"))
}

/// Only the catalog names a library's wheel, so any other name is most likely a mistake. HIP comes
/// from AMD, whatever the source.
fn refuse_unknown_products(chosen: &Chosen, available: &Available) -> Result<()> {
    for wanted in &chosen.products {
        let product = Product::named(&wanted.id);
        let is_known = product == Product::Hip || catalog::libraries().contains_key(&product);
        if !is_known && !wanted.optional {
            let why = not_offered(&wanted.id).message;
            return Err(available.unknown(&wanted.id).detail(why));
        }
    }
    Ok(())
}

fn not_offered(title: &str) -> Error {
    Error::unavailable(format!("the `wheels` source does not offer {title}"))
        .hint("use `source: redist`")
}

/// The package is named as in NVIDIA's manifests, so that all sources agree.
fn component_package(id: &str, wheel: &Wheel, platform: Platform) -> Package {
    let in_manifest = &components().get(id).manifest;
    let name = if in_manifest.is_empty() {
        id
    } else {
        in_manifest
    };
    package(&Product::Cuda, name, wheel, platform)
}

fn package(product: &Product, name: &str, wheel: &Wheel, platform: Platform) -> Package {
    let download = Download {
        name: name.to_owned(),
        version: wheel.version.clone(),
        verified_by: VerifiedBy::Pip,
        ..Download::default()
    };
    let recipe = Recipe::Wheel(wheel.project.clone());
    Package::new(product, platform, recipe, download)
}

/// The newest matching wheel of a library, for the plan's major version of CUDA.
pub fn library(
    library: &LibraryRequest,
    plan: &Plan,
    request: &Request,
    context: &Context,
) -> Result<Vec<Package>> {
    let product = &library.product;
    let Some(stem) = &catalog::library(product).wheel else {
        return Err(not_offered(library.title()));
    };
    let project = format!("{stem}-cu{}", plan.release.major());
    let reuse = if request.check_latest {
        Reuse::Never
    } else {
        Reuse::ForADay
    };
    let platform = plan.built_for();
    let versions = pip::versions(&project, platform, reuse, context)?;
    let Some(version) = choose_version(library, &project, &versions) else {
        return Err(library.impossible(plan, versions));
    };
    let wheel = Wheel {
        project,
        version: version.to_string(),
    };
    Ok(vec![package(product, product.name(), &wheel, platform)])
}

fn choose_version<'a>(
    library: &LibraryRequest,
    project: &str,
    versions: &'a [Version],
) -> Option<&'a Version> {
    let accepted = versions.iter().filter(|version| library.accepts(version));
    if let Some(newest) = accepted.max() {
        debug!("chose {project} {newest}, the newest match");
        return Some(newest);
    }
    if !library.is_default {
        return None;
    }
    let newest = versions.iter().max()?;
    debug!("chose {project} {newest}, the newest, since the customary version has no wheel");
    Some(newest)
}

pub struct SavedWheel {
    pub path: PathBuf,
    pub observed: Observed,
}

/// Has pip save the package's wheel below `scratch`, and checks it against a lockfile's digest.
pub fn download(
    package: &Package,
    project: &str,
    scratch: &Path,
    context: &Context,
) -> Result<SavedWheel> {
    let dir = scratch.join("wheel");
    files::create_dir(&dir)?;
    let requirement = format!("{project}=={}", package.version);
    let path = pip::download(&requirement, package.platform, &dir, context)?;
    let expected = package.downloads.first().cloned().unwrap_or_default();
    let observed = VerifyingReader::check_file(&path, &expected)?;
    Ok(SavedWheel { path, observed })
}
