//! Links the places where NVIDIA's installers put a toolkit to ours. Only a link is ever replaced.

use std::path::{Path, PathBuf};

use super::Toolkit;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::machine::{standard_folder, standard_folders};
use crate::request::Context;

pub fn link(toolkit: &Toolkit, context: &Context) {
    if !toolkit.plan.platform.is_host() {
        return;
    }
    for link in standard_paths(toolkit, context) {
        if let Err(error) = link_one(&link, toolkit, context) {
            let link = link.display();
            context.reporter.warn(&format!(
                "The toolkit is not at {link}: {error}. Use CUDA_PATH instead."
            ));
            return;
        }
    }
}

fn standard_paths(toolkit: &Toolkit, context: &Context) -> Vec<PathBuf> {
    let release = &toolkit.plan.release;
    if toolkit.plan.platform.is_windows() {
        return vec![standard_folder(release, context.vars)];
    }
    let local = context.settings.sysroot.join("usr/local");
    vec![
        local.join(format!("cuda-{}", release.major_minor())),
        local.join("cuda"),
    ]
}

fn link_one(link: &Path, toolkit: &Toolkit, context: &Context) -> Result<()> {
    if is_same_file(link, toolkit.dir()) {
        return Ok(());
    }
    if link.is_symlink() || !link.exists() {
        return create_link(link, toolkit.dir(), context);
    }
    // The Windows installer has just put this very toolkit there.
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

/// Removes the links to toolkits of this root that are gone, where that is allowed.
pub fn unlink_dangling(context: &Context) {
    let parent = if cfg!(windows) {
        standard_folders(context.vars)
    } else {
        context.settings.sysroot.join("usr/local")
    };
    for link in files::children(&parent) {
        if !link.exists()
            && let Ok(target) = link.read_link()
            && dunce::simplified(&target).starts_with(context.store.toolkits())
        {
            let _ = files::remove(&link);
        }
    }
}

#[cfg(unix)]
fn create_link(link: &Path, dir: &Path, context: &Context) -> Result<()> {
    use crate::base::process;
    const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(30);

    let draft = link.with_file_name(format!(".cuda-{}", files::unique()));
    if files::create_parent(link).is_ok() && files::symlink(dir, &draft).is_ok() {
        let renamed = files::rename(&draft, link);
        let _ = files::remove(&draft);
        return renamed;
    }
    let mut command = process::as_root("ln", TIME_LIMIT, context.vars)?;
    command.arg("-sfn").arg(dir).arg(link);
    let finished = process::run(command, TIME_LIMIT)?;
    if !finished.succeeded() {
        return Err(finished.explain(Error::machine("that needs root")));
    }
    Ok(())
}

/// A junction needs no administrator, unlike a symbolic link.
#[cfg(windows)]
fn create_link(link: &Path, dir: &Path, _context: &Context) -> Result<()> {
    use crate::base::error::IoResult;
    files::create_parent(link)?;
    files::remove(link)?;
    junction::create(dir, link).cannot("create", link)
}

/// Whether both paths exist and lead to the same place.
pub(super) fn is_same_file(left: &Path, right: &Path) -> bool {
    match (dunce::canonicalize(left), dunce::canonicalize(right)) {
        (Ok(left), Ok(right)) => left == right,
        _ => false,
    }
}
