//! A toolkit that is already on the machine. It is only ever read.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use lazy_regex::regex;
use tracing::debug;

use super::Resolved;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::catalog::{components, pinned};
use crate::machine::{header_version, standard_folders};
use crate::model::{External, ExternalLibrary, Plan, Platform, Product, Source, Version};
use crate::request::{Context, Request};
use crate::select::{self, Available, LibraryRequest};
use crate::store::{Journal, Place, Receipt};

/// The components whose libraries have their exact version in their file names.
const VERSIONED_BY_FILE_NAME: [&str; 2] = ["cudart", "cublas"];

pub fn resolve(request: &Request, vars: &Vars) -> Result<Resolved> {
    let mut error = Error::unavailable(format!(
        "this machine has no CUDA toolkit that matches `{}` and holds what was asked for",
        request.spec()
    ))
    .hint("write `source: system, auto` to install one in that case");
    for dir in candidates(request.platform, &request.settings.sysroot, vars) {
        match resolve_in(&dir, request, vars) {
            Ok(resolved) => return Ok(resolved),
            Err(why) if why.kind == ErrorKind::Request => return Err(why),
            Err(why) => {
                debug!("passing over {}: {}", dir.display(), why.message);
                error = error.detail(format!("{}: {}", dir.display(), why.message));
            }
        }
    }
    Err(error)
}

/// The release of each toolkit on this machine.
pub fn releases(platform: Platform, sysroot: &Path, vars: &Vars) -> Vec<Version> {
    let dirs = candidates(platform, sysroot, vars);
    let releases = dirs
        .iter()
        .filter_map(|dir| possible_releases(dir, platform, vars).pop());
    releases.collect()
}

fn resolve_in(dir: &Path, request: &Request, vars: &Vars) -> Result<Resolved> {
    require_whole(dir, request, vars)?;
    let releases = possible_releases(dir, request.platform, vars);
    let Some(release) = request.spec().newest(&releases).or(releases.last()) else {
        return Err(Error::unavailable("it is CUDA of no known version"));
    };
    let mut plan = Plan::new(
        release.clone(),
        request.platform,
        Source::System,
        Vec::new(),
    );
    plan.external = Some(External {
        dir: dir.to_owned(),
        libraries: Vec::new(),
        order: None,
    });

    let available = Available {
        ids: select::components_of(&plan),
        title: "it".to_owned(),
    };
    let chosen = available.choose(request);
    let is_bad_request = chosen
        .as_ref()
        .is_err_and(|error| error.kind == ErrorKind::Request);
    if !is_bad_request && let Err(mismatch) = select::toolkit_satisfies(&plan, request) {
        if mismatch.input == "cuda-version" {
            return Err(Error::unavailable(format!("it is CUDA {release}")));
        }
        return Err(Error::unavailable(format!("it lacks {}", mismatch.asked)));
    }
    Ok(Resolved {
        plan,
        chosen: chosen?,
        available,
    })
}

/// A toolkit of ours may lack what its headers promise.
fn require_whole(dir: &Path, request: &Request, vars: &Vars) -> Result<()> {
    if Place::of(dir).is_another_jobs(vars) {
        return Err(Error::unavailable("it is another job's"));
    }
    if Journal::exists_in(dir) {
        return Err(Error::unavailable("an install into it did not finish"));
    }
    let Ok(Some(Receipt { plan, .. })) = Receipt::read(dir) else {
        return Ok(());
    };
    if plan.has_link_only() {
        return Err(Error::unavailable("its libraries are link-only stubs"));
    }
    let lacks_static = plan.packages.iter().any(|package| package.without_static);
    if lacks_static && request.static_libraries == Some(true) {
        return Err(Error::unavailable("it lacks the static libraries"));
    }
    Ok(())
}

/// The folders that hold an nvcc, in the order in which build tools would find them.
fn candidates(platform: Platform, sysroot: &Path, vars: &Vars) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for name in ["CUDA_PATH", "CUDAToolkit_ROOT", "CUDA_HOME"] {
        dirs.extend(vars.path(name));
    }
    if let Some(nvcc) = vars.which("nvcc")
        && let Ok(nvcc) = dunce::canonicalize(nvcc)
    {
        dirs.extend(nvcc.parent().and_then(Path::parent).map(Path::to_owned));
    }
    dirs.extend(in_standard_places(platform, sysroot, vars));

    let mut found = Vec::new();
    for dir in dirs {
        if let Ok(dir) = dunce::canonicalize(dir)
            && nvcc_in(&dir, platform).is_file()
            && !found.contains(&dir)
        {
            found.push(dir);
        }
    }
    found
}

