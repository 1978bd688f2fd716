//! Runs other programs. They get none of the job's secrets, have a time limit, and never outlive
//! this process.

mod group;
mod output;

use std::ffi::OsStr;
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tracing::debug;

use self::group::ProcessGroup;
pub use self::group::end_children_on_signals;
#[cfg(target_os = "linux")]
pub use self::group::ending_with_us;
use self::output::OutputCollector;
use super::error::{Error, Result};
use super::vars::Vars;
use super::{files, text};

const SECRET_PREFIXES: [&str; 4] = ["ACTIONS_", "INPUT_", "STATE_", "SETUP_CUDA_MIRROR"];
const SECRET_NAMES: [&str; 3] = ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"];

/// The time limit of [`output_of`].
const QUERY_LIMIT: Duration = Duration::from_secs(30);

/// How much of a program's output an error quotes.
const QUOTED_LINES: usize = 12;
const QUOTED_LINE_LENGTH: usize = 400;

/// A command that inherits the environment, except for tokens and action inputs.
pub fn command(program: impl AsRef<OsStr>, vars: &Vars) -> Command {
    let mut command = Command::new(program);
    for (name, _) in vars.iter() {
        if is_secret(name) {
            command.env_remove(name);
        }
    }
    command
}

fn is_secret(name: &str) -> bool {
    let has_secret_prefix = SECRET_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix));
    has_secret_prefix || SECRET_NAMES.contains(&name)
}

/// Like [`command`], through sudo unless we are root. sudo never asks for a password.
pub fn as_root(program: &str, limit: Duration, vars: &Vars) -> Result<Command> {
    if files::is_root() {
        return Ok(command(program, vars));
    }
    let Some(sudo_path) = vars.which("sudo") else {
        let message = format!("running {program} needs root, and this machine has no sudo");
        return Err(Error::unavailable(message));
    };
    let mut sudo = command(sudo_path, vars);
    sudo.arg("-n");

    // sudo clears the environment, but a package manager needs the proxy settings.
    let proxy_variables: Vec<_> = vars
        .iter()
        .map(|(name, _)| name)
        .filter(|name| name.to_lowercase().ends_with("_proxy"))
        .collect();
    if !proxy_variables.is_empty() {
        sudo.arg(format!("--preserve-env={}", proxy_variables.join(",")));
    }

    // We may not kill root's processes, so `timeout` enforces the limit as root.
    let seconds = limit.as_secs().max(1).to_string();
    sudo.args(["timeout", "--kill-after=5", &seconds, program]);
    Ok(sudo)
}

pub struct Finished {
    /// `None` if we killed it.
    pub status: Option<ExitStatus>,
    /// Standard output and standard error together.
    pub output: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Unless the program succeeded, fails with `message` and the end of its output.
    pub fn require_success(&self, message: &str) -> Result<()> {
        match self.status {
            Some(status) if status.success() => Ok(()),
            Some(_) => Err(self.explain(Error::machine(message))),
            None => Err(self.explain(Error::machine(format!("{message} in time")))),
        }
    }

    /// Adds the end of the output to `error`.
    pub fn explain(&self, mut error: Error) -> Error {
        error.details.extend(last_lines(&self.output));
        error
    }
}

/// The last lines of `text` that are not blank, marked as a quotation.
pub fn last_lines(text: &str) -> Vec<String> {
    let lines = text.lines().map(str::trim_end);
    let mut quoted: Vec<_> = lines
        .filter(|line| !line.is_empty())
        .rev()
        .take(QUOTED_LINES)
        .map(|line| {
            format!(
                "| {}",
                text::truncated(&text::message(line), QUOTED_LINE_LENGTH)
            )
        })
        .collect();
    quoted.reverse();
    quoted
}

/// Runs to the end or to `limit`, at which the program and its children are killed.
pub fn run(command: Command, limit: Duration) -> Result<Finished> {
    run_until(command, limit, &|| false)
}

/// Like [`run`], and also kills them once `is_done`, which is asked many times a second.
pub fn run_until(
    command: Command,
    limit: Duration,
    is_done: &dyn Fn() -> bool,
) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    // `Command`'s own `Debug` would print the environment too.
    let arguments = Vec::from_iter(command.get_args()).join(" ".as_ref());
    debug!("running {program} {}", arguments.display());
    let start = Instant::now();
    let finished = match spawn_and_wait(command, limit, is_done) {
        Ok(finished) => finished,
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            return Err(Error::out_of("threads or processes", cause));
        }
        Err(cause) => {
            let error = Error::of_exhaustion(&cause)
                .unwrap_or_else(|| Error::machine(format!("cannot run {program}: {cause}")));
            debug!("{error}");
            return Err(error);
        }
    };
    let elapsed = start.elapsed();
    match finished.status {
        Some(status) => debug!("{program} ended after {elapsed:.1?} with {status}"),
        None if is_done() => {
            debug!("{program} was stopped after {elapsed:.1?}, with its work done")
        }
        None => debug!("{program} timed out after {elapsed:.1?} and was killed"),
    }
    Ok(finished)
}

fn spawn_and_wait(
    mut command: Command,
    limit: Duration,
    is_done: &dyn Fn() -> bool,
) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer);
    let mut collector = OutputCollector::start(reader)?;
    let mut group = ProcessGroup::spawn(command)?;

    let start = Instant::now();
    let status = loop {
        collector.poll();
        if let Some(status) = group.try_wait()? {
            break Some(status);
        }
        if start.elapsed() > limit || is_done() {
            group.kill();
            break None;
        }
    };
    Ok(Finished {
        status,
        output: collector.finish(),
    })
}

/// Runs a quick query such as `gcc --version`, and returns what it printed if it succeeded.
pub fn output_of(program: impl AsRef<OsStr>, arguments: &[&str], vars: &Vars) -> Option<String> {
    let mut query = command(program, vars);
    query.args(arguments).env("LC_ALL", "C");
    let finished = run(query, QUERY_LIMIT).ok()?;
    if !finished.succeeded() {
        return None;
    }
    Some(finished.output)
}
