//! The terminal's front. Results go to standard output, and progress to standard error.

mod args;
mod bundle;
mod cache;
mod compiler_cache;
mod container;
mod doctor;
mod env;
mod exec;
mod install;
mod limits;
mod list;
mod lock;
mod mirror;
mod output;
mod prune;
mod spelling;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::output::print;
use self::terminal::Terminal;
use crate::base::error::{EXIT_BAD_REQUEST, Result};
use crate::base::log;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;

/// Installs a verified CUDA toolkit in seconds, without root
#[derive(Parser)]
#[command(name = "setup-cuda", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Write a debug log to standard error [env: SETUP_CUDA_LOG]
    #[arg(short, long, global = true, help_heading = "Global options")]
    // This lets people repeat it, as in `-vv`.
    #[arg(overrides_with = "verbose")]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Install a toolkit
    Install(install::InstallArgs),
    /// Print the variables for an installed toolkit
    Env(env::EnvArgs),
    /// Run a command with a toolkit's variables
    Exec(exec::ExecArgs),
    /// Copy the toolkit's libraries that your programs need into a folder
    Bundle(bundle::BundleArgs),
    /// List releases, components or installed toolkits
    List(list::ListArgs),
    /// Check that a build will work
    Doctor(doctor::DoctorArgs),
    /// Show the compiler cache's hits and misses, and the slowest files
    CompilerCache(compiler_cache::CompilerCacheArgs),
    /// Write a lockfile for one or more platforms
    Lock(lock::LockArgs),
    /// Copy releases into a folder that can serve as a mirror
    Mirror(mirror::MirrorArgs),
    /// Remove installed toolkits
    Uninstall(prune::UninstallArgs),
    /// Remove toolkits and packages by age or total size
    Prune(prune::PruneArgs),
    /// List or prune a repository's Actions cache
    Cache(cache::CacheArgs),
    /// Print a variable for a build in cibuildwheel's container
    #[command(name = crate::ops::container::COMMAND, hide = true)]
    InContainer { name: String },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
}

pub fn main(arguments: impl Iterator<Item = OsString>, vars: &Vars) -> ExitCode {
    let arguments = spelling::mark_exclusions(spelling::mark_command(arguments.collect()));
    let cli = match Cli::try_parse_from(spelling::join_switch_values(arguments.into_iter())) {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(error) => {
            // It repeats the argument, which may be a URL with a password.
            let terminal = Terminal::new();
            for line in error.to_string().lines() {
                terminal.info(line);
            }
            return ExitCode::from(EXIT_BAD_REQUEST);
        }
    };
    if cli.verbose || log::is_requested(vars) {
        log::start(vars);
    }
    let terminal = Terminal::new();
    match run(cli.command, vars, &terminal) {
        Ok(code) => code,
        Err(error) => {
            terminal.error(&error);
            ExitCode::from(error.exit_code())
        }
    }
}

fn run(command: Command, vars: &Vars, terminal: &Terminal) -> Result<ExitCode> {
    match command {
        // These two choose their own exit codes.
        Command::Exec(args) => return exec::run(&args, vars, terminal),
        Command::Doctor(args) => return doctor::run(&args, vars),

        Command::Install(args) => install::run(&args, vars, terminal)?,
        Command::Env(args) => env::run(&args, vars, terminal)?,
        Command::Bundle(args) => bundle::run(&args, vars, terminal)?,
        Command::InContainer { name } => container::run(&name, vars, terminal)?,
        Command::List(args) => list::run(&args, vars, terminal)?,
        Command::CompilerCache(args) => compiler_cache::run(&args, vars)?,
        Command::Lock(args) => lock::run(&args, vars, terminal)?,
        Command::Mirror(args) => mirror::run(&args, vars, terminal)?,
        Command::Uninstall(args) => prune::uninstall(&args, vars, terminal)?,
        Command::Prune(args) => prune::prune(&args, vars, terminal)?,
        Command::Cache(args) => cache::run(&args, vars, terminal)?,
        Command::Completions { shell } => print_completions(shell)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "setup-cuda", &mut script);
    print(String::from_utf8_lossy(&script).trim_end())
}
