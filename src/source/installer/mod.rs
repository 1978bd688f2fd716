//! NVIDIA's native installers. What one installs becomes a single store entry.

mod destination;
mod failure;
mod leftovers;
mod md5_list;
mod run;
mod runfile;
mod windows;

use tracing::debug;

pub use self::md5_list::with_digests;
pub use self::run::run;
use super::Resolved;
use crate::base::error::{Error, Result};
use crate::catalog::downloads::{self, INSTALLERS, InstallerKind, KnownFile};
use crate::catalog::{components, sources};
use crate::index::releases;
use crate::model::{Package, Plan, Platform, Product, Recipe, Source, Version};
use crate::request::{Context, Request};
use crate::select::{Available, Chosen, published};

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Resolved> {
    let platform = request.platform;
    let kind = kind_of(source);
    if kind == InstallerKind::Network && !platform.is_windows() {
        let error = Error::unavailable("NVIDIA has network installers only for Windows");
        return Err(error.hint("on Linux, use `source: packages` or `source: installer`"));
    }
    let release = find_release(request, context)?;
    let available = Available {
        ids: published::in_installer(&release, platform),
        title: format!("the installer of CUDA {release} for {platform}"),
    };
    let chosen = available.choose(request)?;

    for wanted in &request.selection.wanted {
        if components().get(&wanted.id).not_in_installers {
            let id = &wanted.id;
            let first = &sources().first_redist;
            context.reporter.warn(&format!(
                "{id} is not installed. It needs `source: redist`, with CUDA {first} or later."
            ));
        }
    }

    let name = source.to_string();
    let installer = match rows(&release, platform, kind).next() {
        Some(row) => row.download(&name),
        None => md5_list::discover(&name, &release, platform, kind, context)?,
    };
    let recipe = recipe_for(&chosen, &release, request)?;
    let mut package = Package::new(&Product::Cuda, platform, recipe, installer);
    for (index, patch) in rows(&release, platform, InstallerKind::Patch).enumerate() {
        let name = format!("patch-{}", index + 1);
        package.downloads.push(patch.download(&name));
    }
    Ok(Resolved {
        plan: Plan::new(release, platform, source, vec![package]),
        chosen,
        available,
    })
}

fn kind_of(source: Source) -> InstallerKind {
    match source {
        Source::NetworkInstaller => InstallerKind::Network,
        _ => InstallerKind::Local,
    }
}

/// The releases that the catalog has such an installer for.
pub fn releases(source: Source, platform: Option<Platform>) -> Vec<Version> {
    let mut releases = Vec::new();
    for row in INSTALLERS.iter() {
        if row.kind == Some(kind_of(source)) && platform.is_none_or(|only| only == row.platform) {
            releases.push(row.version.clone());
        }
    }
    releases
}

fn find_release(request: &Request, context: &Context) -> Result<Version> {
    let known = downloads::installer_releases(Some(request.platform));
    let matching = releases::matching(request, &known, context)?;
    let Some(newest) = matching.first() else {
        return Err(releases::no_such_release(&request.spec(), &[]));
    };
    debug!("chose CUDA {newest}, the newest match");
    Ok(newest.clone())
}

/// The catalog's files of one kind.
fn rows(
    release: &Version,
    platform: Platform,
    kind: InstallerKind,
) -> impl Iterator<Item = &'static KnownFile> {
    INSTALLERS.iter().filter(move |row| {
        row.version == *release && row.platform == platform && row.kind == Some(kind)
    })
}

fn recipe_for(chosen: &Chosen, release: &Version, request: &Request) -> Result<Recipe> {
    if !request.platform.is_windows() {
        return Ok(Recipe::Runfile);
    }
    let subpackages = windows::subpackages(&chosen.components, &request.selection, release);
    if subpackages.is_empty() {
        let error = Error::unavailable("no component is left for the installer");
        return Err(error.hint("remove `-compiler`, or add a component"));
    }
    Ok(Recipe::WindowsInstaller(subpackages))
}
