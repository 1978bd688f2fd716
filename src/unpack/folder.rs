//! Copies what an installer wrote, under the same rules as an archive.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

use super::tree::TreeWriter;
use crate::base::error::{IoResult, Result};
use crate::base::{files, paths};

/// What becomes of each file once it is copied.
#[derive(Clone, Copy, PartialEq)]
pub enum Originals {
    Keep,
    /// The disk then never holds two toolkits.
    Delete,
}

/// `wanted` decides on each top-level name.
pub fn import(
    dir: &Path,
    tree: &TreeWriter,
    wanted: impl Fn(&str) -> bool,
    originals: Originals,
) -> Result<()> {
    let entries = WalkDir::new(dir)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| entry.depth() > 1 || wanted(&entry.file_name().to_string_lossy()));
    for entry in entries {
        let entry = entry.map_err(io::Error::from).cannot("read", dir)?;
        let path = entry.path();
        let name = name_below(dir, path).unwrap_or_default();
        if entry.file_type().is_symlink() {
            import_link(dir, path, &name, tree)?;
        } else if entry.file_type().is_file() {
            import_file(path, &name, tree)?;
            if originals == Originals::Delete {
                let _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}

fn import_file(path: &Path, name: &str, tree: &TreeWriter) -> Result<()> {
    let mut file = File::open(path).cannot("read", path)?;
    let metadata = file.metadata().cannot("read", path)?;
    let mtime = metadata.modified().map_or(0, files::seconds);
    let executable = files::is_executable(&metadata);
    tree.file(name, metadata.len(), mtime, executable, &mut file)?;
    Ok(())
}

fn import_link(dir: &Path, path: &Path, name: &str, tree: &TreeWriter) -> Result<()> {
    let on_disk = fs::read_link(path).cannot("read", path)?;
    // An absolute link into the folder becomes relative, since the files are about to move.
    let target = match name_below(dir, &on_disk) {
        Some(target_name) => paths::relative(name, &target_name),
        None => on_disk.to_string_lossy().into_owned(),
    };
    // Installers also link to places on this machine, which mean nothing on another.
    if paths::resolve(name, &target).is_none() {
        return Ok(());
    }
    tree.link(name, &target)
}

/// `path` relative to `dir` and joined by `/`, if it lies below `dir`.
fn name_below(dir: &Path, path: &Path) -> Option<String> {
    let relative = path.strip_prefix(dir).ok()?;
    Some(relative.to_string_lossy().replace('\\', "/"))
}
