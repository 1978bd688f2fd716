//! The machine's pip as a transport: its index, proxy and credentials apply, and we name none.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tracing::debug;

use crate::base::error::{Error, Result};
use crate::base::process::{self, Finished};
use crate::base::{files, text};
use crate::model::{Platform, Version};
use crate::request::Context;
use crate::store::Reuse;

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The programs that may start pip, in the order in which they are tried.
const LAUNCHERS: [&str; 4] = ["pip", "pip3", "python3", "python"];

/// A wheel may need up to glibc 2.39.
const NEWEST_GLIBC_MINOR: u32 = 39;

/// What pip's output says. Its exit code is the same for every failure.
#[derive(Debug, PartialEq)]
enum Answer {
    /// The launcher exists, but has no pip.
    NoPip,
    /// A list that is separated by commas.
    Versions(String),
    WrongDigest,
    NoConnection,
    NoSuchWheel,
    Other,
}

fn answer_in(output: &str) -> Answer {
    // The second is from the stub that Windows has in place of Python.
    if output.contains("No module named pip") || output.contains("Python was not found") {
        return Answer::NoPip;
    }
    if let Some(versions) = text::find(r"Available versions: (.*)", output) {
        return Answer::Versions(versions);
    }
    if output.contains("DO NOT MATCH THE HASHES") {
        return Answer::WrongDigest;
    }
    // pip also says "No matching distribution" when it could not connect, so this comes first.
    if output.contains("Retrying") || output.contains("Could not fetch URL") {
        return Answer::NoConnection;
    }
    if output.contains("No matching distribution") {
        return Answer::NoSuchWheel;
    }
    Answer::Other
}

/// The versions of a project that have a wheel for the platform; empty if the index lacks it.
pub fn versions(
    project: &str,
    platform: Platform,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Version>> {
    let question = format!("pip versions {project} {platform}");
    let list = context.documents.answer(&question, reuse, || {
        let finished = run(&["index", "versions", project], platform, context)?;
        match answer_in(&finished.output) {
            Answer::Versions(list) => Ok(list),
            Answer::NoSuchWheel => Ok(String::new()),
            _ => Err(failure(
                &format!("list the versions of {project}"),
                &finished,
            )),
        }
    })?;
    Ok(list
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
    if finished.succeeded() {
        for file in files::children(dir) {
            if file.extension().is_some_and(|extension| extension == "whl") {
                return Ok(file);
            }
        }
    }
    Err(failure(&format!("download {requirement}"), &finished))
}

/// Runs pip through the first launcher that has it.
fn run(arguments: &[&str], platform: Platform, context: &Context) -> Result<Finished> {
    let mut last_attempt = None;
    for launcher in LAUNCHERS {
        let Some(command) = command(launcher, arguments, platform, context) else {
            continue;
        };
        let finished = process::run(command, TIME_LIMIT)?;
        if answer_in(&finished.output) != Answer::NoPip {
            return Ok(finished);
        }
        debug!("passing over {launcher}, which has no pip");
        last_attempt = Some(finished);
    }
    let error = Error::unreachable("the `wheels` source needs pip, and this machine has none")
        .hint("install pip 21.2 or later, or use `source: redist`");
    match last_attempt {
        Some(finished) => Err(finished.explain(error)),
        None => Err(error),
    }
}

/// `None` if the machine lacks the launcher.
fn command(
    launcher: &str,
    arguments: &[&str],
    platform: Platform,
    context: &Context,
) -> Option<Command> {
    let mut command = process::command(context.vars.which(launcher)?, context.vars);
    if launcher.starts_with("python") {
        command.args(["-m", "pip"]);
    }
    command.args(arguments);
    command.args([
        "--only-binary=:all:",
        "--disable-pip-version-check",
        "--no-input",
    ]);
    for tag in platform_tags(platform) {
        command.arg(format!("--platform={tag}"));
    }
    // The user's settings could hide the output, or forbid work outside a virtualenv.
    command
        .env("PIP_QUIET", "0")
        .env("PIP_REQUIRE_VIRTUALENV", "0")
        .env("NO_COLOR", "1");
    Some(command)
}

fn platform_tags(platform: Platform) -> Vec<String> {
    match platform {
        Platform::LinuxX64 => manylinux_tags("x86_64"),
        Platform::LinuxSbsa | Platform::LinuxJetson => manylinux_tags("aarch64"),
        Platform::LinuxPower => manylinux_tags("ppc64le"),
        Platform::WindowsX64 => vec!["win_amd64".to_owned()],
        Platform::WindowsArm64 => vec!["win_arm64".to_owned()],
    }
}

/// pip does not infer the tags of older glibcs from a newer one, so each is named. Below 2.17,
/// only 2.12 and 2.5 have tags.
fn manylinux_tags(machine: &str) -> Vec<String> {
    let mut tags = Vec::new();
    for minor in (17..=NEWEST_GLIBC_MINOR).rev().chain([12, 5]) {
        tags.push(format!("manylinux_2_{minor}_{machine}"));
    }
    tags.push(format!("manylinux2014_{machine}"));
    tags
}

fn failure(action: &str, finished: &Finished) -> Error {
    let message = format!("pip could not {action}");
    let error = match answer_in(&finished.output) {
        Answer::WrongDigest => Error::integrity(message),
        _ => Error::unreachable(message),
    };
    finished
        .explain(error)
        .hint("check pip's index and proxy settings; pip must be 21.2 or later")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_hides_neither_an_answer_nor_a_failure_to_connect() {
        let retry = "WARNING: Retrying (Retry(total=4)) after connection broken\n";
        let no_match = "ERROR: No matching distribution found for x\n";
        let versions = "x (2.0)\nAvailable versions: 2.0, 1.0\n";
        let wrong = "ERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE.\n";
        assert_eq!(answer_in(no_match), Answer::NoSuchWheel);
        assert_eq!(answer_in(&[retry, no_match].concat()), Answer::NoConnection);
        assert_eq!(answer_in(&[retry, wrong].concat()), Answer::WrongDigest);
        assert_eq!(
            answer_in(&[retry, versions].concat()),
            Answer::Versions("2.0, 1.0".into())
        );
    }
}
