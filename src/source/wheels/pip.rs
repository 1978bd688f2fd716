//! The machine's pip as a transport: its index, proxy and credentials apply, and we name none.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::process::{self, Finished};
use crate::base::{files, text};
use crate::model::{Platform, Version};
use crate::request::Context;
use crate::store::Reuse;

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The versions of a project that have a wheel for the platform. None if the index lacks it.
pub fn versions(
    project: &str,
    platform: Platform,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Version>> {
    let answer =
        context
            .documents
            .answer(&format!("pip versions {project} {platform}"), reuse, || {
                let finished = run(&["index", "versions", project], platform, context)?;
                let is_absent = finished.output.contains("No matching distribution")
                    && !could_not_connect(&finished);
                match text::find(r"Available versions: (.*)", &finished.output) {
                    Some(versions) => Ok(versions),
                    None if is_absent => Ok(String::new()),
                    None => Err(failure(
                        &format!("list the versions of {project}"),
                        &finished,
                    )),
                }
            })?;
    Ok(answer
        .split(',')
        .filter_map(|version| version.trim().parse().ok())
        .collect())
}

/// Downloads one wheel into `dir`, which is empty. pip checks it against its index's digest.
pub fn download(
    requirement: &str,
    platform: Platform,
    dir: &Path,
    context: &Context,
) -> Result<PathBuf> {
    let arguments = [
        "download",
        "--no-deps",
        "--no-cache-dir",
        "--progress-bar=off",
        requirement,
        "--dest",
        &dir.to_string_lossy(),
    ];
    let finished = run(&arguments, platform, context)?;
    let wheel = files::children(dir)
        .into_iter()
        .find(|file| file.extension().is_some_and(|end| end == "whl"));
    wheel
        .filter(|_| finished.succeeded())
        .ok_or_else(|| failure(&format!("download {requirement}"), &finished))
}

fn run(arguments: &[&str], platform: Platform, context: &Context) -> Result<Finished> {
    let mut last = None;
    for mut pip in candidates(context) {
        pip.args(arguments).args([
            "--only-binary=:all:",
            "--disable-pip-version-check",
            "--no-input",
        ]);
        pip.args(tags(platform).iter().map(|tag| format!("--platform={tag}")));
        // These would hide the answer that is read here, or refuse to work outside a virtualenv.
        pip.env("PIP_QUIET", "0")
            .env("PIP_REQUIRE_VIRTUALENV", "0")
            .env("NO_COLOR", "1");
        let finished = process::run(pip, TIME_LIMIT)?;
        if !["No module named pip", "Python was not found"]
            .iter()
            .any(|text| finished.output.contains(text))
        {
            return Ok(finished);
        }
        last = Some(finished);
    }
    let error = Error::unreachable("the `wheels` source needs pip, and this machine has none")
        .hint("install pip 21.2 or later, or use `source: redist`");
    Err(last
        .into_iter()
        .fold(error, |error, finished| finished.explain(error)))
}

fn candidates<'a>(context: &'a Context) -> impl Iterator<Item = Command> + 'a {
    let ways: [(&str, &[&str]); 4] = [
        ("pip", &[]),
        ("pip3", &[]),
        ("python3", &["-m", "pip"]),
        ("python", &["-m", "pip"]),
    ];
    ways.into_iter().filter_map(|(program, arguments)| {
        let mut command = process::command(context.vars.which(program)?, context.vars);
        command.args(arguments);
        Some(command)
    })
}

/// pip infers no older glibc tags from one that it is given, so each is named.
fn tags(platform: Platform) -> Vec<String> {
    let linux = |machine: &str| {
        let modern = (17..=39)
            .rev()
            .chain([12, 5])
            .map(|glibc| format!("manylinux_2_{glibc}_{machine}"));
        modern.chain([format!("manylinux2014_{machine}")]).collect()
    };
    match platform {
        Platform::LinuxX64 => linux("x86_64"),
        Platform::LinuxSbsa | Platform::LinuxJetson => linux("aarch64"),
        Platform::LinuxPower => linux("ppc64le"),
        Platform::WindowsX64 => vec!["win_amd64".into()],
        Platform::WindowsArm64 => vec!["win_arm64".into()],
    }
}

fn could_not_connect(finished: &Finished) -> bool {
    ["Retrying", "Could not fetch URL"]
        .iter()
        .any(|sign| finished.output.contains(sign))
}

fn failure(action: &str, finished: &Finished) -> Error {
    let message = format!("pip could not {action}");
    let error = if finished.output.contains("DO NOT MATCH THE HASHES") {
        Error::integrity(message)
    } else {
        Error::unreachable(message)
    };
    finished
        .explain(error)
        .hint("check pip's index and proxy settings; pip must be 21.2 or later")
}
