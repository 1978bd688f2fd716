//! Writes a bundle's files. None is ever partial under its name, and none replaces another file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::model::hash_file;
use crate::store;

pub struct BundledFile {
    pub from: PathBuf,
    pub to: PathBuf,
    pub size: u64,
}

impl BundledFile {
    pub(super) fn new(from: &Path, to: &Path) -> Result<Self> {
        Ok(Self {
            from: from.to_owned(),
            to: to.to_owned(),
            size: from.metadata().cannot("read", from)?.len(),
        })
    }

    fn is_there(&self) -> bool {
        let has_size = self
            .to
            .metadata()
            .is_ok_and(|found| found.len() == self.size);
        has_size && hash_file(&self.to).is_ok_and(|hash| hash_file(&self.from).ok() == Some(hash))
    }

    fn write(&self) -> io::Result<()> {
        let dir = self.to.parent().unwrap_or(&self.to);
        fs::create_dir_all(dir)?;
        let mut draft = tempfile::Builder::new()
            .prefix(".setup-cuda-")
            .tempfile_in(dir)?;
        let mut original = File::open(&self.from)?;
        io::copy(&mut original, draft.as_file_mut())?;
        files::set_mode(draft.as_file(), files::is_executable(&original.metadata()?))?;
        draft.persist_noclobber(&self.to)?;
        Ok(())
    }
}

/// Those that are still to be written. It fails if another file has the place of any.
pub fn missing<'a>(all: impl Iterator<Item = &'a BundledFile>) -> Result<Vec<&'a BundledFile>> {
    let mut missing = Vec::new();
    for file in all {
        if file.to.symlink_metadata().is_err() {
            missing.push(file);
        } else if !file.is_there() {
            let message = format!(
                "{} is in the way, and is not the toolkit's file",
                file.to.display()
            );
            return Err(Error::request(message)
                .hint("nothing was copied; move it, or choose another `--to`"));
        }
    }
    Ok(missing)
}

pub fn write(missing: &[&BundledFile], to: &Path) -> Result<()> {
    store::check_space(to, missing.iter().map(|file| file.size).sum())?;
    for file in missing {
        file.write().cannot("write", &file.to)?;
    }
    Ok(())
}
