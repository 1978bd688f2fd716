//! NVIDIA's own wheels, for machines that reach a Python index but not NVIDIA.

mod download;
pub mod metadata;
mod pip;
mod versions;

use std::collections::BTreeMap;
use std::env;

pub use self::download::download_each;
pub use self::versions::releases;
use super::{Resolved, for_host, for_target};
use crate::base::error::{Error, IoResult, Result};
use crate::catalog::wheels::{self as pinned, TOOLKIT, Wheel};
use crate::catalog::{self, components, sources};
use crate::model::{
    Download, Package, Plan, Platform, Product, Recipe, Source, VerifiedBy, Version,
};
use crate::request::{Context, Request, Selection};
use crate::select::{Available, Chosen, LibraryRequest};
use crate::store::Reuse;

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let platform = request.platform;
    let version = versions::of_toolkit(request, context)?;
    let release = versions::release_of(&version);
    let wheels = wheels_of(&version, platform, context)?;
    let available = Available {
        ids: wheels.keys().cloned().collect(),
        title: format!("NVIDIA's wheels of CUDA {release} for {platform}"),
    };
    let chosen = available.choose(request)?;
    if wants_nvcc(&request.selection) {
        require_nvcc(&release, &available)?;
    }
    refuse_unknown_products(&chosen, &available)?;
    say_what_is_lacking(&chosen, request, context);

    let mut packages = Vec::new();
    for id in &for_host(&chosen, request) {
        if let Some(wheel) = wheels.get(id) {
            packages.push(component_package(id, wheel, platform));
        }
    }
    if let Some(target) = request.target {
        let wheels = wheels_of(&version, target, context)?;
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

/// The wheels of a version of [`TOOLKIT`], by their components' ids.
fn wheels_of(
    version: &Version,
    platform: Platform,
    context: &Context,
) -> Result<BTreeMap<String, Wheel>> {
    let Some(pinned) = pinned::of_release(TOOLKIT, version, platform) else {
        let metadata = read_metadata(version, platform, context)?;
        return Ok(metadata::wheels(&metadata, platform));
    };
    let mut wheels = BTreeMap::new();
    for wheel in pinned {
        wheels.insert(metadata::component_of(&wheel.project), wheel);
    }
    Ok(wheels)
}

fn read_metadata(version: &Version, platform: Platform, context: &Context) -> Result<String> {
    let question = format!("pip metadata {TOOLKIT} {version}");
    context.documents.answer(&question, Reuse::Always, || {
        let dir = tempfile::tempdir().cannot("create a folder in", &env::temp_dir())?;
        let requirement = format!("{TOOLKIT}=={version}");
        pip::download(&[requirement], platform, dir.path(), &|| false, context)?;
        let wheel = pip::saved_wheel(TOOLKIT, dir.path())?;
        metadata::read(&wheel)
    })
}

fn say_what_is_lacking(chosen: &Chosen, request: &Request, context: &Context) {
    let ids = &chosen.components;
    let has_math = ids.iter().any(|id| components().get(id).math);
    if has_math && request.keeps_static_libraries() && !request.platform.is_windows() {
        let notice = "NVIDIA's wheels hold no static math libraries.";
        context.reporter.info(notice);
    }
    for id in &sources().wheels_without_programs {
        let notice =
            format!("NVIDIA's wheel of {id} holds no program. `source: redist` installs it.");
        let wanted = &request.selection.wanted;
        if ids.contains(id) && wanted.iter().any(|named| named.id == *id) {
            context.reporter.warn(&notice);
        } else if ids.contains(id) {
            context.reporter.info(&notice);
        }
    }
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
    let mut download = Download {
        name: name.to_owned(),
        version: wheel.version.clone(),
        verified_by: VerifiedBy::Pip,
        ..Download::default()
    };
    if let Some(pin) = &wheel.pin {
        download.sha256 = Some(pin.sha256);
        download.size = Some(pin.size);
        download.verified_by = VerifiedBy::Catalog;
    }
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
    let platform = plan.built_for();
    let version = versions::of_library(library, &project, plan, request, context)?;
    let pinned = pinned::of_release(&project, &version, platform).and_then(|mut all| all.pop());
    let wheel = pinned.unwrap_or(Wheel {
        project,
        version: version.to_string(),
        pin: None,
    });
    Ok(vec![package(product, product.name(), &wheel, platform)])
}
