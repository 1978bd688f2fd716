//! Changes to the system's folders, made directly where that is allowed and otherwise with sudo.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use crate::base::error::{Error, IoResult, Result};
use crate::base::{files, process};
use crate::request::Context;

pub const TIME_LIMIT: Duration = Duration::from_secs(60);

pub fn run(program: &str, arguments: &[&OsStr], context: &Context) -> Result<()> {
    let mut command = process::as_root(program, TIME_LIMIT, context.vars)?;
    command.args(arguments);
    let finished = process::run(command, TIME_LIMIT)?;
    if !finished.succeeded() {
        return Err(finished.explain(Error::machine("that needs root")));
    }
    Ok(())
}

/// Makes sure that this user can fill `dir`. A folder that holds anything keeps its owner.
#[cfg(unix)]
pub fn make_writable_folder(dir: &Path, context: &Context) -> Result<()> {
    if files::is_writable(dir) {
        return Ok(());
    }
    if std::fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::machine(format!(
            "{} belongs to another user",
            dir.display()
        )));
    }
    let (user, group) = files::user_and_group();
    let owner = format!("--owner={user}");
    let group = format!("--group={group}");
    run(
        "install",
        &["-d".as_ref(), owner.as_ref(), group.as_ref(), dir.as_ref()],
        context,
    )
}

#[cfg(not(unix))]
pub fn make_writable_folder(_dir: &Path, _context: &Context) -> Result<()> {
    Ok(())
}

pub fn remove_file(path: &Path, context: &Context) -> Result<()> {
    if files::remove(path).is_ok() {
        return Ok(());
    }
    run("rm", &[path.as_ref()], context)
}

pub fn write_file(path: &Path, content: &str, context: &Context) -> Result<()> {
    if files::write_atomic(path, content.as_bytes()).is_ok() {
        return Ok(());
    }
    let draft = tempfile::NamedTempFile::new().cannot("create a file in", &std::env::temp_dir())?;
    std::fs::write(&draft, content).cannot("write", draft.path())?;
    run(
        "install",
        &["-Dm644".as_ref(), draft.path().as_ref(), path.as_ref()],
        context,
    )
}
