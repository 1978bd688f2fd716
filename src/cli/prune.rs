//! `setup-cuda prune` and `setup-cuda uninstall`.

use super::args::{RootArg, optional_platform};
use super::limits::{DryRunArg, LimitArgs};
use super::output::print_text;
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::base::text;
use crate::base::vars::Vars;
use crate::ops::prune::{self, Mode, PruneReport, Targets};
use crate::request::Context;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rule").required(true).multiple(true))]
pub struct PruneArgs {
    #[command(flatten)]
    limits: LimitArgs,

    #[command(flatten)]
    root: RootArg,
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

    #[command(flatten)]
    dry_run: DryRunArg,

    #[command(flatten)]
    root: RootArg,
}

pub fn prune(args: &PruneArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = args.root.settings(vars)?;
    let context = Context::new(&settings, vars, terminal);
    let mode = args.limits.mode();
    let Some(report) = prune::prune(&args.limits.limits(), mode, &context)? else {
        return Ok(());
    };
    for name in &report.in_use {
        terminal.info(&format!("Keeping {name}, which is in use"));
    }
    print_report(&report, mode, terminal)
}

pub fn uninstall(args: &UninstallArgs, vars: &Vars, terminal: &Terminal) -> Result<()> {
    let settings = args.root.settings(vars)?;
    let context = Context::new(&settings, vars, terminal);
    let platform = optional_platform(args.platform.as_deref())?;
    let targets = if args.all {
        Targets::All
    } else {
        Targets::Named(&args.toolkits)
    };
    let mode = args.dry_run.mode();
    let Some(report) = prune::uninstall(&targets, platform, mode, &context)? else {
        return Ok(());
    };
    print_report(&report, mode, terminal)?;
    report.require_none_in_use()
}

fn print_report(report: &PruneReport, mode: Mode, terminal: &Terminal) -> Result<()> {
    for name in &report.removed {
        print_text(name)?;
    }
    if report.compiled > 0 {
        terminal.info(&format!("Files of the compiler cache: {}", report.compiled));
    }
    let verb = match mode {
        Mode::Remove => "Freed",
        Mode::DryRun => "Would free",
    };
    terminal.info(&format!("{verb} {}", text::size(report.freed)));
    Ok(())
}
