//! The system that packages go into: this machine, or a folder that stands in for it.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use tempfile::NamedTempFile;

use super::error::require_success;
use crate::base::error::{IoResult, Result};
use crate::base::process;
use crate::request::Context;

const WRITE_TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn path(relative: &str, context: &Context) -> PathBuf {
    context.settings.sysroot.join(relative)
}

/// The system's root, unless it is this machine's.
pub fn other_root(context: &Context) -> Option<String> {
    let root = &context.settings.sysroot;
    let is_this_machine = root.parent().is_none();
    if is_this_machine {
        return None;
    }
    Some(root.display().to_string())
}

/// Writes a file that all may read, and creates its folders.
pub fn write_as_root(path: &Path, content: &[u8], context: &Context) -> Result<()> {
    let draft = NamedTempFile::new().cannot("create a file in", &env::temp_dir())?;
    fs::write(&draft, content).cannot("write", draft.path())?;
    let mut command = process::as_root("install", WRITE_TIME_LIMIT, context.vars)?;
    command.args(["-D", "-m", "644"]);
    command.arg(draft.path()).arg(path);
    let finished = process::run(command, WRITE_TIME_LIMIT)?;
    require_success(&finished, &format!("cannot write {}", path.display()))
}
