//! What the runfile changes outside its folder when it runs as root.
//!
//! It links `/usr/local/cuda` to that folder and lists the folder in `/etc/ld.so.conf.d`. The
//! folder is about to be deleted, so whatever names it is put back as it was.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tracing::debug;

use crate::base::error::{IoResult, Result};
use crate::base::files;
use crate::request::Context;

const LINK: &str = "usr/local/cuda";
const LOADER_FOLDER: &str = "etc/ld.so.conf.d";

/// The machine before the runfile.
pub struct Snapshot {
    link_target: Option<PathBuf>,
    loader_files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Snapshot {
    pub fn take(sysroot: &Path) -> Self {
        Self {
            link_target: sysroot.join(LINK).read_link().ok(),
            loader_files: loader_files(sysroot),
        }
    }

    /// Undoes each change that names `prefix`, the folder that the runfile installed into.
    pub fn restore(&self, prefix: &Path, context: &Context) -> Result<()> {
        self.restore_link(prefix, &context.settings.sysroot)?;
        self.restore_loader_files(prefix, context)
    }

    fn restore_link(&self, prefix: &Path, sysroot: &Path) -> Result<()> {
        let link = sysroot.join(LINK);
        if !link.read_link().is_ok_and(|to| to.starts_with(prefix)) {
            return Ok(());
        }
        debug!("undoing the runfile's change to {}", link.display());
        files::remove(&link)?;
        match &self.link_target {
            Some(target) => files::symlink(target, &link).cannot("restore", &link),
            None => Ok(()),
        }
    }

    fn restore_loader_files(&self, prefix: &Path, context: &Context) -> Result<()> {
        let mut changed = loader_files(&context.settings.sysroot);
        changed.retain(|_, content| mentions(content, prefix));
        for file in changed.keys() {
            debug!("undoing the runfile's change to {}", file.display());
            match self.loader_files.get(file) {
                Some(earlier) if !is_only_about(earlier, prefix) => {
                    fs::write(file, earlier).cannot("restore", file)?;
                }
                _ => files::remove(file)?,
            }
        }
        // The loader's cache may still list the deleted libraries, ahead of others of that name.
        if !changed.is_empty() && context.system.refresh_loader_cache().is_err() {
            let warning = "ldconfig failed after NVIDIA's installer. Run it as root, \
                           so that the loader forgets the installer's temporary folder.";
            context.reporter.warn(warning);
        }
        Ok(())
    }
}

fn loader_files(sysroot: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut contents = BTreeMap::new();
    for file in files::children(&sysroot.join(LOADER_FOLDER)) {
        if let Ok(content) = fs::read(&file) {
            contents.insert(file, content);
        }
    }
    contents
}

fn mentions(content: &[u8], prefix: &Path) -> bool {
    String::from_utf8_lossy(content).contains(&*prefix.to_string_lossy())
}

/// Such a file is from an earlier run that was killed.
fn is_only_about(content: &[u8], prefix: &Path) -> bool {
    let text = String::from_utf8_lossy(content);
    !text.is_empty() && text.lines().all(|line| Path::new(line).starts_with(prefix))
}
