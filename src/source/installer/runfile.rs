//! The Linux runfile: the toolkit only, into a folder of ours, without root.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::failure::failure;
use super::leftovers::Snapshot;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::process::{self, Finished};
use crate::catalog::{Runfile, native};
use crate::model::Version;
use crate::request::Context;
use crate::unpack::{self, Originals, TreeWriter};

// The runfile logs to one of these, whatever TMPDIR says.
const ROOT_LOG: &str = "/var/log/cuda-installer.log";
const USER_LOG: &str = "/tmp/cuda-installer.log";

/// A file's time can lag behind the clock.
const CLOCK_SLACK: Duration = Duration::from_secs(1);

/// `programs` are the runfile, then its patches.
pub fn install(
    programs: &[PathBuf],
    release: &Version,
    tree: &TreeWriter,
    scratch: &Path,
    context: &Context,
) -> Result<()> {
    let era = era_of(release)?;
    let prefix = scratch.join("toolkit");
    let temporary = scratch.join("tmp");
    files::create_dir(&prefix)?;
    files::create_dir(&temporary)?;
    let start = SystemTime::now() - CLOCK_SLACK;
    for (position, program) in programs.iter().enumerate() {
        let is_patch = position > 0;
        let flags = if is_patch { &era.patch } else { &era.install };
        let finished = run(program, flags, &prefix, &temporary, context)?;
        if let Err(why) = check(&finished, &prefix) {
            let logs = logs_since(start, &temporary);
            return Err(failure(program, &why, &finished, &logs, context));
        }
        files::remove(program)?;
    }
    files::remove(&temporary)?;
    unpack::import(&prefix, tree, is_wanted, Originals::Delete)
}

fn era_of(release: &Version) -> Result<&'static Runfile> {
    let eras = &native().runfiles;
    eras.iter()
        .find(|era| era.cuda.matches(release))
        .ok_or_else(|| Error::unavailable(format!("the runfile of CUDA {release} is unknown")))
}

fn run(
    program: &Path,
    flags: &[String],
    prefix: &Path,
    temporary: &Path,
    context: &Context,
) -> Result<Finished> {
    if !files::is_root() {
        let hint = "the installer crashes on a log that it cannot replace: delete that file";
        files::remove(Path::new(USER_LOG)).map_err(|error| error.hint(hint))?;
    }
    let mut command = process::command("/bin/sh", context.vars);
    command.arg(program);
    for flag in flags {
        command.arg(flag.replace("{}", &prefix.to_string_lossy()));
    }
    command
        .current_dir(temporary)
        .env("TMPDIR", temporary)
        .env("LANG", "C")
        .env_remove("DISPLAY")
        .env_remove("SUDO_USER");

    let before = Snapshot::take(&context.settings.sysroot);
    let finished = process::run(command, context.settings.installer_timeout);
    before.restore(prefix, context)?;
    finished
}

/// The runfile's exit status is not reliable, so its output and its files count too.
fn check(finished: &Finished, prefix: &Path) -> Result<(), String> {
    if finished.output.contains("libxml2.so.2") {
        return Err("it needs libxml2.so.2, which this machine lacks".to_owned());
    }
    let Some(status) = finished.status else {
        return Err("it hung".to_owned());
    };
    if !status.success() {
        return Err(status.to_string());
    }
    if !prefix.join("bin/nvcc").is_file() {
        return Err("it reported success, but installed no nvcc".to_owned());
    }
    Ok(())
}

fn logs_since(start: SystemTime, temporary: &Path) -> Vec<PathBuf> {
    let mut logs = vec![PathBuf::from(ROOT_LOG), PathBuf::from(USER_LOG)];
    logs.extend(files::children(temporary));
    logs.retain(|file| {
        let is_log = file.extension().is_some_and(|extension| extension == "log");
        let modified = file.metadata().and_then(|metadata| metadata.modified());
        is_log && modified.is_ok_and(|time| time >= start)
    });
    logs
}

/// Whether a folder at the top of the installed toolkit is kept.
fn is_wanted(name: &str) -> bool {
    !name.to_lowercase().contains("nsight") && name != "samples" && name != "doc"
}
