//! A toolkit that is already on the machine. It is only ever read.

use std::path::{Path, PathBuf};

use super::Resolved;
use crate::base::error::{Error, Result};
use crate::base::{files, process, text};
use crate::catalog::{components, pinned};
use crate::machine::{header_version, standard_folder};
use crate::model::Product;
use crate::model::{Archive, External, ExternalLibrary, Plan, Platform, Source, Version};
use crate::request::{Context, Request};
use crate::select::{Available, LibraryRequest};

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let spec = request.spec();
    let mut error = Error::unavailable(format!(
        "this machine has no CUDA toolkit that matches `{spec}` and holds what was asked for"
    ))
    .hint("write `source: system, auto` to install one in that case");
    for dir in candidates(request.platform, context) {
        let releases = releases_of(&dir, request.platform, context);
        // A toolkit that tells only its line cannot be the patch that was asked for.
        let sure: Vec<_> = releases
            .iter()
            .filter(|release| release.numbers().len() >= spec.precision())
            .cloned()
            .collect();
        let found = match spec.newest(&sure) {
            Some(release) => holding(&dir, release.clone(), request),
            None => Err(Error::unavailable(format!(
                "it is CUDA {}",
                releases
                    .last()
                    .map_or("of no known version".into(), Version::to_string)
            ))),
        };
        match found {
            Ok(resolved) => return Ok(resolved),
            Err(why) if why.kind == crate::base::error::ErrorKind::Request => return Err(why),
            Err(why) => error = error.detail(format!("{}: {}", dir.display(), why.message)),
        }
    }
    Err(error)
}

/// The folders that hold an nvcc, in the order in which build tools would find them.
fn candidates(platform: Platform, context: &Context) -> Vec<PathBuf> {
    let (vars, sysroot) = (context.vars, &context.settings.sysroot);
    let named = ["CUDA_PATH", "CUDAToolkit_ROOT", "CUDA_HOME"]
        .into_iter()
        .filter_map(|name| vars.path(name));
    let on_path = vars.which("nvcc").and_then(|nvcc| {
        Some(
            dunce::canonicalize(nvcc)
                .ok()?
                .parent()?
                .parent()?
                .to_owned(),
        )
    });
    let mut standard = match platform.is_windows() {
        true => files::children(&standard_folder(&Version::new(&[]), vars).with_file_name("")),
        false => [
            files::children(&sysroot.join("usr/local")),
            files::children(&sysroot.join("opt")),
        ]
        .concat(),
    };
    standard.retain(|dir| platform.is_windows() || files::name_of(dir).starts_with("cuda"));
    standard.sort_by_key(|dir| {
        std::cmp::Reverse(Version::leading(
            files::name_of(dir).trim_start_matches(|c: char| !c.is_ascii_digit()),
        ))
    });
    let mut found = Vec::new();
    for dir in named
        .chain(on_path)
        .chain(standard)
        .filter_map(|dir| dunce::canonicalize(dir).ok())
    {
        if dir.join("bin").join(platform.executable("nvcc")).is_file() && !found.contains(&dir) {
            found.push(dir);
        }
    }
    found
}

