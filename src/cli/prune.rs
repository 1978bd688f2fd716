//! `setup-cuda prune` and `setup-cuda uninstall`.

use super::limits::Limits;
use super::{Root, Terminal, print};
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::model::{Package, Platform, Spec};
use crate::request::Context;
use crate::store::Store;
use crate::store::prune::{InstalledToolkit, Pruner};
use crate::toolkit::{self, Receipt};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rule").required(true).multiple(true))]
pub struct PruneArgs {
    #[command(flatten)]
    limits: Limits,

    #[command(flatten)]
    root: Root,
}

#[derive(clap::Args)]
pub struct UninstallArgs {
    /// A version or range, or a name from `list --installed`
    #[arg(value_name = "VERSION", required_unless_present = "all")]
    toolkits: Vec<String>,

    /// Remove every toolkit
    #[arg(long, conflicts_with = "toolkits")]
    all: bool,

    /// Only toolkits for this platform
    #[arg(long)]
    platform: Option<String>,

    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    root: Root,
}

pub fn prune(args: &PruneArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = args.root.settings(vars)?;
    let context = Context::new(&settings, vars, terminal);
    let Some(mut pruner) = pruner(&context.store, args.limits.dry_run, terminal)? else {
        return Ok(());
    };
    pruner.prune(args.limits.older_than, args.limits.max_size)?;
    pruner
        .in_use
        .iter()
        .for_each(|name| terminal.info(&format!("Keeping {name}, which is in use")));
    finish(&pruner, args.limits.dry_run, &context)
}

pub fn uninstall(args: &UninstallArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = args.root.settings(vars)?;
    let context = Context::new(&settings, vars, terminal);
    let platform = args.platform.as_deref().map(Platform::parse).transpose()?;
    let pruner = pruner(&context.store, args.dry_run, terminal)?;
    let mut installed = Receipt::all(&context.store);
    installed
        .retain(|(_, receipt)| platform.is_none_or(|platform| platform == receipt.plan.platform));
    let mut doomed: Vec<_> = installed
        .iter()
        .filter(|_| args.all)
        .map(|(dir, _)| dir)
        .collect();
    for typed in &args.toolkits {
        doomed.extend(named(typed, &installed)?);
    }
    doomed.sort();
    doomed.dedup();
    let Some(mut pruner) = pruner else {
        return Ok(());
    };
    doomed
        .into_iter()
        .try_for_each(|dir| pruner.remove_toolkit(dir))?;
    finish(&pruner, args.dry_run, &context)?;
    match pruner.in_use.is_empty() {
        true => Ok(()),
        false => Err(Error::machine(format!("in use, and not removed: {}", text::list(&pruner.in_use)))
            .hint("try again when the job or command has ended; a dead job's lease is a file in the root's `leases` folder")),
    }
}

fn named<'a>(
    typed: &str,
    installed: &'a [(std::path::PathBuf, Receipt)],
) -> Result<Vec<&'a std::path::PathBuf>> {
    let spec = Spec::parse(typed, "CUDA").ok();
    // `latest` matches every release, and surely means one.
    let newest = installed
        .iter()
        .map(|(_, receipt)| &receipt.plan.release)
        .max()
        .filter(|_| spec == Some(Spec::default()));
    let is_named = |(dir, receipt): &&(std::path::PathBuf, Receipt)| match &spec {
        Some(spec) => {
            spec.matches(&receipt.plan.release)
                && newest.is_none_or(|newest| *newest == receipt.plan.release)
        }
        None => files::name_of(dir) == files::name_of(text::unquoted(typed).as_ref()),
    };
    let found: Vec<_> = installed
        .iter()
        .filter(is_named)
        .map(|(dir, _)| dir)
        .collect();
    match found.is_empty() {
        true => Err(
            Error::request(format!("no installed toolkit matches `{typed}`"))
                .hint("`setup-cuda list --installed` shows them"),
        ),
        false => Ok(found),
    }
}

/// `None` for a folder that was never a root, in which nothing is ours to delete.
fn pruner<'a>(store: &'a Store, dry_run: bool, terminal: &Terminal) -> Result<Option<Pruner<'a>>> {
    if !store.exists() {
        terminal.info(&format!(
            "Nothing is installed in {}",
            store.root().display()
        ));
        return Ok(None);
    }
    let holder = |dir: std::path::PathBuf| {
        let packages = Receipt::read(&dir)
            .ok()?
            .into_iter()
            .flat_map(|receipt| receipt.plan.packages);
        Some(InstalledToolkit {
            keys: packages.map(|package| Package::key(&package)).collect(),
            dir,
        })
    };
    let toolkits = || {
        files::children(&store.toolkits())
            .into_iter()
            .filter(|dir| Store::is_ours(dir))
            .filter_map(holder)
            .collect()
    };
    Pruner::new(store, dry_run, terminal, toolkits).map(Some)
}

fn finish(pruner: &Pruner, dry_run: bool, context: &Context) -> Result<()> {
    if !dry_run {
        toolkit::unlink_standard_paths(context);
    }
    pruner
        .removed
        .iter()
        .try_for_each(|name| print(text::printable(name)))?;
    context.reporter.info(&format!(
        "{} {}",
        if dry_run { "Would free" } else { "Freed" },
        text::size(pruner.freed)
    ));
    Ok(())
}
