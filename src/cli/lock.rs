//! `setup-cuda lock`.

use clap::Arg;

use super::args::ToolkitArgs;
use super::output::print;
use super::terminal::Terminal;
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::Plan;
use crate::ops::lock::{self, Locked};
use crate::request::cuda_version::DEFAULT_LOCKFILE;
use crate::request::{boolean, check_input, non_empty};

const STANDARD_OUTPUT: &str = "-";

#[derive(clap::Args)]
#[command(mut_arg("lockfile", as_output))]
pub struct LockArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Write nothing, and fail if the file would lock something else
    #[arg(long)]
    check: bool,
}

/// Here `--lockfile` names the file to write, not one to read.
fn as_output(lockfile: Arg) -> Arg {
    lockfile
        .short('o')
        .visible_alias("output")
        .help("The file to write, or - [default: cuda.lock]")
}

pub fn run(args: &LockArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let mut inputs = args.toolkit.inputs()?;
    let output = inputs.lockfile.take();
    let is_dry_run = boolean("dry-run", &inputs.dry_run, false)?;
    let file = match non_empty(&output).unwrap_or(DEFAULT_LOCKFILE) {
        STANDARD_OUTPUT => None,
        typed => {
            check_input("lockfile", typed)?;
            Some(files::user_path("lockfile", typed)?)
        }
    };
    let Locked {
        lockfile,
        is_unchanged,
    } = lock::resolve(&inputs, file.as_deref(), vars, terminal)?;
    let locked = text::list(lockfile.plans.iter().map(describe));
    match file {
        None if args.check => {
            return Err(Error::request("`--check` needs a file, and `-` is none"));
        }
        Some(file) if args.check && is_unchanged => {
            terminal.info(&format!("{} is up to date", file.display()))
        }
        Some(file) if args.check => {
            let error = Error::machine(format!("{} is not up to date", file.display()));
            return Err(error.hint("run `setup-cuda lock` without `--check`, and commit the file"));
        }
        Some(file) if !is_dry_run => {
            lock::write(&lockfile, &file)?;
            terminal.info(&format!("Locked {locked} in {}", file.display()));
        }
        _ => print(lockfile.to_text()?.trim_end())?,
    }
    Ok(())
}

fn describe(plan: &Plan) -> String {
    format!("CUDA {} for {}", plan.release, plan.platform)
}
