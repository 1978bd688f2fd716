//! The Windows installers. They always get a list, since a bare `-s` adds the driver and can hang.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::failure;
use crate::base::error::Result;
use crate::base::{files, process};
use crate::catalog::native;
use crate::machine::standard_folder;
use crate::model::Version;
use crate::request::Context;
use crate::store::Provenance;
use crate::unpack::{self, TreeWriter};

pub fn subpackages(components: &BTreeSet<String>, release: &Version) -> Vec<String> {
    let chosen = native()
        .subpackages
        .iter()
        .filter(|sub| sub.cuda.matches(release) && components.contains(&sub.component));
    chosen
        .flat_map(|sub| &sub.names)
        .map(|name| format!("{name}_{}", release.major_minor()))
        .collect()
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
    let (folder, logs) = (standard_folder(release, context.vars), scratch.join("logs"));
    if folder.is_symlink() {
        // The installer would write through it, into another toolkit.
        files::remove(&folder)?;
    }
    let is_shared = !files::children(&folder).is_empty();
    files::create_dir(&logs)?;
    let wants_nvcc = subpackages.iter().any(|name| name.starts_with("nvcc_"));
    for (position, program) in programs.iter().enumerate() {
        let mut command = process::command(program, context.vars);
        command.arg("-s").current_dir(scratch);
        if position == 0 {
            command.args(subpackages).args([
                "-n",
                &format!("-log:{}", logs.display()),
                "-loglevel:6",
            ]);
        }
        let finished = process::run(command, context.settings.installer_timeout);
        let finished =
            finished.map_err(|error| error.hint("NVIDIA's installer needs an administrator"))?;
        let code = finished
            .status
            .and_then(|status| status.code())
            .map(i32::cast_unsigned);
        let is_there = if wants_nvcc {
            folder.join("bin").join("nvcc.exe").is_file()
        } else {
            folder.is_dir()
        };
        let why =
            match code.filter(|code| *code != 0 && !native().harmless_exit_codes.contains(code)) {
                Some(code) => {
                    let meaning = native()
                        .exit_codes
                        .get(&code)
                        .map_or(String::new(), |meaning| format!(": {meaning}"));
                    format!("exit code {code:#010X}{meaning}")
                }
                None if code.is_some() && is_there => {
                    files::remove(program)?;
                    continue;
                }
                None => format!(
                    "it reported success, but {} has no nvcc.exe",
                    folder.display()
                ),
            };
        let error = failure(program, &why, &finished, &files::children(&logs), context);
        return Err(error.detail(format!("subpackages: {}", subpackages.join(" "))));
    }
    unpack::import(&folder, tree, |_| true, false)?;
    if is_shared {
        context.reporter.warn(&format!(
            "{} held an earlier install. The toolkit includes it, and is not cached.",
            folder.display()
        ));
    }
    Ok(if is_shared {
        Provenance::Machine
    } else {
        Provenance::Origin
    })
}
