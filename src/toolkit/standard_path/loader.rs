//! Tells the system's loader about a toolkit's libraries, as NVIDIA's packages do.
//!
//! A program then finds them without `LD_LIBRARY_PATH`, which `sudo` and `env -i` drop.

use std::path::{Path, PathBuf};

use super::job_folders;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::request::Context;
use crate::toolkit::Toolkit;

const HEADER: &str = "# Written by setup-cuda.\n";

pub fn register_libraries(toolkit: &Toolkit, context: &Context) {
    forget_ended_jobs(context);
    if let Err(error) =
        write_config(toolkit, context).and_then(|()| context.system.refresh_loader_cache())
    {
        context.reporter.warn(&format!(
            "Programs will find CUDA's libraries only through LD_LIBRARY_PATH: {error}"
        ));
    }
}

/// The loader would otherwise prefer the libraries that an earlier job left, of an older release.
fn forget_ended_jobs(context: &Context) {
    for folder in job_folders(context.settings) {
        let file = config_file(&files::name_of(&folder.dir), context);
        let is_ours = std::fs::read(&file).is_ok_and(|text| text.starts_with(HEADER.as_bytes()));
        if is_ours && folder.leases().are_held().is_ok_and(|is_held| !is_held) {
            let _ = context.system.remove(&file);
        }
    }
}

/// The file for `cuda-12.6` is `setup-cuda-12-6.conf`.
fn config_file(folder_name: &str, context: &Context) -> PathBuf {
    let name = format!("setup-{}.conf", folder_name.replace('.', "-"));
    context.settings.sysroot.join("etc/ld.so.conf.d").join(name)
}

fn write_config(toolkit: &Toolkit, context: &Context) -> Result<()> {
    let sysroot = &context.settings.sysroot;
    let file = config_file(
        &format!("cuda-{}", toolkit.plan.release.major_minor()),
        context,
    );
    if std::fs::read(&file).is_ok_and(|content| !content.starts_with(HEADER.as_bytes())) {
        return Err(Error::machine(format!("{} is not ours", file.display())));
    }
    // The loader sees the path from the top of its own system.
    let libraries = toolkit.loader_folder(toolkit.dir());
    let inside = Path::new("/").join(libraries.strip_prefix(sysroot).unwrap_or(&libraries));
    context
        .system
        .write_file(&file, format!("{HEADER}{}\n", inside.display()).as_bytes())
}
