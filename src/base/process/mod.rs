//! Starting other programs: without the job's secrets, under a time limit, and never outliving us.

mod family;

use std::ffi::OsStr;
use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use self::family::Family;
pub use self::family::end_children_on_signals;
use super::error::{Error, Result};
use super::vars::Vars;

/// How much of a program's output is kept: the end, where the reason for a failure is.
const KEPT_OUTPUT: usize = 1 << 20;

/// A command that inherits the environment, less tokens and action inputs.
pub fn command(program: impl AsRef<OsStr>, vars: &Vars) -> Command {
    let mut command = Command::new(program);
    for (name, _) in vars.iter().filter(|(name, _)| is_secret(name)) {
        command.env_remove(name);
    }
    command
}

/// Like [`command`], through sudo unless we are root. sudo never asks for a password.
pub fn as_root(program: &str, limit: Duration, vars: &Vars) -> Result<Command> {
    if crate::base::files::is_root() {
        return Ok(command(program, vars));
    }
    let error = || {
        Error::unavailable(format!(
            "running {program} needs root, and this machine has no sudo"
        ))
    };
    let mut sudo = command(vars.which("sudo").ok_or_else(error)?, vars);
    // sudo clears the environment.
    let proxies = vars
        .iter()
        .filter(|(name, _)| name.to_lowercase().ends_with("_proxy"))
        .map(|(name, _)| name);
    let proxies = proxies.collect::<Vec<_>>().join(",");
    sudo.arg("-n")
        .args((!proxies.is_empty()).then(|| format!("--preserve-env={proxies}")));
    // We may not signal root's processes, so the time limit goes with them.
    sudo.args([
        "timeout",
        "--kill-after=5",
        &limit.as_secs().max(1).to_string(),
        program,
    ]);
    Ok(sudo)
}

fn is_secret(name: &str) -> bool {
    ["ACTIONS_", "INPUT_", "STATE_", "SETUP_CUDA_MIRROR"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN"].contains(&name)
}

pub struct Finished {
    /// `None` if it was killed at its time limit.
    pub status: Option<ExitStatus>,
    /// Standard output and standard error together.
    pub output: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Adds the end of the output to `error`.
    pub fn explain(&self, error: Error) -> Error {
        last_lines(&self.output)
            .into_iter()
            .fold(error, Error::detail)
    }
}

pub fn last_lines(text: &str) -> Vec<String> {
    let lines = text
        .lines()
        .rev()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
        .take(12);
    let mut lines: Vec<_> = lines
        .map(|line| format!("| {}", line.chars().take(400).collect::<String>()))
        .collect();
    lines.reverse();
    lines
}

/// Runs to the end or to `limit`, at which the program and its children are killed.
pub fn run(mut command: Command, limit: Duration) -> Result<Finished> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |cause| Error::machine(format!("cannot run {program}: {cause}"));
    let (mut reader, writer) = std::io::pipe().map_err(failed)?;
    command
        .stdin(Stdio::null())
        .stdout(writer.try_clone().map_err(failed)?)
        .stderr(writer);
    let mut family = Family::spawn(command).map_err(failed)?;

    let (sender, received) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            if sender.send(buffer[..length].to_vec()).is_err() {
                return;
            }
        }
    });
    let mut output = Vec::new();
    let mut keep = |bytes: Vec<u8>| {
        output.extend(bytes);
        if output.len() > 2 * KEPT_OUTPUT {
            output.drain(..KEPT_OUTPUT);
        }
    };
    let start = Instant::now();
    let status = loop {
        match received.recv_timeout(Duration::from_millis(20)) {
            Ok(bytes) => keep(bytes),
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                std::thread::sleep(Duration::from_millis(1))
            }
            Err(mpsc::RecvTimeoutError::Timeout) => {}
        }
        let status = family.child.try_wait().map_err(failed)?;
        if status.is_some() || start.elapsed() > limit {
            break status;
        }
    };
    if status.is_none() {
        family.kill();
    }
    // A grandchild may hold the pipe open, so its end is not waited for.
    std::iter::from_fn(|| received.recv_timeout(Duration::from_millis(200)).ok())
        .take(1000)
        .for_each(keep);
    Ok(Finished {
        status,
        output: String::from_utf8_lossy(&output).into_owned(),
    })
}

/// What a quick question to a program printed, if it was answered.
pub fn output_of(program: impl AsRef<OsStr>, arguments: &[&str], vars: &Vars) -> Option<String> {
    let mut question = command(program, vars);
    question.args(arguments).env("LC_ALL", "C");
    run(question, Duration::from_secs(30))
        .ok()
        .filter(Finished::succeeded)
        .map(|finished| finished.output)
}
