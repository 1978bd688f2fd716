//! Runs an installer and its patches, once all of them are downloaded and verified.

use std::path::Path;

use super::md5_list::with_digests;
use super::{runfile, windows};
use crate::base::error::{Error, Result};
use crate::catalog::sources;
use crate::fetch::Progress;
use crate::model::{Package, Platform, Recipe, Version};
use crate::request::Context;
use crate::store::{Contents, Provenance};
use crate::unpack::TreeWriter;

/// Writes what the package's installer installs to `tree`.
pub fn run(
    package: &Package,
    release: &Version,
    tree: TreeWriter,
    scratch: &Path,
    progress: &Progress,
    context: &Context,
) -> Result<Contents> {
    let platform = package.platform;
    if !platform.is_host() {
        return Err(cannot_run_here(platform));
    }
    // Some of NVIDIA's files have no extension, and Windows needs one.
    let extension = if platform.is_windows() { "exe" } else { "run" };
    let mut programs = Vec::new();
    let mut downloads = Vec::new();
    for download in with_digests(package, release, context)? {
        let Some(download) = download else {
            downloads.push(None);
            continue;
        };
        let program = scratch.join(format!("{}.{extension}", download.name));
        downloads.push(Some(context.fetcher.save(&download, &program, progress)?));
        programs.push(program);
    }

    // Installers share logs and folders, so two at once break each other.
    let _lock = context.store.lock("native-installer", context.reporter)?;
    let notice = format!("Running NVIDIA's installer of CUDA {release}, which takes minutes");
    context.reporter.info(&notice);
    let provenance = if let Recipe::WindowsInstaller(subpackages) = &package.recipe {
        windows::install(&programs, subpackages, release, &tree, scratch, context)?
    } else {
        runfile::install(&programs, release, &tree, scratch, context)?;
        Provenance::Origin
    };
    Ok(Contents {
        provenance,
        downloads,
        listing: tree.finish(),
    })
}

fn cannot_run_here(platform: Platform) -> Error {
    let message = format!("an installer for {platform} cannot run on this machine");
    let first = &sources().first_redist;
    let hint = format!("use `--dry-run`, or `source: redist` with CUDA {first} or later");
    Error::unavailable(message).hint(hint)
}
