//! `setup-cuda install`.

use std::time::Instant;

use super::args::ToolkitArgs;
use super::output::{print_json, print_text};
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::cache;
use crate::model::Download;
use crate::ops::install::{self, outputs};
use crate::request::{Context, Request, cuda_version};

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Print the action's outputs as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &InstallArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let start = Instant::now();
    let mut inputs = args.toolkit.inputs()?;
    cuda_version::follow_project(&mut inputs, terminal);
    let request = Request::new(&inputs, vars)?;
    let context = Context::new(&request.settings, vars, terminal);
    let outcome = install::run(&request, &context)?;
    // A command has no post step, so it saves to the cache itself.
    if let Some(unsaved) = &outcome.unsaved {
        cache::save(unsaved, &context);
    }

    let plan = &outcome.toolkit.as_fetched;
    if !request.dry_run {
        terminal.info(&format!(
            "CUDA {} is ready ({:.1} s). `setup-cuda env` prints its variables.",
            plan.release,
            start.elapsed().as_secs_f64()
        ));
    }
    if args.json {
        return print_json(&outputs::of(&outcome, &request, &context).into());
    }
    if request.dry_run {
        for download in plan.downloads() {
            print_text(&to_line(download))?;
        }
    }
    print_text(&outcome.toolkit.dir().to_string_lossy())
}

fn to_line(download: &Download) -> String {
    let size = download.size.map(text::size).unwrap_or_default();
    format!(
        "{:26} {:14} {size:>9}  {}",
        download.name, download.version, download.verified_by
    )
}
