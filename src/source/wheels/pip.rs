//! The machine's pip as a transport: its index, proxy and credentials apply, and we name none.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use lazy_regex::regex;
use tracing::debug;

use crate::base::error::{Error, ErrorKind, HTTP_NOT_FOUND, IoResult, Result};
use crate::base::process::{self, Finished};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Platform, Version};
use crate::request::Context;
use crate::store::Reuse;

const TIME_LIMIT: Duration = Duration::from_secs(3600);
/// For `pip --version`.
const START_LIMIT: Duration = Duration::from_secs(60);
/// The first with `pip index`.
const OLDEST_PIP: [u32; 2] = [21, 2];

const HINT: &str = "check pip's index and proxy settings; pip must be 21.2 or later";
const HTTP_UNAUTHORIZED: u16 = 401;
const HTTP_FORBIDDEN: u16 = 403;
/// The folder to which pip copies the wheels at its end.
const SAVED: &str = "saved";

/// The programs that may start pip, in the order in which they are tried.
const LAUNCHERS: [&str; 4] = ["pip", "pip3", "python3", "python"];

const EMPTY_FILE: &str = if cfg!(windows) { "nul" } else { "/dev/null" };
/// These replace settings that are meant for the job's own Python packages, or that change pip's
/// output. Removing a variable would not do, since pip's files can have the same setting.
const OWN_SETTINGS: [(&str, &str); 8] = [
    ("PIP_CONSTRAINT", EMPTY_FILE),
    ("PIP_REQUIREMENT", EMPTY_FILE),
    ("PIP_REQUIRE_HASHES", "0"),
    ("PIP_REQUIRE_VIRTUALENV", "0"),
    // pip adds this to the platforms in its arguments, and prefers it. "any" is always accepted.
    ("PIP_PLATFORM", "any"),
    ("PIP_JSON", "0"),
    ("PIP_QUIET", "0"),
    ("NO_COLOR", "1"),
];

/// A wheel may need up to glibc 2.39.
const NEWEST_GLIBC_MINOR: u32 = 39;

/// What pip's output says. Its exit code is the same for every failure.
#[derive(Debug, PartialEq)]
enum PipAnswer {
    /// A list that is separated by commas.
    Versions(String),
    WrongDigest,
    NoConnection,
    NoSuchWheel,
    Other,
}

fn answer_in(output: &str) -> PipAnswer {
    if let Some(versions) = text::find(regex!(r"Available versions: (.*)"), output) {
        return PipAnswer::Versions(versions);
    }
    if output.contains("DO NOT MATCH THE HASHES") {
        return PipAnswer::WrongDigest;
    }
    // pip also says "No matching distribution" when it could not connect, so this comes first.
    if output.contains("Retrying") || output.contains("Could not fetch URL") {
        return PipAnswer::NoConnection;
    }
    if output.contains("No matching distribution") {
        return PipAnswer::NoSuchWheel;
    }
    PipAnswer::Other
}

/// A run of pip that has ended.
struct Run {
    finished: Finished,
    /// Why a page of the index could not be read, unless the reason is that it does not exist.
    index_fault: Option<String>,
}

impl Run {
    fn finds_no_such_wheel(&self) -> bool {
        answer_in(&self.finished.output) == PipAnswer::NoSuchWheel && self.index_fault.is_none()
    }

    fn failure(&self, action: &str) -> Error {
        let mut message = format!("pip could not {action}");
        if answer_in(&self.finished.output) == PipAnswer::WrongDigest {
            let error = Error::integrity(message).bad_transfer();
            return self.finished.explain(error).hint(HINT);
        }
        if let Some(fault) = &self.index_fault {
            message += &format!(": {fault}");
        }
        let error = self.finished.explain(Error::unreachable(message));
        if self.finds_no_such_wheel() {
            return error.status(HTTP_NOT_FOUND).hint(HINT);
        }
        error.hint(HINT)
    }
}

/// pip passes over a page that it cannot read, and tells the reason only to its log.
fn index_fault_in(log: &str) -> Option<String> {
    let has_missing_page = log.contains("404 Client Error");
    for line in log.lines() {
        let Some((_, reason)) = line.split_once("Could not fetch URL ") else {
            continue;
        };
        let status = text::find(
            regex!(r"(\d{3}) (?:Client Error|Server Error|error resp)"),
            reason,
        );
        match status {
            Some(HTTP_NOT_FOUND) => {}
            // An extra index in an object store answers so for a project that it lacks.
            Some(HTTP_FORBIDDEN) if has_missing_page => {}
            Some(status @ (HTTP_UNAUTHORIZED | HTTP_FORBIDDEN)) => {
                return Some(format!(
                    "its index answered {status}, so check its credentials"
                ));
            }
            Some(status) => return Some(format!("its index answered {status}")),
            None => return Some("it cannot connect to its index".to_owned()),
        }
    }
    None
}