/// The releases that the toolkit in `dir` can be. A container's has no version.json.
pub fn releases_of(dir: &Path, platform: Platform, context: &Context) -> Vec<Version> {
    let stated = std::fs::read(dir.join("version.json"))
        .ok()
        .and_then(|json| {
            let json: serde_json::Value = serde_json::from_slice(&json).ok()?;
            json["cuda"]["version"].as_str()?.parse::<Version>().ok()
        });
    // Some state a date in place of the patch.
    if let Some(release) =
        stated.filter(|release| release.numbers().get(2).is_some_and(|patch| *patch < 1000))
    {
        return vec![release];
    }
    let banner = process::output_of(
        dir.join("bin").join(platform.executable("nvcc")),
        &["--version"],
        context.vars,
    );
    let Some(nvcc) = banner.and_then(|banner| text::find::<Version>(r", V([\d.]+)", &banner))
    else {
        return Vec::new();
    };
    let libraries: Vec<_> = files::children(&dir.join("lib64"))
        .iter()
        .map(|file| files::name_of(file))
        .collect();
    let fits = |archive: &Archive| {
        let stem = format!("lib{}.so.", components().id_of(&archive.name));
        let mut versions = libraries
            .iter()
            .filter_map(|name| name.strip_prefix(&stem))
            .filter(|v| v.matches('.').count() > 1)
            .peekable();
        match archive.name.as_str() {
            "cuda_nvcc" => archive.version == nvcc.to_string(),
            "cuda_cudart" | "libcublas" => {
                versions.peek().is_none() || versions.any(|version| version == archive.version)
            }
            _ => true,
        }
    };
    let mut releases = pinned::releases();
    releases.retain(|release| {
        release.major_minor() == nvcc.major_minor()
            && pinned::manifest(&Product::Cuda, &release.to_string())
                .is_some_and(|m| m.archives.iter().all(fits))
    });
    let in_container = context.vars.get("CUDA_VERSION").and_then(Version::leading);
    match in_container.filter(|stated| {
        stated.major_minor() == nvcc.major_minor()
            && (releases.is_empty() || releases.contains(stated))
    }) {
        Some(stated) => vec![stated],
        None if !releases.is_empty() => releases,
        None => vec![if nvcc.major() < 11 {
            nvcc
        } else {
            nvcc.major_minor()
        }],
    }
}

fn holding(dir: &Path, release: Version, request: &Request) -> Result<Resolved> {
    let platform = request.platform;
    let is_there = |id: &String| {
        let exists = |sign: &String| {
            [sign.clone(), platform.executable(sign)]
                .iter()
                .any(|sign| files::join(dir, sign).exists())
        };
        components().get(id).shows.iter().any(exists)
    };
    // A group means what the release has, not just what this toolkit happens to hold.
    let manifest = pinned::releases()
        .into_iter()
        .rfind(|known| known.major_minor() <= release.major_minor());
    let archives = manifest
        .and_then(|label| pinned::manifest(&Product::Cuda, &label.to_string()))
        .into_iter()
        .flat_map(|m| m.archives);
    let published = archives
        .filter(|archive| archive.platform == platform.name())
        .map(|archive| components().id_of(&archive.name));
    let small = components().members("compiler").unwrap_or_default();
    let is_small = |id: &String| {
        small
            .iter()
            .any(|member| member == id || components().get(member).held_by.as_ref() == Some(id))
    };
    let expected = published.filter(|id| !components().get(id).shows.is_empty() && !is_small(id));
    let present = components()
        .components
        .keys()
        .filter(|id| is_there(id))
        .cloned();
    let available = Available {
        ids: expected
            .chain(present)
            .chain(["cudart".to_owned()])
            .collect(),
        title: "it".into(),
    };
    let mut firm = request.clone();
    firm.selection.wanted.retain(|wanted| !wanted.optional);
    firm.runtime_stubs = false;
    let missing: Vec<_> = available
        .choose(&firm)?
        .components
        .into_iter()
        .filter(|id| !is_there(id))
        .collect();
    if !missing.is_empty() {
        return Err(Error::unavailable(format!(
            "it lacks {}",
            text::list(missing)
        )));
    }
    let external = Some(External {
        dir: dir.to_owned(),
        libraries: Vec::new(),
        order: None,
    });
    let plan = Plan {
        external,
        ..Plan::new(release, platform, Source::System, Vec::new())
    };
    Ok(Resolved {
        plan,
        chosen: available.choose(request)?,
        available,
    })
}

pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> bool {
    let Some(external) = &mut plan.external else {
        return false;
    };
    let prefixes = [external.dir.clone(), context.settings.sysroot.join("usr")];
    let mut found = prefixes
        .into_iter()
        .filter_map(|prefix| Some((header_version(&prefix, &library.product)?, prefix)));
    let found = found.find(|(version, _)| library.is_default || library.accepts(version));
    found
        .map(|(version, prefix)| {
            external.libraries.push(ExternalLibrary {
                product: library.product.clone(),
                version,
                prefix,
            })
        })
        .is_some()
}
