//! `setup-cuda exec`.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use super::{Terminal, ToolkitArgs};
use crate::base::error::{Error, Result};
use crate::base::vars::Vars;
use crate::ops::{find, install};
use crate::request::{Context, Request};
use crate::store::Lease;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<ExitCode> {
    let request = Request::new(&args.toolkit.inputs(), vars)?;
    if request.dry_run {
        return Err(
            Error::request("`exec` has no dry run").hint("use `setup-cuda install --dry-run`")
        );
    }
    let context = Context::new(&request.settings, vars, terminal);
    let outcome = match find::find(&request, &context)? {
        Some(found) => find::open(found, &request, &context)?,
        None if request.version.is_some() || request.lockfile.is_some() => {
            install::run(&request, &context)?
        }
        None => return Err(find::none_found(&request)),
    };
    let (environment, mut vars) = (outcome.environment(&request, None, &context), vars.clone());
    environment
        .variables
        .iter()
        .for_each(|(name, value)| vars.set(name, value.clone()));

    let name = args.command.first().cloned().unwrap_or_default();
    // Windows would look in this program's folder and the system's before the new PATH.
    let mut command = Command::new(
        name.to_str()
            .filter(|_| cfg!(windows))
            .and_then(|name| vars.which(name))
            .unwrap_or(name.clone().into()),
    );
    command.args(args.command.iter().skip(1));
    for (name, value) in &environment.variables {
        if value.is_empty() {
            command.env_remove(name)
        } else {
            command.env(name, value)
        };
    }
    hand_over(command, outcome.lease.as_ref()).map_err(|cause| {
        Error::machine(format!("cannot run {}: {cause}", name.display()))
            .hint("check its name, and PATH")
    })
}

/// Turns into the command, so that signals and the exit code are its own.
#[cfg(unix)]
fn hand_over(mut command: Command, lease: Option<&Lease>) -> std::io::Result<ExitCode> {
    lease.inspect(|lease| lease.keep_across_exec());
    Err(std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(windows)]
fn hand_over(mut command: Command, _lease: Option<&Lease>) -> std::io::Result<ExitCode> {
    // An ExitCode holds only a byte.
    std::process::exit(command.status()?.code().unwrap_or(1))
}
