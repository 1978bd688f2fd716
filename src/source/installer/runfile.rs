//! The Linux runfile: the toolkit only, into a folder of ours, without root.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::failure;
use crate::base::error::{Error, IoResult, Result};
use crate::base::{files, process};
use crate::catalog::native;
use crate::model::Version;
use crate::request::Context;
use crate::unpack::{self, TreeWriter};

/// Where it logs as root, and as anyone else, whatever TMPDIR says.
const LOGS: [&str; 2] = ["/var/log/cuda-installer.log", "/tmp/cuda-installer.log"];

/// `programs` are the runfile, then its patches.
pub fn install(
    programs: &[PathBuf],
    release: &Version,
    tree: &TreeWriter,
    scratch: &Path,
    context: &Context,
) -> Result<()> {
    let era = native()
        .runfiles
        .iter()
        .find(|era| era.cuda.matches(release));
    let era =
        era.ok_or_else(|| Error::unavailable(format!("the runfile of CUDA {release} is unknown")))?;
    let (prefix, temporary) = (scratch.join("toolkit"), scratch.join("tmp"));
    files::create_dir(&prefix)?;
    files::create_dir(&temporary)?;
    let start = SystemTime::now() - Duration::from_secs(1);
    for (position, program) in programs.iter().enumerate() {
        if !files::is_root() {
            let hint = "the installer crashes on a log that it cannot replace: delete that file";
            files::remove(LOGS[1].as_ref()).map_err(|error| error.hint(hint))?;
        }
        let mut command = process::command("/bin/sh", context.vars);
        let flags = if position == 0 {
            &era.install
        } else {
            &era.patch
        };
        command.arg(program).args(
            flags
                .iter()
                .map(|flag| flag.replace("{}", &prefix.to_string_lossy())),
        );
        command
            .current_dir(&temporary)
            .env("TMPDIR", &temporary)
            .env("LANG", "C");
        command.env_remove("DISPLAY").env_remove("SUDO_USER");
        let standard_link = context.settings.sysroot.join("usr/local/cuda");
        let earlier_target = standard_link.read_link().ok();
        let finished = process::run(command, context.settings.installer_timeout)?;
        // As root it may point that link at our folder, which is about to go.
        if standard_link
            .read_link()
            .is_ok_and(|target| target.starts_with(&prefix))
        {
            files::remove(&standard_link)?;
            earlier_target
                .iter()
                .try_for_each(|target| files::symlink(target, &standard_link))
                .cannot("restore", &standard_link)?;
        }
        let why = match finished.status {
            _ if finished.output.contains("libxml2.so.2") => {
                "it needs libxml2.so.2, which this machine lacks".to_owned()
            }
            Some(status) if !status.success() => status.to_string(),
            Some(_) if prefix.join("bin/nvcc").is_file() => {
                files::remove(program)?;
                continue;
            }
            _ => "it reported success, but installed no nvcc".to_owned(),
        };
        let is_fresh = |log: &PathBuf| {
            log.metadata()
                .and_then(|log| log.modified())
                .is_ok_and(|time| time >= start)
        };
        let logs = LOGS
            .map(PathBuf::from)
            .into_iter()
            .chain(files::children(&temporary));
        let logs: Vec<_> = logs
            .filter(|log| log.extension().is_some_and(|end| end == "log") && is_fresh(log))
            .collect();
        return Err(failure(program, &why, &finished, &logs, context));
    }
    files::remove(&temporary)?;
    let is_wanted =
        |name: &str| !name.to_lowercase().contains("nsight") && !["samples", "doc"].contains(&name);
    unpack::import(&prefix, tree, is_wanted, true)
}
