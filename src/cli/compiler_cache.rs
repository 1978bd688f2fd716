//! `setup-cuda compiler-cache`.

use serde_json::json;

use super::args::ToolkitArgs;
use super::output::{print_json, print_text};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::ops::compiler_cache;
use crate::request::Request;

#[derive(clap::Args)]
pub struct CompilerCacheArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Then start counting afresh. The results stay
    #[arg(long)]
    reset: bool,

    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &CompilerCacheArgs, vars: &Vars) -> Result<()> {
    let request = Request::new(&args.toolkit.inputs()?, vars)?;
    let task = compiler_cache::find(&request, vars)?;
    let report = compiler_cache::report_of(&task);
    if args.reset {
        compiler_cache::reset(&task)?;
    }
    if args.json {
        return print_json(&json!(report));
    }
    for line in report.sentences() {
        print_text(&line)?;
    }
    for file in &report.slowest {
        let seconds = file.cost.seconds;
        print_text(&format!(
            "{seconds:8.1} s  {:>9}  {}",
            file.memory(),
            file.source
        ))?;
    }
    Ok(())
}