fn versions_question(project: &str, platform: Platform) -> String {
    format!("pip versions {project} {platform}")
}

/// The versions of a project that have a wheel for the platform; empty if the index lacks it.
pub fn versions(
    project: &str,
    platform: Platform,
    reuse: Reuse,
    context: &Context,
) -> Result<Vec<Version>> {
    let question = versions_question(project, platform);
    let list = context.documents.answer(&question, reuse, || {
        let dir = tempfile::tempdir().cannot("create a folder in", &env::temp_dir())?;
        let arguments = ["index", "versions", project];
        let run = run(&arguments, platform, dir.path(), &|| false, context)?;
        match answer_in(&run.finished.output) {
            PipAnswer::Versions(list) => Ok(list),
            _ if run.finds_no_such_wheel() => Ok(String::new()),
            _ => Err(run.failure(&format!("list the versions of {project}"))),
        }
    })?;
    Ok(parse_versions(&list))
}

/// What [`versions`] gave in an earlier run, if anything.
pub fn remembered_versions(project: &str, platform: Platform, context: &Context) -> Vec<Version> {
    let question = versions_question(project, platform);
    let list = context.documents.remembered_answer(&question);
    parse_versions(&list.unwrap_or_default())
}

fn parse_versions(list: &str) -> Vec<Version> {
    list.split(',')
        .filter_map(|version| version.trim().parse().ok())
        .collect()
}

/// Downloads wheels to somewhere below `dir`, which is empty. pip checks each against its index's
/// digest. It is stopped early, with no error, once `is_done`.
pub fn download(
    requirements: &[String],
    platform: Platform,
    dir: &Path,
    is_done: &dyn Fn() -> bool,
    context: &Context,
) -> Result<()> {
    let saved = dir.join(SAVED);
    let saved = saved.to_string_lossy();
    let mut arguments = vec!["download", "--no-deps", "--no-cache-dir"];
    arguments.extend(["--progress-bar=off", "--dest", &saved]);
    arguments.extend(requirements.iter().map(String::as_str));
    let run = run(&arguments, platform, dir, is_done, context)?;
    if run.finished.succeeded() || is_done() {
        return Ok(());
    }
    Err(run.failure(&format!("download {}", text::list(requirements))))
}

/// The project's wheel, after a [`download`] into `dir` that ran to its end.
pub fn saved_wheel(project: &str, dir: &Path) -> Result<PathBuf> {
    let saved = files::children(&dir.join(SAVED));
    let wheel = saved.into_iter().find(|file| is_wheel_of(project, file));
    wheel.ok_or_else(|| Error::unreachable(format!("pip saved no wheel of {project}")).hint(HINT))
}

/// The files of a [`download`] into `dir`, whole or not. pip keeps each wheel in a temporary
/// folder until it has them all.
pub fn arriving_files(dir: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for folder in files::children(dir) {
        // A copy may have its full size before it has its content.
        if !folder.ends_with(SAVED) {
            found.extend(files::children(&folder));
        }
    }
    found
}

pub fn is_wheel_of(project: &str, file: &Path) -> bool {
    let name = files::name_of(file).to_lowercase();
    let start = project.to_lowercase().replace(['-', '.'], "_") + "-";
    name.starts_with(&start) && name.ends_with(".whl")
}

/// Runs pip through the first launcher that works. Its temporary files go in `dir`.
fn run(
    arguments: &[&str],
    platform: Platform,
    dir: &Path,
    is_done: &dyn Fn() -> bool,
    context: &Context,
) -> Result<Run> {
    let log = dir.join("pip.log");
    let mut error = Error::unreachable("the `wheels` source needs pip, and found none that works")
        .hint("install pip 21.2 or later, or use `source: redist`");
    for launcher in launchers(context.vars) {
        let mut command = command(&launcher, arguments, platform, context.vars);
        command.env("PIP_LOG", &log).env("TMPDIR", dir);
        let outcome = process::run_until(command, TIME_LIMIT, is_done);
        // Starting pip is slow, so it is asked for its version only after a failure.
        if may_be_broken(&outcome)
            && let Some(fault) = fault_of(&launcher, context.vars)
        {
            debug!("passing over {}: {fault}", launcher.display());
            error = error.detail(format!("{}: {fault}", launcher.display()));
            continue;
        }
        let log = fs::read(&log).unwrap_or_default();
        return Ok(Run {
            finished: outcome?,
            index_fault: index_fault_in(&String::from_utf8_lossy(&log)),
        });
    }
    Err(error)
}

