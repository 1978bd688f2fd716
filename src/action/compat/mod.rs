//! Translates the inputs of Jimver/cuda-toolkit and mjun0812/setup-cuda into ours, and adds their
//! outputs and variables. docs/migrating.md lists the differences.

mod packages;

use serde::Deserialize;
use serde_json::{Map, Value};

use self::packages::Translation;
use super::log::Log;
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::{files, text};
use crate::catalog;
use crate::model::Platform;
use crate::request::{Inputs, boolean, non_empty};
use crate::toolkit::Toolkit;
use crate::toolkit::environment::Environment;

/// The inputs that still matter. The others are accepted and never read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct TheirInputs {
    cuda: Option<String>,
    version: Option<String>,
    sub_packages: Option<String>,
    non_cuda_sub_packages: Option<String>,
    method: Option<String>,
    linux_local_args: Option<String>,
    use_github_cache: Option<String>,
    cache_toolkit: Option<String>,
    cudnn: Option<String>,
    platform: Option<String>,
    dry_run: Option<String>,
}

/// Returns our inputs, and shows in the log how to write them for the main action.
pub fn translate(theirs: &TheirInputs) -> Result<Inputs> {
    let version = cuda_version(theirs)?;
    let platform = match non_empty(&theirs.platform) {
        Some(typed) => Platform::parse(typed)?,
        None => Platform::host()?,
    };
    let runfile_flags = runfile_flags(theirs, platform);
    let packages = translate_packages(theirs, platform, &runfile_flags);
    if !packages.left_out.is_empty() {
        Log.warn(&format!(
            "Not installed, since a build does not need it: {}. See docs/migrating.md.",
            text::list(&packages.left_out)
        ));
    }
    let inputs = Inputs {
        cuda_version: Some(version),
        components: vec![packages.components.join(" ")],
        cudnn: theirs.cudnn.clone(),
        cache: cache_mode(theirs)?,
        platform: Vec::from_iter(theirs.platform.clone()),
        install_dir: install_dir(&runfile_flags),
        link_standard_path: Some("true".into()),
        dry_run: theirs.dry_run.clone(),
        ..Inputs::default()
    };
    Log.group("The same with the main action", || show_as_step(&inputs));
    Ok(inputs)
}

/// Jimver's input is `cuda`, and mjun0812's is `version`.
fn cuda_version(theirs: &TheirInputs) -> Result<String> {
    let cuda = non_empty(&theirs.cuda);
    let version = non_empty(&theirs.version);
    if let Some(cuda) = cuda
        && let Some(version) = version
        && cuda != version
    {
        let error = Error::request(format!("`cuda` is {cuda}, but `version` is {version}"));
        return Err(error.hint("set only one of them"));
    }
    let facts = catalog::compat();
    let typed = cuda.or(version).unwrap_or(&facts.default_version);
    match facts.versions.get(typed) {
        Some(ours) => Ok(ours.clone()),
        None => Ok(typed.to_owned()),
    }
}

/// `linux-local-args`, if the other action would have passed them to the runfile.
fn runfile_flags(theirs: &TheirInputs, platform: Platform) -> Vec<String> {
    let method = non_empty(&theirs.method).unwrap_or("local");
    if platform.is_windows() || !method.eq_ignore_ascii_case("local") {
        return Vec::new();
    }
    let typed = theirs.linux_local_args.as_deref().unwrap_or_default();
    // Only a JSON array can hold a flag with a space in it.
    match serde_json::from_str(typed) {
        Ok(flags) => flags,
        Err(_) => text::words(typed).map(str::to_owned).collect(),
    }
}

fn translate_packages(
    theirs: &TheirInputs,
    platform: Platform,
    runfile_flags: &[String],
) -> Translation {
    let mut translation = Translation::default();
    let sub_packages = names_in(&theirs.sub_packages);
    if sub_packages.is_empty() {
        // Jimver ignores `non-cuda-sub-packages` here, so it may hold anything.
        translation.add("toolkit");
    } else {
        for name in sub_packages {
            translation.add(name);
        }
        for name in names_in(&theirs.non_cuda_sub_packages) {
            if platform.is_windows() {
                // Jimver ignores it on Windows too, so no name in it may fail the job.
                translation.add_if_available(name);
            } else {
                translation.add(name);
            }
        }
    }
    for flag in runfile_flags {
        if let Some(name @ ("driver" | "samples")) = flag.strip_prefix("--") {
            translation.add(name);
        }
    }
    translation
}

fn names_in(input: &Option<String>) -> Vec<&str> {
    text::words(input.as_deref().unwrap_or_default()).collect()
}

/// Our `cache` input. `None` leaves it at its default.
fn cache_mode(theirs: &TheirInputs) -> Result<Option<String>> {
    let is_allowed = boolean("use-github-cache", &theirs.use_github_cache, true)?;
    let is_required = boolean("cache-toolkit", &theirs.cache_toolkit, false)?;
    if !is_allowed {
        return Ok(Some("false".into()));
    }
    if is_required {
        return Ok(Some("true".into()));
    }
    Ok(None)
}

fn install_dir(runfile_flags: &[String]) -> Option<String> {
    for flag in runfile_flags {
        if let Some(("--installpath" | "--toolkitpath", dir)) = flag.split_once('=') {
            return Some(dir.to_owned());
        }
    }
    None
}

fn show_as_step(inputs: &Inputs) {
    Log.info("- uses: org/setup-cuda@v1");
    Log.info("  with:");
    for (name, value) in [
        ("cuda-version", inputs.cuda_version.as_ref()),
        ("components", inputs.components.first()),
        ("cudnn", inputs.cudnn.as_ref()),
        ("cache", inputs.cache.as_ref()),
        ("platform", inputs.platform.first()),
        ("install-dir", inputs.install_dir.as_ref()),
        ("link-standard-path", inputs.link_standard_path.as_ref()),
    ] {
        if let Some(value) = value
            && !value.is_empty()
        {
            // A JSON string is also a quoted YAML string.
            Log.info(&format!("    {name}: {}", Value::from(value.trim())));
        }
    }
}

pub fn add_outputs(outputs: &mut Map<String, Value>) {
    for (theirs, ours) in [
        ("cuda", "cuda-version"),
        ("version", "cuda-version"),
        ("CUDA_PATH", "cuda-path"),
    ] {
        let value = outputs.get(ours).cloned().unwrap_or_default();
        outputs.insert(theirs.to_owned(), value);
    }
}

pub fn add_variables(environment: &mut Environment, toolkit: &Toolkit) {
    let release = &toolkit.plan.release;
    // `CUDA_PATH_VX_Y` is the literal name. Its value is the name of the versioned variable.
    let versioned = format!("CUDA_PATH_V{}_{}", release.major(), release.minor());
    environment
        .variables
        .insert("CUDA_PATH_VX_Y".into(), versioned);
    if toolkit.plan.platform.is_windows() {
        let libraries = files::join(toolkit.dir(), &toolkit.library_folder());
        environment.path.push(libraries.display().to_string());
    }
}
