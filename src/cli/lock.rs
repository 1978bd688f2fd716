//! `setup-cuda lock`.

use super::{Terminal, ToolkitArgs, print};
use crate::base::budget::map_parallel;
use crate::base::error::{Error, IoResult, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Op, Package, Plan, Recipe, Spec, Version};
use crate::ops::resolve;
use crate::request::{Context, Inputs, Request, non_empty};
use crate::select::lockfile;
use crate::source::{installer, wheels};

#[derive(clap::Args)]
#[command(mut_arg("lockfile", |arg| arg.short('o').visible_alias("output").help("The file to write, or - [default: cuda.lock]")))]
pub struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let inputs = args.toolkit.inputs();
    let output = non_empty(&inputs.lockfile).unwrap_or("cuda.lock");
    let mut requests = Request::for_each_platform(
        &Inputs {
            lockfile: None,
            ..inputs.clone()
        },
        vars,
    )?;
    let mut plans: Vec<Plan> = Vec::new();
    for request in &mut requests {
        if let Some(first) = plans.first() {
            // One release for all, even if the index changes meanwhile.
            request.version = Some(Spec::of(Op::Is, first.release.clone()));
        }
        let context = Context::new(&request.settings, vars, terminal);
        plans.push(resolve::try_sources(request, &context, |plan| {
            with_all_digests(plan, &context)
        })?);
    }
    let Some(request) = requests.first() else {
        return Ok(());
    };
    let summary = text::list(
        plans
            .iter()
            .map(|plan| format!("CUDA {} for {}", plan.release, plan.platform)),
    );
    let content = lockfile::to_text(request, plans)?;
    if output == "-" || request.dry_run {
        return print(content.trim_end());
    }
    let path = crate::base::files::user_path("lockfile", output)?;
    if path.exists()
        && !text::read_user_file(&path, "lockfile")
            .is_ok_and(|old| old.trim().is_empty() || old.contains("lockfile-version"))
    {
        return Err(
            Error::request(format!("{} exists, and is not a lockfile", path.display()))
                .hint("name another file"),
        );
    }
    files::write_atomic(&path, content.as_bytes())?;
    terminal.info(&format!("Locked {summary} in {}", path.display()));
    Ok(())
}

fn with_all_digests(mut plan: Plan, context: &Context) -> Result<Plan> {
    if plan.external.is_some() {
        return Err(Error::unavailable(format!(
            "the `{}` source cannot be locked, since its files are the machine's",
            plan.source
        ))
        .hint("use `redist`, `wheels` or `installer`"));
    }
    plan.packages = map_parallel(&plan.packages, 4, |package| {
        complete(package.clone(), &plan.release, context)
    })?;
    Ok(plan)
}

/// Learns the digests that a plan leaves to the install, downloading where nothing else tells.
fn complete(mut package: Package, release: &Version, context: &Context) -> Result<Package> {
    if package.is_installer() {
        let known = package
            .downloads
            .iter()
            .enumerate()
            .map(|(n, download)| installer::with_digest(download, release, n > 0, context));
        package.downloads = known.filter_map(Result::transpose).collect::<Result<_>>()?;
    }
    for position in 0..package.downloads.len() {
        if package.downloads[position].has_digest() {
            continue;
        }
        context
            .reporter
            .info(&format!("Downloading {} to learn its digest", package.name));
        let observed = match &package.recipe {
            Recipe::Wheel(project) => {
                let dir =
                    tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
                wheels::download(&package, project, dir.path(), context)?.1
            }
            _ => context
                .fetcher
                .open(&package.downloads[position], &|_| Ok(()))?
                .finish()?,
        };
        let download = &mut package.downloads[position];
        (download.sha256, download.size) = (Some(observed.sha256), Some(observed.size));
    }
    Ok(package)
}