/// The newest first, by the version in the folder's name.
fn in_standard_places(platform: Platform, sysroot: &Path, vars: &Vars) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    if platform.is_windows() {
        dirs = files::children(&standard_folders(vars));
    } else {
        for parent in ["usr/local", "opt"] {
            dirs.extend(files::children(&sysroot.join(parent)));
        }
        dirs.retain(|dir| files::name_of(dir).starts_with("cuda"));
    }
    dirs.sort_by_key(|dir| {
        let name = files::name_of(dir);
        Reverse(Version::leading(
            name.trim_start_matches(|c: char| !c.is_ascii_digit()),
        ))
    });
    dirs
}

fn nvcc_in(dir: &Path, platform: Platform) -> PathBuf {
    dir.join("bin").join(platform.executable("nvcc"))
}

/// The releases that the toolkit in `dir` can be, oldest first.
fn possible_releases(dir: &Path, platform: Platform, vars: &Vars) -> Vec<Version> {
    if let Some(release) = release_in_version_json(dir) {
        return vec![release];
    }
    // A container's toolkit has no version.json.
    let banner = process::output_of(nvcc_in(dir, platform), &["--version"], vars);
    let Some(nvcc) = text::find::<Version>(regex!(r", V([\d.]+)"), &banner.unwrap_or_default())
    else {
        return Vec::new();
    };
    let mut releases = pinned::releases();
    releases.retain(|release| {
        release.major_minor() == nvcc.major_minor() && has_files_of(release, dir, &nvcc)
    });

    // NVIDIA's images set this variable.
    if let Some(stated) = vars.get("CUDA_VERSION").and_then(Version::leading)
        && stated.major_minor() == nvcc.major_minor()
        && (releases.is_empty() || releases.contains(&stated))
    {
        return vec![stated];
    }
    if !releases.is_empty() {
        return releases;
    }
    // Before CUDA 11, a release has the version of its nvcc.
    if nvcc.major() < 11 {
        vec![nvcc]
    } else {
        vec![nvcc.major_minor()]
    }
}

fn release_in_version_json(dir: &Path) -> Option<Version> {
    let bytes = std::fs::read(dir.join("version.json")).ok()?;
    let json: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
    let release: Version = json["cuda"]["version"].as_str()?.parse().ok()?;
    // Some state a date in place of the patch.
    let patch = *release.numbers().get(2)?;
    (patch < 1000).then_some(release)
}

/// Whether nvcc and the libraries in `dir` have the versions that the release's manifest gives.
fn has_files_of(release: &Version, dir: &Path, nvcc: &Version) -> bool {
    let Some(manifest) = pinned::manifest(&Product::Cuda, &release.to_string()) else {
        return false;
    };
    for archive in &manifest.archives {
        let id = components().id_of(&archive.name);
        if id == "nvcc" && archive.version != nvcc.to_string() {
            return false;
        }
        if VERSIONED_BY_FILE_NAME.contains(&id.as_str()) {
            let found = library_versions(dir, &id);
            if !found.is_empty() && !found.contains(&archive.version) {
                return false;
            }
        }
    }
    true
}

/// `12.6.77` for `libcudart.so.12.6.77`, but nothing for the link `libcudart.so.12`.
fn library_versions(dir: &Path, id: &str) -> Vec<String> {
    let stem = format!("lib{id}.so.");
    let mut versions = Vec::new();
    for file in files::children(&dir.join("lib64")) {
        if let Some(version) = files::name_of(&file).strip_prefix(&stem)
            && version.matches('.').count() > 1
        {
            versions.push(version.to_owned());
        }
    }
    versions
}

/// Adds the machine's copy of the library to the plan, if it has one that fits.
pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> bool {
    let Some(external) = &mut plan.external else {
        return false;
    };
    for prefix in [external.dir.clone(), context.settings.sysroot.join("usr")] {
        if let Some(version) = header_version(&prefix, &library.product)
            && (library.is_default || library.accepts(&version))
        {
            let product = library.product.clone();
            external.libraries.push(ExternalLibrary {
                product,
                version,
                prefix,
            });
            return true;
        }
    }
    false
}
