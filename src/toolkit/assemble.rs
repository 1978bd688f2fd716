//! Puts a layout on the disk.
//!
//! A new toolkit is built aside and renamed into place. An existing one is repaired file by file,
//! since a build may be using it. In a private copy, nothing of the user's is ever replaced.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::layout::{Item, Layout};
use super::receipt::{Receipt, link_matches};
use crate::base::error::{Error, IoResult, Result};
use crate::base::files::{self, ScratchDir};
use crate::base::{paths, text};
use crate::model::{FileInfo, Listing};
use crate::request::Context;
use crate::store;

pub struct Assembler<'a> {
    context: &'a Context<'a>,
    /// An `install-dir`: writable copies, never hard links.
    is_private: bool,
    /// Cleared at the first failure, since the file system either has reflinks or not.
    can_reflink: Cell<bool>,
}

/// What a repair does with one path of the layout.
enum Repair {
    Nothing,
    Write,
    KeepEdit,
}

impl<'a> Assembler<'a> {
    pub fn new(is_private: bool, context: &'a Context<'a>) -> Self {
        Self {
            context,
            is_private,
            can_reflink: Cell::new(cfg!(unix)),
        }
    }

    /// The caller holds the toolkit's lock.
    pub fn assemble(&self, dir: &Path, layout: &Layout, receipt: &Receipt) -> Result<()> {
        if fs::symlink_metadata(dir).is_err() {
            return self.create(dir, layout, receipt);
        }
        let earlier = Receipt::read(dir)?.map(|earlier| earlier.listing);
        self.repair(dir, layout, &earlier.unwrap_or_default())?;
        receipt.write(dir)
    }

    fn create(&self, dir: &Path, layout: &Layout, receipt: &Receipt) -> Result<()> {
        let draft = if self.is_private {
            store::check_space(dir, receipt.listing.size())?;
            ScratchDir::new(dir.with_file_name(format!(".{}.setup-cuda", files::name_of(dir))))?
        } else {
            self.context.store.scratch(&receipt.name)?
        };
        let mut last_parent = None;
        for (path, item) in &layout.items {
            let to = files::join(draft.path(), path);
            let parent = paths::ancestors(path).next();
            if parent != last_parent {
                files::create_parent(&to)?;
                last_parent = parent;
            }
            self.write(path, item, &to).cannot("write", &to)?;
        }
        receipt.write(draft.path())?;
        files::create_parent(dir)?;
        files::rename(draft.path(), dir)
    }

    /// `earlier` lists what we wrote there before.
    fn repair(&self, dir: &Path, layout: &Layout, earlier: &Listing) -> Result<()> {
        let mut to_write = Vec::new();
        let mut edited = Vec::new();
        for (path, item) in &layout.items {
            match self.repair_for(dir, path, item, earlier)? {
                Repair::Nothing => {}
                Repair::Write => to_write.push((path, item)),
                Repair::KeepEdit => edited.push(path),
            }
        }
        for path in earlier.files.keys().chain(earlier.links.keys()) {
            if !layout.items.contains_key(path) && is_as_listed(dir, path, earlier) {
                remove_with_empty_parents(dir, path)?;
            }
        }
        let drafts = ScratchDir::new(files::join(dir, ".setup-cuda/drafts"))?;
        for (path, item) in &to_write {
            self.replace(dir, path, item, &drafts.path().join("next"))?;
        }

        let reporter = self.context.reporter;
        if !edited.is_empty() {
            let names = text::list(edited.iter().take(5));
            reporter.warn(&format!(
                "Keeping your changes in {} to {names}. Delete a file to have it restored.",
                dir.display()
            ));
        } else if !self.is_private && !to_write.is_empty() {
            let count = to_write.len();
            reporter.info(&format!(
                "Repaired {count} missing or changed files in the toolkit"
            ));
        }
        Ok(())
    }

    fn repair_for(&self, dir: &Path, path: &str, item: &Item, earlier: &Listing) -> Result<Repair> {
        let on_disk = files::join(dir, path);
        let wrote_the_same_before = match (item.info(), earlier.files.get(path)) {
            (Some(info), Some(listed)) => info.blake3 == listed.blake3,
            _ => false,
        };
        let is_intact = match (item, item.info()) {
            (Item::Link(target), _) => link_matches(dir, path, target),
            // Size and time are enough only for a file that we wrote with this content.
            (_, Some(info)) if wrote_the_same_before => info.matches(&on_disk),
            (_, info) => info.is_some_and(|info| info.matches_content(&on_disk)),
        };
        if is_intact {
            return Ok(Repair::Nothing);
        }
        let is_missing = fs::symlink_metadata(&on_disk).is_err();
        if !self.is_private || is_missing || is_as_listed(dir, path, earlier) {
            return Ok(Repair::Write);
        }
        if wrote_the_same_before {
            return Ok(Repair::KeepEdit);
        }
        let message = format!(
            "{} is in the way, and is not as setup-cuda wrote it",
            on_disk.display()
        );
        Err(Error::request(message)
            .hint("nothing was changed; move it, or choose another `install-dir`"))
    }

    fn replace(&self, dir: &Path, path: &str, item: &Item, draft: &Path) -> Result<()> {
        let to = files::join(dir, path);
        files::create_parent(&to)?;
        self.write(path, item, draft).cannot("write", draft)?;
        // A rename replaces neither a folder nor, on Windows, a read-only file.
        let is_folder = to.is_dir() && !to.is_symlink();
        if cfg!(windows) || is_folder {
            files::remove(&to)?;
        }
        files::rename(draft, &to)?;
        // Renaming one hard link over another of the same file leaves both.
        files::remove(draft)
    }

    /// Writes the item that belongs at `path` in the toolkit to `to`.
    fn write(&self, path: &str, item: &Item, to: &Path) -> io::Result<()> {
        match item {
            Item::Link(target) => files::symlink(paths::relative(path, target).as_ref(), to),
            Item::Written(bytes, info) => {
                let mut file = files::create(to)?;
                file.write_all(bytes)?;
                self.seal(&file, info)
            }
            Item::Stored(from, info) => self.link_or_copy(from, to, info),
        }
    }

    fn link_or_copy(&self, from: &Path, to: &Path, info: &FileInfo) -> io::Result<()> {
        if self.can_reflink.get() && reflink_copy::reflink(from, to).is_ok() {
            return self.seal(&File::open(to)?, info);
        }
        self.can_reflink.set(false);
        if !self.is_private && fs::hard_link(from, to).is_ok() {
            return Ok(());
        }
        let mut file = files::create(to)?;
        io::copy(&mut File::open(from)?, &mut file)?;
        self.seal(&file, info)
    }

    fn seal(&self, file: &File, info: &FileInfo) -> io::Result<()> {
        files::seal(file, info.mtime, info.executable, self.is_private)
    }
}

fn is_as_listed(dir: &Path, path: &str, listing: &Listing) -> bool {
    if let Some(info) = listing.files.get(path) {
        return info.matches(&files::join(dir, path));
    }
    listing
        .links
        .get(path)
        .is_some_and(|target| link_matches(dir, path, target))
}

/// nvcc is misled by an empty folder under `targets`.
fn remove_with_empty_parents(dir: &Path, path: &str) -> Result<()> {
    files::remove(&files::join(dir, path))?;
    for parent in paths::ancestors(path) {
        if fs::remove_dir(files::join(dir, parent)).is_err() {
            break;
        }
    }
    Ok(())
}
