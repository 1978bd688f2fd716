//! NVIDIA's native installers. What one installs becomes a single store entry.

mod md5_list;
mod runfile;
mod windows;

use std::path::{Path, PathBuf};

pub use self::md5_list::with_digest;
use super::{Downloaded, Resolved};
use crate::base::error::{Error, Result};
use crate::base::process::Finished;
use crate::catalog::downloads::{self, INSTALLERS, InstallerKind};
use crate::fetch::Progress;
use crate::index::releases;
use crate::model::Product;
use crate::model::{Package, Plan, Recipe, Source, Version};
use crate::request::{Context, Request};
use crate::select::Available;
use crate::select::published;
use crate::store::Provenance;
use crate::unpack::TreeWriter;

pub fn resolve(request: &Request, source: Source, context: &Context) -> Result<Resolved> {
    let platform = request.platform;
    let kind = if source == Source::NetworkInstaller {
        InstallerKind::Network
    } else {
        InstallerKind::Local
    };
    if kind == InstallerKind::Network && !platform.is_windows() {
        let error = Error::unavailable("NVIDIA has network installers only for Windows");
        return Err(error.hint("on Linux, use `source: packages` or `source: installer`"));
    }
    let matching = releases::matching(
        request,
        &downloads::installer_releases(Some(platform)),
        context,
    )?;
    let release = matching
        .into_iter()
        .next()
        .ok_or_else(|| releases::no_such_release(&request.spec(), &[]))?;
    let available = Available {
        ids: published::in_installer(&release, platform),
        title: format!("the installer of CUDA {release} for {platform}"),
    };
    let chosen = available.choose(request)?;

    let rows = |kind| {
        let rows = INSTALLERS
            .iter()
            .filter(move |row| row.platform == platform && row.kind == Some(kind));
        rows.filter(|row| row.version == release)
    };
    let name = if kind == InstallerKind::Network {
        "network-installer"
    } else {
        "installer"
    };
    let installer = match rows(kind).next() {
        Some(row) => row.download(name),
        None => md5_list::discover(name, &release, platform, kind, context)?,
    };
    let recipe = match platform.is_windows() {
        true => Recipe::WindowsInstaller(windows::subpackages(&chosen.components, &release)),
        false => Recipe::Runfile,
    };
    if recipe == Recipe::WindowsInstaller(Vec::new()) {
        return Err(Error::unavailable("no component is left for the installer")
            .hint("remove `-compiler`, or add a component"));
    }
    let mut package = Package::new(&Product::Cuda, platform, recipe, installer);
    package.downloads.extend(
        rows(InstallerKind::Patch)
            .zip(1..)
            .map(|(row, n)| row.download(&format!("patch-{n}"))),
    );
    Ok(Resolved {
        plan: Plan::new(release, platform, source, vec![package]),
        chosen,
        available,
    })
}

/// Downloads and verifies the installer and its patches, and only then runs them.
pub fn run(
    package: &Package,
    release: &Version,
    tree: &TreeWriter,
    scratch: &Path,
    progress: &Progress,
    context: &Context,
) -> Result<(Provenance, Downloaded)> {
    if !package.platform.is_host() {
        return Err(Error::unavailable(format!(
            "an installer for {} cannot run on this machine",
            package.platform
        ))
        .hint("use `--dry-run`, or `source: redist` with CUDA 11.4.2 or later"));
    }
    let (mut programs, mut observed) = (Vec::<PathBuf>::new(), Vec::new());
    for (position, planned) in package.downloads.iter().enumerate() {
        let Some(download) = with_digest(planned, release, position > 0, context)? else {
            observed.push(None);
            continue;
        };
        // Some of NVIDIA's files have no extension, and Windows needs one.
        let file = scratch.join(format!(
            "{}.{}",
            download.name,
            if package.platform.is_windows() {
                "exe"
            } else {
                "run"
            }
        ));
        observed.push(Some(context.fetcher.save(&download, &file, progress)?));
        programs.push(file);
    }
    // Installers share logs and folders, and two at once break each other.
    let _alone = context.store.lock("native-installer", context.reporter)?;
    context.reporter.info(&format!(
        "Running NVIDIA's installer of CUDA {release}, which takes minutes"
    ));
    let provenance = match &package.recipe {
        Recipe::WindowsInstaller(subpackages) => {
            windows::install(&programs, subpackages, release, tree, scratch, context)?
        }
        _ => runfile::install(&programs, release, tree, scratch, context)
            .map(|()| Provenance::Origin)?,
    };
    Ok((provenance, observed))
}

/// Why `program` failed, with the end of what it printed and of its log.
fn failure(
    program: &Path,
    why: &str,
    finished: &Finished,
    logs: &[PathBuf],
    context: &Context,
) -> Error {
    let name = crate::base::files::name_of(program);
    let mut error = finished.explain(match finished.status {
        None => Error::machine(format!(
            "{name} hung, and was stopped after {} s",
            context.settings.installer_timeout.as_secs()
        )),
        Some(_) => Error::machine(format!("{name} failed: {why}")),
    });
    for log in logs {
        let Ok(bytes) = std::fs::read(log) else {
            continue;
        };
        error = error.detail(format!("the end of {}:", crate::base::files::name_of(log)));
        error.details.extend(crate::base::process::last_lines(
            &encoding_rs::UTF_8.decode(&bytes).0,
        ));
    }
    error.hint("from CUDA 11.4.2 on, `source: redist` needs no installer; SETUP_CUDA_INSTALLER_TIMEOUT sets the time limit")
}
