//! The sources. Each turns a request into a plan, and a planned package into files.

mod fill;
pub mod headers;
pub mod installer;
pub mod packages;
mod redist;
pub mod system;
pub mod wheels;

use std::collections::BTreeSet;

use tracing::debug;

pub use self::fill::{fill, fill_from_entry, fill_from_wheel};
use crate::base::error::{Error, Result};
use crate::catalog::{components, downloads, pinned, sources};
use crate::model::{Plan, Source, Spec};
use crate::request::{Context, Request};
use crate::select::{Available, Chosen, LibraryRequest};

/// The toolkit's part of a plan, and what is still to be added to it.
pub struct Resolved {
    pub plan: Plan,
    pub chosen: Chosen,
    pub available: Available,
}

/// The chosen components that a cross-compiling toolkit also needs for its target.
fn for_target(chosen: &Chosen) -> impl Iterator<Item = &String> {
    let ids = chosen.components.iter();
    ids.filter(|id| !components().get(id).tool)
}

/// The chosen components that this machine needs. When it cross-compiles, those are the compiler,
/// the tools, and what these need.
fn for_host(chosen: &Chosen, request: &Request) -> BTreeSet<String> {
    let mut ids = chosen.components.clone();
    if request.target.is_none() || request.platform.is_windows() {
        return ids;
    }
    let mut needed = components().members("compiler").unwrap_or_default();
    for id in ids.iter().filter(|id| components().get(id).tool) {
        needed.extend(components().get(id).needs.iter().map(String::as_str));
    }
    ids.retain(|id| components().get(id).tool || needed.contains(&id.as_str()));
    ids
}

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Resolved> {
    let source = match source {
        Source::Auto => choose_source(&request.spec()),
        named => named,
    };
    check_inputs(request, source)?;
    match source {
        Source::Auto | Source::Redist => redist::resolve(request, context),
        Source::Wheels => wheels::resolve(request, context),
        Source::Installer | Source::NetworkInstaller => {
            installer::resolve(request, source, context)
        }
        Source::Packages => packages::resolve(request, context),
        Source::System => system::resolve(request, context.vars),
    }
}

/// What `auto` means: redist, unless every known match is too old for it.
fn choose_source(spec: &Spec) -> Source {
    if spec.newest(&pinned::releases()).is_some() {
        debug!("`auto` means `redist`, since CUDA {spec} matches a pinned redist release");
        return Source::Redist;
    }
    let first = &sources().first_redist;
    // The table of installers is large, so it is read only if it can matter.
    let may_be_older = spec.prefix().is_none_or(|version| version < first);
    if may_be_older
        && let Some(newest) = spec.newest(&downloads::installer_releases(None))
        && newest < first
    {
        debug!("`auto` means `installer`, since CUDA {newest} is older than redist's {first}");
        return Source::Installer;
    }
    debug!("`auto` means `redist`, since CUDA {spec} is not known to be older than {first}");
    Source::Redist
}

/// Refuses the inputs that the source cannot honour.
fn check_inputs(request: &Request, source: Source) -> Result<()> {
    if request.target.is_some() && !matches!(source, Source::Redist | Source::Wheels) {
        let message = format!("the `{source}` source cannot add a `target`");
        let first = &sources().first_redist;
        let hint = format!("use `redist` or `wheels`, with CUDA {first} or later");
        return Err(Error::unavailable(message).hint(hint));
    }
    if request.install_dir.is_some() && matches!(source, Source::System | Source::Packages) {
        let message = format!("the `{source}` source cannot fill an `install-dir`");
        return Err(Error::unavailable(message).hint("remove `install-dir`, or use `source: auto`"));
    }
    Ok(())
}

/// Whether a toolkit that is not ours brings the library. If so, it is added to the plan.
pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> Result<bool> {
    match plan.source {
        Source::System => Ok(system::provides(plan, library, context)),
        Source::Packages => packages::provides(plan, library, context),
        _ => Ok(false),
    }
}
