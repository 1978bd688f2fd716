//! The Windows installers. They always get a list of subpackages, since a bare `-s` also installs
//! the driver, and can hang.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::destination::Destination;
use super::failure::failure;
use crate::base::error::Result;
use crate::base::files;
use crate::base::process::{self, Finished};
use crate::catalog::native;
use crate::machine::{nvtx_folder, standard_folder};
use crate::model::Version;
use crate::request::{Context, Selection};
use crate::store::Provenance;
use crate::unpack::{self, Originals, TreeWriter};

/// The one subpackage that lands outside the toolkit's folder.
const NVTX_SUBPACKAGE: &str = "nsight_nvtx_";

/// The installer's names for the components, such as `nvcc_12.6`.
pub fn subpackages(
    components: &BTreeSet<String>,
    selection: &Selection,
    release: &Version,
) -> Vec<String> {
    let mut names = Vec::new();
    for subpackage in &native().subpackages {
        let id = &subpackage.component;
        let is_wanted =
            components.contains(id) && (!subpackage.only_by_name || selection.requires(id));
        if is_wanted && subpackage.cuda.matches(release) {
            for name in &subpackage.names {
                let versioned = format!("{name}_{}", release.major_minor());
                // Two components may share a subpackage. The later row decides its place.
                names.retain(|earlier| *earlier != versioned);
                names.push(versioned);
            }
        }
    }
    names
}

/// `programs` are the installer, then its patches.
pub fn install(
    programs: &[PathBuf],
    subpackages: &[String],
    release: &Version,
    tree: &TreeWriter,
    scratch: &Path,
    context: &Context,
) -> Result<Provenance> {
    let mut destinations = Vec::new();
    if subpackages
        .iter()
        .any(|name| name.starts_with(NVTX_SUBPACKAGE))
    {
        destinations.push(Destination::prepare(nvtx_folder(context.vars))?);
    }
    let folder = standard_folder(release, context.vars);
    destinations.push(Destination::prepare(folder.clone())?);

    let outcome = run_all(programs, subpackages, &folder, scratch, context)
        .and_then(|()| import(&destinations, &folder, tree, context));
    for destination in &destinations {
        if let Err(error) = destination.restore() {
            let warning = format!("The installer's own copy is still there: {error}");
            context.reporter.warn(&warning);
        }
    }
    outcome
}

fn run_all(
    programs: &[PathBuf],
    subpackages: &[String],
    folder: &Path,
    scratch: &Path,
    context: &Context,
) -> Result<()> {
    let log_dir = scratch.join("logs");
    files::create_dir(&log_dir)?;

    for (position, program) in programs.iter().enumerate() {
        let mut command = process::command(program, context.vars);
        command.arg("-s").current_dir(scratch);
        let is_patch = position > 0;
        if !is_patch {
            let log = format!("-log:{}", log_dir.display());
            command.args(subpackages).args(["-n", &log, "-loglevel:6"]);
        }
        let finished = process::run(command, context.settings.installer_timeout)
            .map_err(|error| error.hint("NVIDIA's installer needs an administrator"))?;
        if let Err(why) = check(&finished, folder, subpackages) {
            let logs = files::children(&log_dir);
            let error = failure(program, &why, &finished, &logs, context);
            return Err(error.detail(format!("subpackages: {}", subpackages.join(" "))));
        }
        files::remove(program)?;
    }
    Ok(())
}

/// The files in `toolkit` go to the top of the tree, and any other folder goes in under its name.
fn import(
    destinations: &[Destination],
    toolkit: &Path,
    tree: &TreeWriter,
    context: &Context,
) -> Result<Provenance> {
    let mut provenance = Provenance::Origin;
    for destination in destinations {
        let dir = &destination.dir;
        let mut originals = Originals::Delete;
        if destination.held_earlier_install {
            context.reporter.warn(&format!(
                "{} held an earlier install. The toolkit includes it, and is not cached.",
                dir.display()
            ));
            provenance = Provenance::Machine;
            originals = Originals::Keep;
        }
        if dir == toolkit {
            unpack::import(dir, tree, |_| true, originals)?;
        } else if let Some(parent) = dir.parent()
            && dir.is_dir()
        {
            let own_name = files::name_of(dir);
            unpack::import(parent, tree, |name| name == own_name, originals)?;
        } else {
            let warning = format!("The installer did not make {}.", dir.display());
            context.reporter.warn(&warning);
        }
    }
    Ok(provenance)
}

/// Checks the exit code, and that `folder` has what was asked for. An error says what is wrong.
fn check(finished: &Finished, folder: &Path, subpackages: &[String]) -> Result<(), String> {
    let Some(code) = finished.status.and_then(|status| status.code()) else {
        return Err("it was stopped".to_owned());
    };
    let code = code.cast_unsigned();
    if code != 0 && !native().harmless_exit_codes.contains(&code) {
        return Err(match native().exit_codes.get(&code) {
            Some(meaning) => format!("exit code {code:#010X}: {meaning}"),
            None => format!("exit code {code:#010X}"),
        });
    }
    let wants_nvcc = subpackages.iter().any(|name| name.starts_with("nvcc_"));
    let is_installed = if wants_nvcc {
        folder.join("bin").join("nvcc.exe").is_file()
    } else {
        folder.is_dir()
    };
    if !is_installed {
        let folder = folder.display();
        return Err(format!("it reported success, but {folder} has no nvcc.exe"));
    }
    Ok(())
}
