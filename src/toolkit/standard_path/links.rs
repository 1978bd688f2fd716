//! Links the standard paths to a toolkit. Only a link is ever replaced.

use std::path::{Path, PathBuf};

use super::{usr_local, versioned_path, warn_not_at};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::machine::{standard_folder, standard_folders};
use crate::model::Product;
use crate::request::{Context, Folder};
use crate::store::{Job, Place, Receipt, Store};
use crate::toolkit::Toolkit;

pub fn link(toolkit: &Toolkit, folder: Folder, context: &Context) {
    if !toolkit.plan.platform.is_host() {
        return;
    }
    for link in standard_paths(toolkit, context) {
        if let Err(error) = link_one(&link, toolkit.dir(), toolkit, folder, context) {
            warn_not_at(&link, &error, context);
            break;
        }
    }
    if toolkit.plan.version_of(&Product::Hip).is_some() {
        let link = opt_rocm(context);
        let rocm = toolkit.own_dir.join("rocm");
        if let Err(error) = link_one(&link, &rocm, toolkit, folder, context) {
            let link = link.display();
            context.reporter.warn(&format!(
                "HIP is not at {link}: {error}. Use ROCM_PATH instead."
            ));
        }
    }
}

fn opt_rocm(context: &Context) -> PathBuf {
    context.settings.sysroot.join("opt/rocm")
}

fn standard_paths(toolkit: &Toolkit, context: &Context) -> Vec<PathBuf> {
    let release = &toolkit.plan.release;
    if toolkit.plan.platform.is_windows() {
        return vec![standard_folder(release, context.vars)];
    }
    vec![
        versioned_path(release, context.settings),
        usr_local(context.settings).join("cuda"),
    ]
}

fn link_one(
    link: &Path,
    dir: &Path,
    toolkit: &Toolkit,
    folder: Folder,
    context: &Context,
) -> Result<()> {
    if files::is_same(link, dir) {
        return Ok(());
    }
    if leads_to_another_job(link, context) {
        return Err(Error::machine("another job is using it"));
    }
    // `link-standard-path` asks for any link to be replaced, but the compat action's users did not.
    let may_replace = link.is_symlink() && (folder != Folder::Standard || is_our_link(link));
    if may_replace || !link.exists() {
        return context.system.link(link, dir);
    }
    // The Windows installer has just added this very toolkit to what was there.
    if cfg!(windows)
        && toolkit
            .plan
            .packages
            .iter()
            .any(|package| package.is_installer())
    {
        return Ok(());
    }
    Err(Error::machine("something else is installed there"))
}

/// The folder that a link leads to, which for HIP's is the toolkit above it.
fn toolkit_behind(link: &Path) -> Option<PathBuf> {
    let mut target = link.with_file_name("").join(link.read_link().ok()?);
    if target.ends_with("rocm") {
        target.pop();
    }
    Some(target)
}

/// Whether `path` is a link to a toolkit of ours, or to where one was.
pub fn is_our_link(path: &Path) -> bool {
    match toolkit_behind(path) {
        Some(dir) if path.exists() => Receipt::path(&dir).exists(),
        Some(dir) => Store::around(&dir).is_some(),
        None => false,
    }
}

/// Whether `path` is a link to the toolkit of another job that is still running.
pub fn leads_to_another_job(path: &Path, context: &Context) -> bool {
    let job = Job::current(context.vars);
    toolkit_behind(path)
        .is_some_and(|dir| Place::of(&dir).leases().are_held_by_another(job.as_ref()))
}

/// Removes the links to toolkits of this root that are gone, where that is allowed.
pub fn unlink_dangling(context: &Context) {
    let parent = if cfg!(windows) {
        standard_folders(context.vars)
    } else {
        usr_local(context.settings)
    };
    let mut links = files::children(&parent);
    links.push(opt_rocm(context));
    for link in links {
        if !link.exists()
            && is_our_link(&link)
            && let Ok(target) = link.read_link()
            && dunce::simplified(&target).starts_with(context.store.toolkits())
        {
            let _ = files::remove(&link);
        }
    }
}
