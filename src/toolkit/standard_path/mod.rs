//! The places where NVIDIA's installers put a toolkit, and register its libraries.

mod links;
mod loader;

use std::path::{Path, PathBuf};

use tracing::debug;

pub use self::links::unlink_dangling;
pub(super) use self::links::{is_our_link, leads_to_another_job};
use super::{Toolkit, claim};
use crate::base::error::Error;
use crate::base::{files, process};
use crate::model::{Plan, Version};
use crate::request::{Context, Folder, Request, Settings};
use crate::store::{Owner, Place, Receipt};

const UNINSTALLER: &str = "bin/cuda-uninstaller";

fn usr_local(settings: &Settings) -> PathBuf {
    settings.sysroot.join("usr/local")
}

/// `/usr/local/cuda-X.Y`.
fn versioned_path(release: &Version, settings: &Settings) -> PathBuf {
    usr_local(settings).join(format!("cuda-{}", release.major_minor()))
}

/// Where the toolkit can be a real folder, which tools can archive, search and copy. `None` unless
/// the plan is for a whole toolkit of ours, on this Linux machine.
pub(super) fn folder_for(plan: &Plan, settings: &Settings) -> Option<PathBuf> {
    let fits = !plan.platform.is_windows() && plan.platform.is_host() && plan.external.is_none();
    fits.then(|| versioned_path(&plan.release, settings))
}

/// The folders that jobs have filled, of any release.
pub fn job_folders(settings: &Settings) -> Vec<Place> {
    Place::all_in(&usr_local(settings))
}

/// Makes the toolkit known at the standard paths and to the loader, as far as that was asked for.
pub fn publish(toolkit: &Toolkit, place: &Place, request: &Request, context: &Context) {
    if let Some(standard) = folder_for(&toolkit.plan, context.settings) {
        let is_in_place = place.dir == standard;
        let is_compat = request.folder == Folder::Standard;
        if is_compat && !is_in_place && place.owner != Owner::User {
            // There has been a warning that says why.
            return;
        }
        if is_compat || (is_in_place && place.owner == Owner::Job) {
            loader::register_libraries(toolkit, context);
        }
        if request.link_standard_path
            && !is_in_place
            && let Err(error) = claim::vacate(&standard, context)
        {
            debug!("{} stays: {error}", standard.display());
        }
    }
    if request.link_standard_path {
        links::link(toolkit, request.folder, context);
    }
}

pub(super) fn warn_not_at(path: &Path, error: &Error, context: &Context) {
    let path = path.display();
    let warning = format!("The toolkit is not at {path}: {error}. Use CUDA_PATH instead.");
    context.reporter.warn(&warning);
}

/// Whether NVIDIA's runfile or packages have since put their own toolkit in our folder.
pub(super) fn was_installed_over(dir: &Path, context: &Context) -> bool {
    if files::join(dir, UNINSTALLER).exists()
        && !matches!(Receipt::read(dir), Ok(Some(ours)) if ours.listing.has(UNINSTALLER))
    {
        return true;
    }
    let dir = dir.to_string_lossy();
    let is_in_a_package =
        |manager, query| process::output_of(manager, &[query, &dir], context.vars).is_some();
    is_in_a_package("dpkg-query", "--search") || is_in_a_package("rpm", "-qf")
}
