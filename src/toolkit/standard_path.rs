//! Links the places where NVIDIA's installers put a toolkit to ours. Only a link is ever replaced.

use std::path::Path;

use super::Toolkit;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::machine::standard_folder;
use crate::request::Context;

pub fn link(toolkit: &Toolkit, context: &Context) {
    let (release, dir) = (&toolkit.plan.release, toolkit.dir());
    let local = context.settings.sysroot.join("usr/local");
    let links = match toolkit.plan.platform.is_windows() {
        _ if !toolkit.plan.platform.is_host() => Vec::new(),
        true => vec![standard_folder(release, context.vars)],
        false => vec![
            local.join(format!("cuda-{}", release.major_minor())),
            local.join("cuda"),
        ],
    };
    let is_same = |link: &Path| {
        dunce::canonicalize(link)
            .is_ok_and(|to| dunce::canonicalize(dir).is_ok_and(|dir| to == dir))
    };
    for link in links.iter().filter(|link| !is_same(link)) {
        let made = match link.exists() && !link.is_symlink() {
            // The Windows installer has just put this very toolkit there.
            true if cfg!(windows)
                && toolkit
                    .plan
                    .packages
                    .iter()
                    .any(|package| package.is_installer()) =>
            {
                Ok(())
            }
            true => Err(Error::machine("something else is installed there")),
            false => make(link, dir, context),
        };
        if let Err(error) = made {
            context.reporter.warn(&format!(
                "The toolkit is not at {}: {error}. Use CUDA_PATH instead.",
                link.display()
            ));
            return;
        }
    }
}

/// Removes the links to toolkits of this root that are gone, where that is allowed.
pub fn unlink_dangling(context: &Context) {
    let versions =
        standard_folder(&crate::model::Version::new(&[]), context.vars).with_file_name("");
    let dir = if cfg!(windows) {
        versions
    } else {
        context.settings.sysroot.join("usr/local")
    };
    for link in files::children(&dir)
        .into_iter()
        .filter(|link| !link.exists())
    {
        if link
            .read_link()
            .is_ok_and(|target| dunce::simplified(&target).starts_with(context.store.toolkits()))
        {
            let _ = files::remove(&link);
        }
    }
}

#[cfg(unix)]
fn make(link: &Path, dir: &Path, context: &Context) -> Result<()> {
    use crate::base::process;
    let draft = link.with_file_name(format!(".cuda-{}", files::unique()));
    if files::create_parent(link).is_ok() && files::symlink(dir, &draft).is_ok() {
        return files::rename(&draft, link).inspect_err(|_| drop(files::remove(&draft)));
    }
    let limit = std::time::Duration::from_secs(30);
    let mut command = process::as_root("ln", limit, context.vars)?;
    command.arg("-sfn").arg(dir).arg(link);
    let finished = process::run(command, limit)?;
    if finished.succeeded() {
        Ok(())
    } else {
        Err(finished.explain(Error::machine("that needs root")))
    }
}

/// A junction needs no administrator, unlike a symbolic link.
#[cfg(windows)]
fn make(link: &Path, dir: &Path, _context: &Context) -> Result<()> {
    use crate::base::error::IoResult;
    files::create_parent(link)?;
    files::remove(link)?;
    junction::create(dir, link).cannot("create", link)
}
