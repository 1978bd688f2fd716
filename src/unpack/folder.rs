//! What an installer wrote, taken in under the same rules as an archive.

use std::fs::{self, File};
use std::path::Path;

use super::TreeWriter;
use crate::base::error::{IoResult, Result};
use crate::base::{files, paths};

/// `wanted` decides on each top-level name. With `consume`, a file is deleted once it is copied,
/// so that the disk never holds two toolkits.
pub fn import(
    dir: &Path,
    tree: &TreeWriter,
    wanted: impl Fn(&str) -> bool,
    consume: bool,
) -> Result<()> {
    let relative = |path: &Path| {
        Some(
            path.strip_prefix(dir)
                .ok()?
                .to_string_lossy()
                .replace('\\', "/"),
        )
    };
    let walk = walkdir::WalkDir::new(dir).min_depth(1).into_iter();
    for item in
        walk.filter_entry(|item| item.depth() > 1 || wanted(&item.file_name().to_string_lossy()))
    {
        let item = item.map_err(std::io::Error::from).cannot("read", dir)?;
        let (path, name) = (item.path(), relative(item.path()).unwrap_or_default());
        if item.file_type().is_symlink() {
            let target = fs::read_link(path).cannot("read", path)?;
            let target = relative(&target).map_or(target.to_string_lossy().into(), |to| {
                paths::relative(&name, &to)
            });
            // Installers also link to places on the machine, which mean nothing elsewhere.
            if paths::resolve(&name, &target).is_some() {
                tree.link(&name, &target)?;
            }
        } else if item.file_type().is_file() {
            let file = File::open(path).cannot("read", path)?;
            let metadata = file.metadata().cannot("read", path)?;
            let executable = cfg!(unix) && !files::lost_execute_permission(&metadata, true);
            tree.file(
                &name,
                metadata.len(),
                metadata.modified().map_or(0, files::seconds),
                executable,
                file,
            )?;
            if consume {
                let _ = fs::remove_file(path);
            }
        }
    }
    Ok(())
}
