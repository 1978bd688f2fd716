//! Translates the inputs of Jimver/cuda-toolkit and mjun0812/setup-cuda into ours, and adds their
//! outputs and variables. docs/migrating.md lists the differences.

mod packages;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use self::packages::Translation;
use super::log::Log;
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::{files, text};
use crate::catalog;
use crate::model::Platform;
use crate::request::{Exports, Inputs, boolean, from_pairs, non_empty};
use crate::toolkit::Toolkit;
use crate::toolkit::environment::Environment;

const STUBS_NOTICE: &str = "`runtime-stubs` is on, because apt would have installed the driver's \
    libraries for these inputs. Set `runtime-stubs` to true or false to silence this notice.";

/// The replaced actions' inputs that still matter.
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
    /// The main action's inputs, and those that are accepted and never read.
    #[serde(flatten)]
    others: BTreeMap<String, String>,
}

impl TheirInputs {
    fn has_method(&self, method: &str) -> bool {
        let typed = non_empty(&self.method).unwrap_or("local");
        typed.eq_ignore_ascii_case(method)
    }
}

/// Returns our inputs, and shows in the log how to write them for the main action. An input of the
/// main action passes through, and beats what the other inputs imply.
pub fn translate(theirs: &TheirInputs) -> Result<Inputs> {
    let mut inputs: Inputs = from_pairs(theirs.others.clone())?;
    let platform = match non_empty(&inputs.platform.first().cloned()) {
        Some(typed) => Platform::parse(typed)?,
        None => Platform::host()?,
    };
    inputs.cuda_version = cuda_version(theirs, &inputs)?;

    let runfile_flags = runfile_flags(theirs, platform);
    let packages = translate_packages(theirs, &inputs, platform, &runfile_flags);
    if !packages.left_out.is_empty() {
        Log.warn(&format!(
            "Not installed, since a build does not need it: {}. See docs/migrating.md.",
            text::list(&packages.left_out)
        ));
    }
    inputs.components.insert(0, packages.components.join(" "));

    if non_empty(&inputs.runtime_stubs).is_none() && apt_brings_driver(theirs, platform) {
        Log.notice(STUBS_NOTICE);
        inputs.runtime_stubs = Some("true".into());
    }
    set_default(&mut inputs.cache, cache_mode(theirs)?);
    set_default(&mut inputs.install_dir, install_dir(&runfile_flags));
    set_default(&mut inputs.link_standard_path, Some("true".into()));

    Log.group("The same with the main action", || show_main_step(&inputs));
    Ok(inputs)
}

/// Writes the step that asks the main action for the same as the compat action was asked.
fn show_main_step(inputs: &Inputs) {
    Log.info("- uses: org/setup-cuda@v1");
    Log.info("  with:");
    for (name, mut typed) in inputs.given() {
        if name == "components" {
            typed = Vec::from_iter(text::words(&typed)).join(" ");
        }
        // A JSON string is also a quoted YAML string.
        let shown = Value::from(text::without_secrets(&typed));
        Log.info(&format!("    {name}: {shown}"));
    }
}

fn set_default(input: &mut Option<String>, default: Option<String>) {
    if non_empty(input).is_none() {
        *input = default;
    }
}

/// Jimver's input is `cuda`, and mjun0812's is `version`. `None` leaves the version to a file.
fn cuda_version(theirs: &TheirInputs, ours: &Inputs) -> Result<Option<String>> {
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
    if let Some(typed) = cuda.or(version) {
        let spelled = facts.versions.get(typed).map_or(typed, String::as_str);
        return Ok(Some(spelled.to_owned()));
    }
    if non_empty(&ours.lockfile).is_some() || non_empty(&ours.cuda_version_file).is_some() {
        return Ok(None);
    }
    let default = facts.default_version;
    Log.notice(&format!(
        "No CUDA version is given, so the default, {default}, is used. \
         To pin one, write `cuda: \"{default}\"`."
    ));
    Ok(Some(default))
}

/// `linux-local-args`, if the other action would have passed them to the runfile.
fn runfile_flags(theirs: &TheirInputs, platform: Platform) -> Vec<String> {
    if platform.is_windows() || !theirs.has_method("local") {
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
    ours: &Inputs,
    platform: Platform,
    runfile_flags: &[String],
) -> Translation {
    let mut translation = Translation::default();
    let sub_packages = names_in(&theirs.sub_packages);
    if sub_packages.is_empty() {
        // Jimver ignores `non-cuda-sub-packages` here, so it may hold anything.
        // A lockfile says what to install, and need not have the whole toolkit.
        if non_empty(&ours.lockfile).is_none() {
            translation.add("toolkit");
        }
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

/// Whether Jimver's `apt-get install` would have made `libcuda.so.1` loadable.
fn apt_brings_driver(theirs: &TheirInputs, platform: Platform) -> bool {
    if platform.is_windows() {
        return false;
    }
    let mut names = names_in(&theirs.sub_packages);
    if names.is_empty() {
        // It then installs the package `cuda`.
        return theirs.has_method("network");
    }
    names.extend(names_in(&theirs.non_cuda_sub_packages));
    names.into_iter().any(packages::depends_on_driver)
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

pub fn add_variables(environment: &mut Environment, toolkit: &Toolkit, exports: &Exports) {
    let release = &toolkit.plan.release;
    // `CUDA_PATH_VX_Y` is the literal name. Its value is the name of the versioned variable.
    let versioned = format!("CUDA_PATH_V{}_{}", release.major(), release.minor());
    if exports.allows("CUDA_PATH_VX_Y") {
        environment
            .variables
            .insert("CUDA_PATH_VX_Y".into(), versioned.into());
    }
    if toolkit.plan.platform.is_windows() && exports.allows("PATH") {
        let libraries = files::join(toolkit.dir(), &toolkit.library_folder());
        environment.path.push(libraries.display().to_string());
    }
}
