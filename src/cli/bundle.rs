//! `setup-cuda bundle`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::output::{print_json, print_text};
use super::terminal::Terminal;
use crate::base::error::{IoResult, Result};
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::ops::bundle::{self, BundleOutcome, BundleRequest, BundledFile};
use crate::request::{Inputs, Request, Selection};

#[derive(clap::Args)]
pub struct BundleArgs {
    /// The programs and libraries that you have built
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// The folder to copy NVIDIA's libraries into
    #[arg(long, value_name = "DIR")]
    to: PathBuf,

    /// The libraries that the programs load by name, such as nvrtc
    #[arg(long, value_name = "NAMES")]
    components: Vec<String>,

    /// Show what would be copied, but fetch and copy nothing
    #[arg(long)]
    dry_run: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,

    /// The release of the toolkit [default: the one in CUDA_PATH, else the one used last]
    #[arg(long, value_name = "VERSION")]
    cuda_version: Option<String>,

    /// The platform of the toolkit [default: this machine]
    #[arg(long)]
    platform: Option<String>,

    /// The folder of the toolkit, if it was installed with this flag
    #[arg(long, value_name = "DIR")]
    install_dir: Option<String>,

    /// The folder for the store and the toolkits [env: SETUP_CUDA_ROOT]
    #[arg(long, value_name = "DIR")]
    root: Option<String>,

    /// A URL or folder to fetch link-only libraries from [env: SETUP_CUDA_MIRROR]
    #[arg(long, value_name = "URL")]
    mirror: Option<String>,
}

pub fn run(args: &BundleArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    // No version file counts: the job may have built with another release than the project's.
    let any_release = || "latest".to_owned();
    let inputs = Inputs {
        cuda_version: Some(args.cuda_version.clone().unwrap_or_else(any_release)),
        platform: Vec::from_iter(args.platform.clone()),
        install_dir: args.install_dir.clone(),
        root: args.root.clone(),
        mirror: args.mirror.clone(),
        dry_run: Some(args.dry_run.to_string()),
        ..Inputs::default()
    };
    let absolute = |path: &PathBuf| std::path::absolute(path).cannot("use", path);
    let wanted = BundleRequest {
        files: args.files.iter().map(absolute).collect::<Result<_>>()?,
        to: absolute(&args.to)?,
        extra: Selection::parse(&args.components.join(","))?,
        names_root: args.root.is_some(),
    };
    let outcome = bundle::run(&wanted, &Request::new(&inputs, vars)?, vars, terminal)?;
    report(&outcome, terminal);
    if args.json {
        return print_json(&json!({
            "libraries": Vec::from_iter(outcome.libraries.iter().map(to_json)),
            "licenses": Vec::from_iter(outcome.licences.iter().map(to_json)),
            "to-fetch": outcome.to_fetch,
            "warnings": outcome.warnings,
        }));
    }
    for file in outcome.libraries.iter().chain(&outcome.licences) {
        print_text(&file.to.to_string_lossy())?;
    }
    Ok(())
}

fn report(outcome: &BundleOutcome, terminal: &Terminal) {
    for warning in &outcome.warnings {
        terminal.warn(warning);
    }
    if !outcome.to_fetch.is_empty() {
        let names = text::list(&outcome.to_fetch);
        terminal.info(&format!(
            "A real run would also fetch and copy from {names}, and what that needs."
        ));
    } else if outcome.libraries.is_empty() {
        terminal.info("These files need none of the toolkit's libraries.");
    }
}

fn to_json(file: &BundledFile) -> Value {
    json!({
        "path": file.to.to_string_lossy(),
        "from": file.from.to_string_lossy(),
        "size": file.size,
    })
}
