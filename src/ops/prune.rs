//! Removes toolkits from the root, by age and size (`prune`) or by name (`uninstall`).
//!
//! A toolkit that is in use stays, and nothing is deleted in a folder that was never a root.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tracing::debug;

use super::list::{self, ToolkitSummary};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::model::{Platform, Spec};
use crate::request::Context;
use crate::select::key_of;
use crate::store::prune::{InstalledToolkit, Pruner};
pub use crate::store::prune::{Mode, PruneReport};
use crate::store::{Owner, Place, Receipt, Store};
use crate::toolkit::standard_path;

/// How much to keep, in the root or in the Actions cache.
pub struct Limits {
    pub max_age: Option<Duration>,
    pub max_size: Option<u64>,
}

/// The toolkits to uninstall.
pub enum Targets<'a> {
    All,
    /// Each is a version, a range, or a toolkit's name or folder.
    Named(&'a [String]),
}

impl PruneReport {
    /// `uninstall` fails if it had to keep a toolkit, whereas `prune` does not.
    pub fn require_none_in_use(&self) -> Result<()> {
        if self.in_use.is_empty() {
            return Ok(());
        }
        let message = format!("in use, and not removed: {}", text::list(&self.in_use));
        Err(Error::machine(message).hint(
            "try again when the job or command has ended; \
             a dead job's lease is a file in the root's `leases` folder",
        ))
    }
}

/// Returns `None` if there is no root.
pub fn prune(limits: &Limits, mode: Mode, context: &Context) -> Result<Option<PruneReport>> {
    let Some(mut pruner) = start(mode, context)? else {
        return Ok(None);
    };
    pruner.prune(limits.max_age, limits.max_size)?;
    Ok(Some(finish(pruner, mode, context)))
}

/// Returns `None` if there is no root. A name that matches nothing is an error even then.
pub fn uninstall(
    targets: &Targets,
    platform: Option<Platform>,
    mode: Mode,
    context: &Context,
) -> Result<Option<PruneReport>> {
    // The pruner comes first, since its lock keeps the list of toolkits from changing.
    let pruner = start(mode, context)?;
    let installed = list::toolkits(&Spec::default(), platform, context);
    let dirs = choose(targets, &installed)?;
    let Some(mut pruner) = pruner else {
        return Ok(None);
    };
    for dir in dirs {
        debug!("chose {} to uninstall", dir.display());
        pruner.remove_toolkit(&dir)?;
    }
    Ok(Some(finish(pruner, mode, context)))
}

fn choose(targets: &Targets, installed: &[ToolkitSummary]) -> Result<BTreeSet<PathBuf>> {
    let Targets::Named(names) = targets else {
        return Ok(installed
            .iter()
            .map(|toolkit| toolkit.dir.clone())
            .collect());
    };
    let mut dirs = BTreeSet::new();
    for typed in *names {
        let found = matching(typed, installed);
        if found.is_empty() {
            let error = Error::request(format!("no installed toolkit matches `{typed}`"));
            return Err(error.hint("`setup-cuda list --installed` shows them"));
        }
        dirs.extend(found.into_iter().map(|toolkit| toolkit.dir.clone()));
    }
    Ok(dirs)
}

fn matching<'a>(typed: &str, installed: &'a [ToolkitSummary]) -> Vec<&'a ToolkitSummary> {
    let mut found: Vec<_> = installed.iter().collect();
    let Ok(spec) = Spec::parse_cuda(typed) else {
        let name = files::name_of(Path::new(text::unquoted(typed)));
        found.retain(|toolkit| files::name_of(&toolkit.dir) == name);
        return found;
    };
    if spec == Spec::default() {
        // As a spec, `latest` matches every release. Here it means only the newest.
        let newest = installed.iter().map(|toolkit| &toolkit.release).max();
        found.retain(|toolkit| Some(&toolkit.release) == newest);
    } else {
        found.retain(|toolkit| spec.matches(&toolkit.release));
    }
    found
}

/// Locks the root, if there is one.
fn start<'a>(mode: Mode, context: &'a Context) -> Result<Option<Pruner<'a>>> {
    let store = &context.store;
    if !store.exists() {
        let message = format!("Nothing is installed in {}", store.root().display());
        context.reporter.info(&message);
        return Ok(None);
    }
    let pruner = Pruner::new(store, mode, context.reporter, || our_toolkits(store))?;
    Ok(Some(pruner))
}

/// The toolkits that this release may remove, each with the store entries that it holds.
fn our_toolkits(store: &Store) -> Vec<InstalledToolkit> {
    let mut toolkits = Vec::new();
    for Place { dir, owner } in Place::all_in(&store.toolkits()) {
        let is_for_jobs = owner == Owner::Job;
        let name = files::name_of(&dir);
        let mut toolkit = InstalledToolkit {
            dir,
            keys: Vec::new(),
            copied_size: 0,
        };
        match Receipt::read(&toolkit.dir) {
            Ok(Some(receipt)) if is_for_jobs || receipt.name == name => {
                toolkit.keys = receipt.plan.packages.iter().map(key_of).collect();
                if is_for_jobs {
                    toolkit.copied_size = receipt.listing.size();
                }
            }
            Ok(None) => {}
            Ok(Some(_)) => {
                debug!("leaving {name} alone, since nothing shows that it is ours");
                continue;
            }
            Err(error) => {
                debug!("leaving {} alone: {error}", toolkit.dir.display());
                continue;
            }
        }
        toolkits.push(toolkit);
    }
    toolkits
}

fn finish(pruner: Pruner, mode: Mode, context: &Context) -> PruneReport {
    if mode == Mode::Remove {
        standard_path::unlink_dangling(context);
    }
    for path in &pruner.report.left {
        context.reporter.warn(&format!(
            "{} has files that this user may not delete. Remove it as root.",
            path.display()
        ));
    }
    pruner.report
}
