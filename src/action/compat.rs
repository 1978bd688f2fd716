//! Translates the inputs of Jimver/cuda-toolkit and mjun0812/setup-cuda into ours, and adds their
//! outputs and variables. docs/migrating.md lists the differences.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Log;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::text::{self, words};
use crate::catalog::{self, components};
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

pub fn translate(theirs: &TheirInputs) -> Result<Inputs> {
    let facts = catalog::compat();
    let version = match (non_empty(&theirs.cuda), non_empty(&theirs.version)) {
        (Some(cuda), Some(version)) if cuda != version => {
            return Err(
                Error::request(format!("`cuda` is {cuda}, but `version` is {version}"))
                    .hint("set only one of them"),
            );
        }
        (cuda, version) => cuda.or(version).unwrap_or(&facts.default_version),
    };
    let platform = non_empty(&theirs.platform).map_or_else(Platform::host, Platform::parse)?;
    let runfile_flags = runfile_flags(theirs, platform);
    let mut names: Vec<_> = words(theirs.sub_packages.as_deref().unwrap_or_default()).collect();
    let is_whole = names.is_empty();
    if is_whole {
        names.push("toolkit");
    }
    // Jimver reads these only for a subset on Linux, so elsewhere they may hold anything.
    if !is_whole && !platform.is_windows() {
        names.extend(words(
            theirs.non_cuda_sub_packages.as_deref().unwrap_or_default(),
        ));
    }
    names.extend(runfile_flags.iter().filter_map(|flag| {
        flag.strip_prefix("--")
            .filter(|flag| ["driver", "samples"].contains(flag))
    }));

    let (mut ours, mut left_out) = (Vec::new(), BTreeSet::new());
    for typed in names {
        let name = plain_name(typed);
        let is_known = components()
            .components
            .contains_key(&components().id_of(typed));
        let translation = facts.packages.get(&name);
        let lost = facts
            .left_out
            .iter()
            .find(|(_, starts)| starts.iter().any(|start| name.starts_with(start)));
        // Bare `cuda` and `runtime` are apt's ways to the driver; `driver-dev` and `opencl` are not.
        let lost = lost.filter(|(_, whole)| {
            whole.contains(&name) && !typed.contains("dev") || !is_known && translation.is_none()
        });
        left_out.extend(
            lost.map(|(what, _)| what.as_str())
                .or((name == "cuda").then_some("the driver")),
        );
        match translation {
            Some(components) => ours.extend(components.split_whitespace().map(str::to_owned)),
            None => ours.extend(lost.is_none().then(|| components().id_of(typed))),
        }
    }
    if !is_whole && platform.is_windows() {
        let ids = words(theirs.non_cuda_sub_packages.as_deref().unwrap_or_default())
            .map(|name| components().id_of(name));
        ours.extend(
            ids.filter(|id| components().components.contains_key(id))
                .map(|id| format!("{id}?")),
        );
    }
    let mut seen = BTreeSet::new();
    ours.retain(|name| seen.insert(name.clone()));
    if !left_out.is_empty() {
        Log.warn(&format!(
            "Not installed, since a build does not need it: {}. See docs/migrating.md.",
            text::list(left_out)
        ));
    }
    let cache = match (
        boolean("use-github-cache", &theirs.use_github_cache, true)?,
        boolean("cache-toolkit", &theirs.cache_toolkit, false)?,
    ) {
        (false, _) => Some("false".to_owned()),
        (_, insists) => insists.then(|| "true".to_owned()),
    };
    let install_dir = runfile_flags.iter().find_map(|flag| {
        flag.strip_prefix("--installpath=")
            .or(flag.strip_prefix("--toolkitpath="))
    });
    let inputs = Inputs {
        cuda_version: Some(
            facts
                .versions
                .get(version)
                .map_or(version, String::as_str)
                .to_owned(),
        ),
        components: vec![ours.join(" ")],
        cudnn: theirs.cudnn.clone(),
        cache,
        platform: theirs.platform.iter().cloned().collect(),
        install_dir: install_dir.map(str::to_owned),
        link_standard_path: Some("true".into()),
        dry_run: theirs.dry_run.clone(),
        ..Inputs::default()
    };
    show_equivalent(&inputs);
    Ok(inputs)
}

/// `linux-local-args`, where the other action would have used them.
fn runfile_flags(theirs: &TheirInputs, platform: Platform) -> Vec<String> {
    let typed = theirs.linux_local_args.as_deref().unwrap_or_default();
    let is_used = !platform.is_windows()
        && non_empty(&theirs.method).is_none_or(|method| method.eq_ignore_ascii_case("local"));
    let flags =
        serde_json::from_str(typed).unwrap_or_else(|_| words(typed).map(str::to_owned).collect());
    if is_used { flags } else { Vec::new() }
}

/// `cuda-libraries-dev-12-6` as `libraries`.
fn plain_name(typed: &str) -> String {
    let name = typed.to_lowercase().replace('-', "_");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_' || c == '.');
    name.trim_start_matches("cuda_")
        .trim_end_matches("_devel")
        .trim_end_matches("_dev")
        .to_owned()
}

fn show_equivalent(inputs: &Inputs) {
    let lines = [
        ("cuda-version", inputs.cuda_version.as_ref()),
        ("components", inputs.components.first()),
        ("cudnn", inputs.cudnn.as_ref()),
        ("cache", inputs.cache.as_ref()),
        ("platform", inputs.platform.first()),
        ("install-dir", inputs.install_dir.as_ref()),
        ("link-standard-path", inputs.link_standard_path.as_ref()),
    ];
    Log.group("The same with the main action", || {
        ["- uses: org/setup-cuda@v1", "  with:"]
            .into_iter()
            .for_each(|line| Log.info(line));
        for (name, value) in lines
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|value| !value.is_empty())?)))
        {
            Log.info(&format!("    {name}: {}", Value::from(value.trim())));
        }
    });
}

pub fn add_outputs(outputs: &mut Map<String, Value>) {
    for (theirs, ours) in [
        ("cuda", "cuda-version"),
        ("version", "cuda-version"),
        ("CUDA_PATH", "cuda-path"),
    ] {
        outputs.insert(
            theirs.to_owned(),
            outputs.get(ours).cloned().unwrap_or_default(),
        );
    }
}

pub fn add_variables(environment: &mut Environment, toolkit: &Toolkit) {
    let release = &toolkit.plan.release;
    // Literally so: its value is the name of the versioned variable.
    environment.variables.insert(
        "CUDA_PATH_VX_Y".into(),
        format!("CUDA_PATH_V{}_{}", release.major(), release.minor()),
    );
    if toolkit.plan.platform.is_windows() {
        environment.path.push(
            files::join(toolkit.dir(), &toolkit.library_folder())
                .display()
                .to_string(),
        );
    }
}
