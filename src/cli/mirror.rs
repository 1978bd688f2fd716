//! `setup-cuda mirror`.

use clap::Arg;

use super::args::names_components;
use super::output::print_text;
use super::terminal::Terminal;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::vars::Vars;
use crate::model::{Plan, Spec};
use crate::ops::mirror;
use crate::request::{Inputs, Request};

#[derive(clap::Args)]
#[command(mut_arg("mirror", as_origin))]
pub struct MirrorArgs {
    /// The folder to fill or add to
    #[arg(value_name = "DIR")]
    dir: String,

    /// The releases to copy, each as for `install`, and any components
    #[arg(value_name = "VERSION")]
    releases: Vec<String>,

    #[command(flatten)]
    inputs: Inputs,
}

/// Here `--mirror` names the mirror to copy from, not the one to fill.
fn as_origin(mirror: Arg) -> Arg {
    mirror
        .visible_alias("from")
        .help("Copy from this URL or folder, not from NVIDIA")
}

pub fn run(args: &MirrorArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let has_version = !args.releases.is_empty() || args.inputs.cuda_version.is_some();
    if !has_version && Spec::parse_cuda(&args.dir).is_ok() {
        let message = format!(
            "`{}` looks like a version, and the folder comes first",
            args.dir
        );
        return Err(Error::request(message).hint("write `setup-cuda mirror DIR VERSION...`"));
    }
    let dir = files::user_path("mirror", &args.dir)?;
    let requests = requests(args, vars)?;
    let plans = mirror::run(&requests, &dir, vars, terminal)?;
    if !requests.iter().any(|request| request.dry_run) {
        return print_text(&dir.to_string_lossy());
    }
    let downloads = plans.iter().flat_map(Plan::downloads);
    for url in downloads.filter_map(|download| download.url.as_ref()) {
        print_text(url)?;
    }
    Ok(())
}

/// One request for each release and platform.
fn requests(args: &MirrorArgs, vars: &Vars) -> Result<Vec<Request>> {
    let words = args.releases.iter().cloned();
    let (names, releases): (Vec<_>, Vec<_>) = words.partition(|word| names_components(word));
    let mut inputs = args.inputs.clone();
    inputs.components.extend(names);
    if releases.is_empty() {
        return Request::for_each_platform(&inputs, vars);
    }
    let mut requests = Vec::new();
    for release in releases.into_iter().chain(args.inputs.cuda_version.clone()) {
        inputs.cuda_version = Some(release);
        requests.extend(Request::for_each_platform(&inputs, vars)?);
    }
    Ok(requests)
}
