//! `setup-cuda lock`.

use clap::Arg;

use super::args::ToolkitArgs;
use super::output::print;
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::Plan;
use crate::ops::lock::{self, Outcome};
use crate::request::{Request, non_empty};

const DEFAULT_FILE: &str = "cuda.lock";
const STANDARD_OUTPUT: &str = "-";

#[derive(clap::Args)]
#[command(mut_arg("lockfile", as_output))]
pub struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,
}

/// Here `--lockfile` names the file to write, not one to read.
fn as_output(lockfile: Arg) -> Arg {
    lockfile
        .short('o')
        .visible_alias("output")
        .help("The file to write, or - [default: cuda.lock]")
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let mut inputs = args.toolkit.inputs()?;
    let output = inputs.lockfile.take();
    let requests = Request::for_each_platform(&inputs, vars)?;
    let file = match non_empty(&output).unwrap_or(DEFAULT_FILE) {
        STANDARD_OUTPUT => None,
        typed => Some(files::user_path("lockfile", typed)?),
    };
    match lock::run(&requests, file, vars, terminal)? {
        Outcome::NotWritten { content } => print(content.trim_end()),
        Outcome::Written { file, plans } => {
            let locked = text::list(plans.iter().map(describe));
            terminal.info(&format!("Locked {locked} in {}", file.display()));
            Ok(())
        }
    }
}

fn describe(plan: &Plan) -> String {
    format!("CUDA {} for {}", plan.release, plan.platform)
}
