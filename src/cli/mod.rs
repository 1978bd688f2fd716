//! The terminal's front. Results go to standard output, and progress to standard error.

mod cache;
mod doctor;
mod env;
mod exec;
mod install;
mod limits;
mod list;
mod lock;
mod mirror;
mod prune;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::terminal::Terminal;
use crate::base::error::{Error, Result};
use crate::base::vars::Vars;
use crate::request::{Inputs, Settings};

/// Installs a verified CUDA toolkit in seconds, without root
#[derive(Parser)]
#[command(name = "setup-cuda", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Install a toolkit
    Install(install::Args),
    /// Print the variables for an installed toolkit
    Env(env::Args),
    /// Run a command with a toolkit's variables
    Exec(exec::Args),
    /// List releases, components or installed toolkits
    List(list::Args),
    /// Check that a build will work
    Doctor(doctor::Args),
    /// Write a lockfile for one or more platforms
    Lock(lock::Args),
    /// Copy releases into a folder that can serve as a mirror
    Mirror(mirror::Args),
    /// Remove installed toolkits
    Uninstall(prune::UninstallArgs),
    /// Remove toolkits and packages by age or total size
    Prune(prune::PruneArgs),
    /// List or prune a repository's Actions cache
    Cache(cache::Args),
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

/// The inputs, with the version also as a plain argument.
#[derive(clap::Args)]
struct ToolkitArgs {
    /// The same as --cuda-version
    #[arg(value_name = "VERSION", conflicts_with = "cuda_version")]
    release: Option<String>,

    #[command(flatten)]
    inputs: Inputs,
}

impl ToolkitArgs {
    fn inputs(&self) -> Inputs {
        Inputs {
            cuda_version: self.release.clone().or(self.inputs.cuda_version.clone()),
            ..self.inputs.clone()
        }
    }
}

#[derive(clap::Args)]
struct Root {
    /// The folder for the store and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,
}

impl Root {
    fn settings(&self, vars: &Vars) -> Result<Settings> {
        Settings::new(
            &Inputs {
                root: self.root.clone(),
                ..Inputs::default()
            },
            vars,
        )
    }
}

pub fn main(arguments: impl Iterator<Item = OsString>, vars: &Vars) -> ExitCode {
    let Cli { command } = Cli::parse_from(with_booleans_joined(arguments));
    let terminal = &Terminal::new();

    let done = |result: Result<()>| result.map(|()| ExitCode::SUCCESS);
    let result = match command {
        Command::Install(args) => done(install::run(&args, vars, terminal)),
        Command::Env(args) => done(env::run(&args, vars, terminal)),
        Command::Exec(args) => exec::run(&args, vars, terminal),
        Command::List(args) => done(list::run(&args, vars, terminal)),
        Command::Doctor(args) => doctor::run(&args, vars, terminal),
        Command::Lock(args) => done(lock::run(&args, vars, terminal)),
        Command::Mirror(args) => done(mirror::run(&args, vars, terminal)),
        Command::Uninstall(args) => done(prune::uninstall(&args, vars, terminal)),
        Command::Prune(args) => done(prune::prune(&args, vars, terminal)),
        Command::Cache(args) => done(cache::run(&args, vars, terminal)),
        Command::Completions { shell } => done(completions(shell)),
    };
    result.unwrap_or_else(|error| {
        terminal.error(&error);
        ExitCode::from(error.exit_code())
    })
}

/// A switch takes its value after `=`, so that a version can follow it. People also write
/// `--static-libraries false`, as in a workflow.
fn with_booleans_joined(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let inputs = <Inputs as clap::Args>::augment_args(clap::Command::new(""));
    let is_switch = |word: &OsString| {
        inputs.get_arguments().any(|arg| {
            arg.is_require_equals_set()
                && *word == *format!("--{}", arg.get_long().unwrap_or_default())
        })
    };
    let mut joined: Vec<OsString> = Vec::new();
    for word in arguments {
        let is_value = word.to_str().and_then(crate::request::as_boolean).is_some()
            && !joined.contains(&"--".into());
        match joined.last_mut().filter(|last| is_value && is_switch(last)) {
            Some(switch) => switch.push(format!("={}", word.display())),
            None => joined.push(word),
        }
    }
    joined
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "setup-cuda", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}

/// Writes a line of the result. A reader that has seen enough, such as `head`, is no error.
fn print(line: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout().lock(), "{line}") {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::machine(format!("cannot write the result: {cause}")))
        }
        _ => Ok(()),
    }
}

/// JSON that no runner takes for a workflow command.
fn print_json(value: &serde_json::Value, pretty: bool) -> Result<()> {
    print(
        if pretty {
            format!("{value:#}")
        } else {
            value.to_string()
        }
        .replace("##[", "#\\u0023["),
    )
}
