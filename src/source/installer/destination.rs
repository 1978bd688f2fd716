//! A folder under Program Files that the Windows installer writes to, whatever it is told.
//!
//! A package from a cache never runs the installer. So that both cases leave the same machine, the
//! folder is put back as it was, unless it held an earlier install.

use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use tracing::debug;

use crate::base::error::Result;
use crate::base::files;

pub struct Destination {
    pub dir: PathBuf,
    /// If so, its files are not all ours, and it is never removed.
    pub held_earlier_install: bool,
    /// The folders above it that do not exist yet, the deepest first.
    new_parents: Vec<PathBuf>,
}

impl Destination {
    /// Call this before the installer runs.
    pub fn prepare(dir: PathBuf) -> Result<Self> {
        if dir.is_symlink() {
            // The installer would write through it, into another toolkit.
            let parked = parked_link(&dir);
            if parked.is_symlink() {
                files::remove(&parked)?;
            }
            files::rename(&dir, &parked)?;
        }
        let parents = dir.ancestors().skip(1).map(Path::to_owned);
        Ok(Self {
            held_earlier_install: !is_missing_or_empty(&dir),
            new_parents: parents.take_while(|parent| !parent.exists()).collect(),
            dir,
        })
    }

    /// Call this after the installer, whether or not it succeeded.
    pub fn restore(&self) -> Result<()> {
        if self.held_earlier_install {
            return Ok(());
        }
        debug!("removing {}, which the installer made", self.dir.display());
        files::remove(&self.dir)?;
        for parent in &self.new_parents {
            // This fails if the folder holds anything else, which then stays.
            let _ = fs::remove_dir(parent);
        }
        let parked = parked_link(&self.dir);
        if parked.is_symlink() {
            files::rename(&parked, &self.dir)?;
        }
        Ok(())
    }
}

/// Where a link at `dir` waits while the installer runs.
fn parked_link(dir: &Path) -> PathBuf {
    dir.with_file_name(format!(".setup-cuda-{}", files::name_of(dir)))
}

/// A folder that cannot be read may hold anything.
fn is_missing_or_empty(dir: &Path) -> bool {
    match fs::read_dir(dir) {
        Ok(mut entries) => entries.next().is_none(),
        Err(cause) => cause.kind() == NotFound,
    }
}

// Wine cannot make the junction that this needs.
#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_not_written_through_and_comes_back() {
        let top = tempfile::tempdir().unwrap();
        let other = top.path().join("other");
        let dir = top.path().join("v11.3");
        testkit::write(other.join("theirs"), "");
        files::symlink(&other, &dir).unwrap();

        let destination = Destination::prepare(dir.clone()).unwrap();
        assert!(!destination.held_earlier_install);
        testkit::write(dir.join("ours"), "");
        destination.restore().unwrap();

        assert_eq!(dir.read_link().unwrap(), other);
        assert_eq!(files::children(&other), [other.join("theirs")]);
        assert_eq!(files::children(top.path()), [other, dir]);
    }
}
