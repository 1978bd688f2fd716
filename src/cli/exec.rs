//! `setup-cuda exec`.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use super::args::ToolkitArgs;
use super::terminal::Terminal;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::vars::Vars;
use crate::ops::find::{self, Opened};
use crate::ops::install;
use crate::request::{Context, Request};
use crate::store::{Lease, Receipt};
use crate::toolkit::environment::{self, Environment};

#[derive(clap::Args)]
pub struct ExecArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// The command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &ExecArgs, vars: &Vars, terminal: &Terminal) -> Result<ExitCode> {
    let request = Request::new(&args.toolkit.inputs()?, vars)?;
    if request.dry_run {
        let error = Error::request("`exec` has no dry run");
        return Err(error.hint("use `setup-cuda install --dry-run`"));
    }
    let Opened {
        toolkit,
        readiness,
        lease,
    } = open_or_install(&request, vars, terminal)?;
    let environment = environment::of(&toolkit, &readiness, &request.exports, None, vars);

    let name = args.command.first().cloned().unwrap_or_default();
    let mut command = Command::new(locate(&name, &environment, vars));
    command.args(args.command.iter().skip(1));
    environment.apply(&mut command);
    hand_over(command, lease.as_ref()).map_err(|cause| {
        Error::machine(format!("cannot run {}: {cause}", name.display()))
            .hint("check its name, and PATH")
    })
}

/// Installs a toolkit only if there is none, and the request says which.
fn open_or_install(request: &Request, vars: &Vars, terminal: &Terminal) -> Result<Opened> {
    let names_release = request.version.is_some() || request.lockfile.is_some();
    // An install would change that toolkit for good.
    let is_taken = request
        .install_dir
        .iter()
        .any(|dir| Receipt::path(dir).exists());
    match find::open(None, request, vars, terminal) {
        Err(error) if error.kind == ErrorKind::Unavailable && names_release && !is_taken => {
            let context = Context::new(&request.settings, vars, terminal);
            let installed = install::run(request, &context)?;
            Ok(Opened {
                toolkit: installed.toolkit,
                readiness: installed.readiness,
                lease: installed.lease,
            })
        }
        result => result.inspect(|opened| opened.readiness.report(terminal)),
    }
}

/// Windows would look in this program's folder and the system's before the new PATH.
fn locate(name: &OsStr, environment: &Environment, vars: &Vars) -> PathBuf {
    if cfg!(windows)
        && let Some(name) = name.to_str()
        && let Some(program) = environment.applied_to(vars).which(name)
    {
        return program;
    }
    name.into()
}

/// Turns into the command, so that signals and the exit code are its own.
#[cfg(unix)]
fn hand_over(mut command: Command, lease: Option<&Lease>) -> std::io::Result<ExitCode> {
    use std::os::unix::process::CommandExt;
    if let Some(lease) = lease {
        lease.keep_across_exec();
    }
    Err(command.exec())
}

#[cfg(windows)]
fn hand_over(mut command: Command, _lease: Option<&Lease>) -> std::io::Result<ExitCode> {
    // An ExitCode holds only a byte.
    std::process::exit(command.status()?.code().unwrap_or(1))
}
