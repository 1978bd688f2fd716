//! Finds the installed toolkit that `env`, `exec` and `doctor` mean.

use std::path::PathBuf;

use super::install::{self, Outcome};
use crate::base::error::{Error, Result};
use crate::catalog::component_id;
use crate::catalog::components;
use crate::model::Product;
use crate::model::{Plan, Recipe, Source, Spec};
use crate::request::{CacheMode, Context, Request};
use crate::toolkit::Receipt;

/// The most recently used one that fits the request.
pub fn find(request: &Request, context: &Context) -> Result<Option<(PathBuf, Receipt)>> {
    let locked = request
        .lockfile
        .as_ref()
        .map(|file| crate::select::lockfile::plan_for(file, request))
        .transpose()?;
    let digests = |plan: &Plan| {
        plan.downloads()
            .map(|download| download.sha256)
            .collect::<Vec<_>>()
    };
    let is_it = |(_, receipt): &(PathBuf, Receipt)| match &locked {
        Some(locked) => digests(locked) == digests(&receipt.plan),
        None => fits(&receipt.plan, request),
    };
    if let Some(dir) = &request.install_dir {
        return Ok(Receipt::read(dir)?
            .map(|receipt| (dir.clone(), receipt))
            .filter(is_it));
    }
    // An earlier step may have used another root.
    Ok(Receipt::all(&context.store)
        .into_iter()
        .find(is_it)
        .or_else(|| active(context).filter(is_it)))
}

/// The toolkit in `CUDA_PATH`, if we made it.
pub fn active(context: &Context) -> Option<(PathBuf, Receipt)> {
    let dir = context.vars.path("CUDA_PATH")?;
    Receipt::read(&dir).ok()?.map(|receipt| (dir, receipt))
}

/// Checks the toolkit, repairs it if need be, and leases it.
pub fn open(
    (dir, receipt): (PathBuf, Receipt),
    request: &Request,
    context: &Context,
) -> Result<Outcome> {
    let mut settings = request.settings.clone();
    // Unless it is said again, whether to trust the cache was decided at the install.
    if receipt.from_cache && settings.cache_is_auto {
        settings.cache = CacheMode::RestoreOnly;
    }
    let root = dir
        .parent()
        .filter(|parent| parent.ends_with("toolkits") && dir.ends_with(&receipt.name))
        .and_then(|parent| parent.parent());
    let install_dir = root.is_none().then(|| dir.clone());
    settings.root = root.map_or(settings.root, PathBuf::from);
    let request = Request {
        install_dir,
        settings,
        dry_run: false,
        ..request.clone()
    };
    install::install_plan(
        receipt.plan,
        &request,
        &Context::new(&request.settings, context.vars, context.reporter),
    )
}

pub fn none_found(request: &Request) -> Error {
    let version = request
        .version
        .as_ref()
        .map_or(String::new(), |spec| format!(" of CUDA {spec}"));
    let place = request
        .install_dir
        .as_ref()
        .unwrap_or(&request.settings.root);
    Error::request(format!(
        "{} holds no matching toolkit{version}",
        place.display()
    ))
    .hint("run `setup-cuda install` first; `setup-cuda list --installed` shows what there is")
}

fn fits(plan: &Plan, request: &Request) -> bool {
    let is_whole = plan.external.is_some()
        || plan
            .packages
            .iter()
            .any(|package| package.recipe == Recipe::Runfile);
    let has = |id: &str| {
        plan.packages.iter().any(|package| match &package.recipe {
            Recipe::WindowsInstaller(subpackages) => subpackages
                .iter()
                .any(|name| components().id_of(name) == id),
            _ => component_id(package) == id || package.product.name() == id,
        })
    };
    let holds = |id: &str, spec: Option<&Spec>| match plan.version_of(&Product::named(id)) {
        Some(_) => spec.is_none_or(|spec| plan.has_version_of(&Product::named(id), spec)),
        None if components().components.contains_key(id) => {
            is_whole || has(id) || components().get(id).held_by.as_deref().is_some_and(has)
        }
        // A release may lack some of a group, but none lacks its large members.
        None => components().members(id).map_or(has(id), |all| {
            is_whole
                || all
                    .iter()
                    .filter(|id| components().get(id).math || **id == "cuobjdump")
                    .all(|id| has(id))
        }),
    };
    (plan.platform, plan.target) == (request.platform, request.target)
        && request.spec().matches(&plan.release)
        && (holds("nvcc", None)
            || ["compiler", "nvcc"]
                .iter()
                .any(|id| request.selection.leaves_out(id)))
        && request
            .sources
            .iter()
            .any(|source| [Source::Auto, plan.source].contains(source))
        && request
            .selection
            .wanted
            .iter()
            .all(|wanted| wanted.optional || holds(&wanted.id, wanted.version.as_ref()))
        && !request.selection.left_out.iter().any(|id| has(id))
        && request
            .cudnn
            .as_ref()
            .is_none_or(|cudnn| holds("cudnn", cudnn.version.spec()))
        && request
            .hip
            .as_ref()
            .is_none_or(|hip| holds("hip", hip.spec()))
        && (request.static_libraries != Some(true)
            || plan.packages.iter().all(|package| !package.without_static))
}
