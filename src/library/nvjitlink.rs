//! The newest nvJitLink of a major version, for the loader.
//!
//! `LD_LIBRARY_PATH` beats the `RUNPATH` by which pip's cuSPARSE finds pip's nvJitLink, and cuSPARSE
//! cannot load with an older one. A newer one serves both it and the job's own programs. They still
//! link against the release's own, so what they ship needs nothing newer.

use tracing::debug;

use crate::base::error::Result;
use crate::catalog::{component_id, components, pinned, wheels};
use crate::index::manifest;
use crate::model::{Download, Package, Plan, Product, Recipe, Source, VerifiedBy, Version};
use crate::request::Context;
use crate::select::{components_of, key_of};

const ID: &str = "nvjitlink";

pub fn add_newest(plan: &mut Plan, context: &Context) -> Result<()> {
    if !is_on_loaders_path(plan) {
        return Ok(());
    }
    let newest = if plan.source == Source::Wheels {
        newest_wheel(plan, context)
    } else {
        newest_archive(plan)?
    };
    let Some(mut package) = newest else {
        return Ok(());
    };
    package.product = Product::newest_nvjitlink();
    package.name = package.product.to_string();
    package.manifest = None;
    for download in &mut package.downloads {
        download.name = package.name.clone();
    }
    if can_be_had(&package, plan, context) {
        plan.packages.push(package);
    } else {
        context.reporter.info(&format!(
            "Going on without nvJitLink {}, which cannot be had here. \
             pip's PyTorch or JAX for a later CUDA may need it.",
            package.version
        ));
    }
    Ok(())
}

pub fn without_newest(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    let newest = Product::newest_nvjitlink();
    plan.packages.retain(|package| package.product != newest);
    plan
}

/// The `system` source is left alone, since it is chosen so that nothing is downloaded.
fn is_on_loaders_path(plan: &Plan) -> bool {
    let mut stubbed = plan.packages.iter().flat_map(|package| &package.link_only);
    !plan.platform.is_windows()
        && plan.target.is_none()
        && plan.source != Source::System
        && !stubbed.any(|id| id == ID)
        && components_of(plan).contains(ID)
}

/// The latest of `releases`, if it is of the plan's major version and of a later minor one.
fn later_release(releases: Vec<Version>, plan: &Plan) -> Option<Version> {
    let own = &plan.release;
    let is_later = |other: &Version| other.major() == own.major() && other.minor() > own.minor();
    releases.into_iter().filter(is_later).max()
}

fn newest_archive(plan: &Plan) -> Result<Option<Package>> {
    let Some(release) = later_release(pinned::releases(), plan) else {
        return Ok(None);
    };
    let Some(manifest) = pinned::manifest(&Product::Cuda, &release.to_string()) else {
        return Ok(None);
    };
    let archives = manifest.archives_for(plan.platform, &release);
    let archive = archives
        .iter()
        .find(|archive| components().id_of(&archive.name) == ID);
    archive
        .map(|archive| manifest::package(&manifest, archive, plan.platform))
        .transpose()
}

fn newest_wheel(plan: &Plan, context: &Context) -> Option<Package> {
    let own = plan.packages.iter().find(|own| component_id(own) == ID)?;
    let release = later_release(wheels::versions(wheels::TOOLKIT), plan)?;
    let mut all = wheels::of_release(wheels::TOOLKIT, &release, plan.platform)?.into_iter();
    let wheel = all.find(|wheel| own.recipe == Recipe::Wheel(wheel.project.clone()))?;
    // If a private index lacks it, the plan is made again with nothing assumed.
    if !context.documents.may_assume() {
        return None;
    }
    let pin = wheel.pin?;
    let download = Download {
        version: wheel.version,
        sha256: Some(pin.sha256),
        size: Some(pin.size),
        verified_by: VerifiedBy::Catalog,
        ..Download::default()
    };
    Some(Package::new(
        &Product::Cuda,
        plan.platform,
        own.recipe.clone(),
        download,
    ))
}

/// Nobody asked for it, so a mirror or an offline store that lacks it must not fail the install.
fn can_be_had(newest: &Package, plan: &Plan, context: &Context) -> bool {
    let is_stored = |package: &Package| context.store.has(&key_of(package));
    let may_be_offline = !plan.packages.is_empty() && plan.packages.iter().all(is_stored);
    if is_stored(newest) {
        return true;
    }
    if newest.is_wheel() {
        return !may_be_offline;
    }
    if !may_be_offline && context.settings.mirror.is_none() {
        return true;
    }
    let fetcher = &context.with_fallback(true).fetcher;
    newest.downloads.iter().all(|download| {
        let size = fetcher.size_of(download);
        size.inspect_err(|error| debug!("{error}")).is_ok()
    })
}