/// A broken one may hide another of its name, later on `PATH`.
fn launchers(vars: &Vars) -> impl Iterator<Item = PathBuf> {
    LAUNCHERS.into_iter().flat_map(|name| vars.which_all(name))
}

/// Whether a run failed in a way that no working pip is known to.
fn may_be_broken(outcome: &Result<Finished>) -> bool {
    match outcome {
        Ok(finished) => {
            let has_failed = finished.status.is_some_and(|status| !status.success());
            has_failed && answer_in(&finished.output) == PipAnswer::Other
        }
        Err(error) => error.kind != ErrorKind::Exhausted,
    }
}

/// Why a launcher is of no use, if it is not: its Python may be gone, or have no pip or an old one.
fn fault_of(launcher: &Path, vars: &Vars) -> Option<String> {
    let mut command = bare_command(launcher, vars);
    command.arg("--version");
    let output = match process::run(command, START_LIMIT) {
        Ok(finished) => finished.output,
        Err(error) => return Some(error.message),
    };
    match text::find::<Version>(regex!(r"(?m)^pip (\d+\.\d+)"), &output) {
        Some(version) if version.at_least(&OLDEST_PIP) => None,
        Some(version) => Some(format!("pip {version} is too old")),
        None => {
            let last_line = process::last_lines(&output).pop().unwrap_or_default();
            Some(format!("it does not start pip {last_line}"))
        }
    }
}

fn bare_command(launcher: &Path, vars: &Vars) -> Command {
    let mut command = process::command(launcher, vars);
    if files::name_of(launcher).starts_with("python") {
        command.args(["-m", "pip"]);
    }
    command
}

fn command(launcher: &Path, arguments: &[&str], platform: Platform, vars: &Vars) -> Command {
    let mut command = bare_command(launcher, vars);
    command.args(arguments);
    command.args([
        "--only-binary=:all:",
        "--disable-pip-version-check",
        "--no-input",
    ]);
    for tag in platform_tags(platform) {
        command.arg(format!("--platform={tag}"));
    }
    command.envs(OWN_SETTINGS);
    command
}

fn platform_tags(platform: Platform) -> Vec<String> {
    let machine = platform.python_machine();
    if platform.is_windows() {
        return vec![format!("win_{}", machine.to_lowercase())];
    }
    // pip does not infer the tags of older glibcs from a newer one, so each is named. Below 2.17,
    // only 2.12 and 2.5 have tags.
    let mut tags = Vec::new();
    for minor in (17..=NEWEST_GLIBC_MINOR).rev().chain([12, 5]) {
        tags.push(format!("manylinux_2_{minor}_{machine}"));
    }
    tags.push(format!("manylinux2014_{machine}"));
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_of_the_index_is_told_from_a_missing_project() {
        let log = |reason| format!("Could not fetch URL http://i/a/: {reason} - skipping\n");
        let missing = log("404 Client Error: Not Found for url: http://i/a/");
        let forbidden = log("403 Client Error: Forbidden");
        assert!(index_fault_in(&forbidden).is_some());
        assert_eq!(index_fault_in(&(forbidden + &missing)), None);
        for (reason, fault) in [
            ("401 Client Error: Unauthorized", "401, so check its cred"),
            (
                "(Caused by ResponseError('too many 503 error responses'))",
                "answered 503",
            ),
            (
                "connection error: HTTPConnectionPool(host='i', port=404)",
                "cannot connect",
            ),
        ] {
            let found = index_fault_in(&(missing.clone() + &log(reason))).unwrap();
            assert!(found.contains(fault), "{found}");
        }
    }

    #[test]
    fn a_retry_hides_neither_an_answer_nor_a_failure_to_connect() {
        let retry = "WARNING: Retrying (Retry(total=4)) after connection broken\n";
        let no_match = "ERROR: No matching distribution found for x\n";
        let versions = "x (2.0)\nAvailable versions: 2.0, 1.0\n";
        let wrong = "ERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE.\n";
        assert_eq!(answer_in(no_match), PipAnswer::NoSuchWheel);
        assert_eq!(
            answer_in(&[retry, no_match].concat()),
            PipAnswer::NoConnection
        );
        assert_eq!(answer_in(&[retry, wrong].concat()), PipAnswer::WrongDigest);
        assert_eq!(
            answer_in(&[retry, versions].concat()),
            PipAnswer::Versions("2.0, 1.0".into())
        );
    }
}
