//! `setup-cuda install`.

use std::time::Instant;

use super::{Terminal, ToolkitArgs, print, print_json};
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::cache;
use crate::ops::install::{self, outputs};
use crate::request::{Context, Request};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Print the action's outputs as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let start = Instant::now();
    let request = Request::new(&args.toolkit.inputs(), vars)?;
    let context = Context::new(&request.settings, vars, terminal);
    let outcome = install::run(&request, &context)?;
    // A command has no post step to leave this to.
    outcome
        .unsaved
        .iter()
        .for_each(|unsaved| cache::save(unsaved, &context));

    let (plan, dir) = (
        &outcome.toolkit.plan,
        outcome.toolkit.dir().to_string_lossy(),
    );
    if !request.dry_run {
        let seconds = start.elapsed().as_secs_f64();
        terminal.info(&format!(
            "CUDA {} is ready ({seconds:.1} s). `setup-cuda env` prints its variables.",
            plan.release
        ));
    }
    if args.json {
        return print_json(&outputs::of(&outcome, &context).into(), true);
    }
    for download in plan.downloads().filter(|_| request.dry_run) {
        let size = download.size.map(text::size).unwrap_or_default();
        print(format!(
            "{:26} {:14} {size:>9}  {}",
            download.name, download.version, download.verified_by
        ))?;
    }
    print(text::printable(&dir))
}
