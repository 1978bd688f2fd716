//! `setup-cuda mirror`.

use super::{Terminal, print};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::vars::Vars;
use crate::ops::mirror::MirrorWriter;
use crate::ops::resolve;
use crate::request::{Context, Inputs, Request};
use crate::store::Documents;

#[derive(clap::Args)]
#[command(mut_arg("mirror", |arg| arg.visible_alias("from").help("Copy from this URL or folder, not from NVIDIA")))]
pub struct Args {
    /// The folder to fill or add to
    #[arg(value_name = "DIR")]
    dir: String,

    /// The releases to copy, each as for `install`
    #[arg(value_name = "VERSION", conflicts_with = "cuda_version")]
    releases: Vec<String>,

    #[command(flatten)]
    inputs: Inputs,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    if args.releases.is_empty()
        && args.inputs.cuda_version.is_none()
        && crate::model::Spec::parse(&args.dir, "CUDA").is_ok()
    {
        let error = Error::request(format!(
            "`{}` looks like a version, and the folder comes first",
            args.dir
        ));
        return Err(error.hint("write `setup-cuda mirror DIR VERSION...`"));
    }
    let dir = crate::base::files::user_path("mirror", &args.dir)?;
    let mut versions: Vec<_> = args.releases.iter().cloned().map(Some).collect();
    if versions.is_empty() {
        versions.push(args.inputs.cuda_version.clone());
    }
    let mut requests = Vec::new();
    for cuda_version in versions {
        requests.extend(Request::for_each_platform(
            &Inputs {
                cuda_version,
                ..args.inputs.clone()
            },
            vars,
        )?);
    }
    let Some(first) = requests.first() else {
        return Ok(());
    };
    let context = Context {
        documents: Documents::uncached(),
        ..Context::new(&first.settings, vars, terminal)
    };
    // All are resolved first, so that a bad request fails before any download.
    let plans = requests
        .iter()
        .map(|request| resolve::try_sources(request, &context, MirrorWriter::accept));
    let plans = plans.collect::<Result<Vec<_>>>()?;
    if first.dry_run {
        return plans
            .iter()
            .flat_map(|plan| plan.downloads())
            .flat_map(|download| &download.url)
            .try_for_each(print);
    }
    MirrorWriter::new(&dir, &context).add(&plans)?;
    print(text::printable(&dir.to_string_lossy()))
}
