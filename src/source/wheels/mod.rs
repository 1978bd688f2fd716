//! NVIDIA's own wheels, for machines that reach a Python index but not NVIDIA.

pub mod metadata;
mod pip;

use std::path::{Path, PathBuf};

use self::metadata::Wheel;
use super::{Resolved, for_target};
use crate::base::error::{Error, IoResult, Result};
use crate::base::text;
use crate::catalog::{self, components};
use crate::fetch::VerifyingReader;
use crate::model::Product;
use crate::model::{
    Download, Observed, Package, Plan, Platform, Recipe, Source, VerifiedBy, Version,
};
use crate::request::{Context, Request};
use crate::select::{Available, LibraryRequest};
use crate::store::Reuse;

const TOOLKIT: &str = "cuda-toolkit";

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let version = find(request, context)?;
    let release = version.truncated(3);
    let metadata = context.documents.answer(
        &format!("pip metadata {TOOLKIT} {version}"),
        Reuse::Always,
        || {
            let dir = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
            metadata::read(&pip::download(
                &format!("{TOOLKIT}=={version}"),
                request.platform,
                dir.path(),
                context,
            )?)
        },
    )?;
    let wheels = metadata::wheels(&metadata, request.platform);
    let title = format!("NVIDIA's wheels of CUDA {release} for {}", request.platform);
    let available = Available {
        ids: wheels.keys().cloned().collect(),
        title,
    };
    let chosen = available.choose(request)?;

    let selection = &request.selection;
    let wants_nvcc = !selection.leaves_out("compiler")
        || selection.wanted.iter().any(|wanted| wanted.id == "nvcc");
    if wants_nvcc
        && !selection.leaves_out("nvcc")
        && (release.major() < 13 || !wheels.contains_key("nvcc"))
    {
        return Err(Error::unavailable(format!(
            "{} have no nvcc; wheels have it from CUDA 13 on",
            available.title
        ))
        .hint("use `source: redist`, or add `-compiler` to `components` for the libraries alone"));
    }
    context
        .reporter
        .info("NVIDIA's wheels hold no driver stubs (for `-lcuda`) and no static math libraries.");
    let mut packages: Vec<_> = chosen
        .components
        .iter()
        .filter_map(|id| Some(component(id, wheels.get(id)?, request.platform)))
        .collect();
    if let Some(target) = request.target {
        let wheels = metadata::wheels(&metadata, target);
        packages.extend(
            for_target(&chosen).filter_map(|id| Some(component(id, wheels.get(id)?, target))),
        );
    }
    let plan = Plan {
        target: request.target,
        ..Plan::new(release, request.platform, Source::Wheels, packages)
    };
    Ok(Resolved {
        plan,
        chosen,
        available,
    })
}

fn find(request: &Request, context: &Context) -> Result<Version> {
    let spec = request.spec();
    let list = |reuse| pip::versions(TOOLKIT, request.platform, reuse, context);
    let is_settled = spec.precision() > 2 || spec.precision() == 2 && !request.check_latest;
    let mut versions = list(if is_settled {
        Reuse::Always
    } else {
        Reuse::Never
    })?;
    if spec.newest(&versions).is_none() {
        versions = list(Reuse::Never)?;
    }
    spec.newest(&versions).cloned().ok_or_else(|| {
        let mut releases: Vec<_> = versions
            .iter()
            .map(|version| version.truncated(3))
            .collect();
        releases.sort();
        Error::unavailable(format!("pip's index has no wheels of CUDA {spec}"))
            .detail(format!(
                "nearest releases: {}",
                text::list(spec.neighbours(&releases))
            ))
            .hint("choose one of those, or use `source: redist`")
    })
}

fn component(id: &str, wheel: &Wheel, platform: Platform) -> Package {
    let name = Some(components().get(id).manifest.as_str()).filter(|name| !name.is_empty());
    package(&Product::Cuda, name.unwrap_or(id), wheel, platform)
}

fn package(product: &Product, name: &str, wheel: &Wheel, platform: Platform) -> Package {
    let download = Download {
        name: name.into(),
        version: wheel.version.clone(),
        verified_by: VerifiedBy::Pip,
        ..Download::default()
    };
    Package::new(
        product,
        platform,
        Recipe::Wheel(wheel.project.clone()),
        download,
    )
}

pub fn library(
    library: &LibraryRequest,
    plan: &Plan,
    request: &Request,
    context: &Context,
) -> Result<Vec<Package>> {
    let Some(stem) = &catalog::library(&library.product).wheel else {
        let error = Error::unavailable(format!(
            "the `wheels` source does not offer {}",
            library.title()
        ));
        return Err(error.status(404).hint("use `source: redist`"));
    };
    let project = format!("{stem}-cu{}", plan.release.major());
    let reuse = if request.check_latest {
        Reuse::Never
    } else {
        Reuse::ForADay
    };
    let versions = pip::versions(&project, plan.built_for(), reuse, context)?;
    let newest = versions
        .iter()
        .filter(|version| library.accepts(version))
        .max();
    match newest
        .or(versions.iter().max().filter(|_| library.is_default))
        .map(Version::to_string)
    {
        Some(version) => Ok(vec![package(
            &library.product,
            library.product.name(),
            &Wheel { project, version },
            plan.built_for(),
        )]),
        None => Err(library.impossible(plan, versions)),
    }
}

/// Has pip save the package's wheel below `scratch`, and checks it against a lockfile's digest.
pub fn download(
    package: &Package,
    project: &str,
    scratch: &Path,
    context: &Context,
) -> Result<(PathBuf, Observed)> {
    let dir = scratch.join("wheel");
    crate::base::files::create_dir(&dir)?;
    let wheel = pip::download(
        &format!("{project}=={}", package.version),
        package.platform,
        &dir,
        context,
    )?;
    let observed = VerifyingReader::check_file(
        &wheel,
        &package.downloads.first().cloned().unwrap_or_default(),
    )?;
    Ok((wheel, observed))
}
