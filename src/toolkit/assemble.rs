//! Puts a layout on the disk.
//!
//! A new toolkit is built aside and renamed into place. An existing one is repaired file by file,
//! since a build may be using it. A private copy is its user's: nothing of theirs is ever replaced.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::layout::{Item, Layout};
use super::receipt::{Receipt, link_matches};
use crate::base::error::{Error, IoResult, Result};
use crate::base::files::{self, ScratchDir};
use crate::base::{paths, text};
use crate::model::Listing;
use crate::request::Context;
use crate::store;

pub struct Assembler<'a> {
    context: &'a Context<'a>,
    /// An `install-dir`: writable copies, never hard links.
    private: bool,
    can_reflink: AtomicBool,
}

impl<'a> Assembler<'a> {
    pub fn new(private: bool, context: &'a Context<'a>) -> Self {
        Self {
            context,
            private,
            can_reflink: AtomicBool::new(cfg!(unix)),
        }
    }

    pub fn assemble(
        &self,
        dir: &Path,
        layout: &Layout,
        receipt: &Receipt,
        earlier: Option<&Receipt>,
    ) -> Result<()> {
        if fs::symlink_metadata(dir).is_ok() {
            self.repair(dir, layout, earlier.map(|earlier| &earlier.listing))?;
            return receipt.write(dir);
        }
        let draft = match self.private {
            true => store::check_space(dir, receipt.listing.size()).and_then(|()| {
                ScratchDir::new(dir.with_file_name(format!(".{}.setup-cuda", files::name_of(dir))))
            }),
            false => self.context.store.scratch(&receipt.name),
        }?;
        let mut last_parent = None;
        for (path, item) in &layout.items {
            let to = files::join(draft.path(), path);
            if last_parent != paths::ancestors(path).next() {
                last_parent = paths::ancestors(path).next();
                files::create_parent(&to)?;
            }
            self.make(path, item, &to)?;
        }
        receipt.write(draft.path())?;
        files::create_parent(dir)?;
        files::rename(draft.path(), dir)
    }

    fn repair(&self, dir: &Path, layout: &Layout, earlier: Option<&Listing>) -> Result<()> {
        let is_as_listed = |path: &str| {
            earlier.is_some_and(|listing| {
                match (listing.files.get(path), listing.links.get(path)) {
                    (Some(facts), _) => facts.matches(&files::join(dir, path)),
                    (_, target) => target.is_some_and(|target| link_matches(dir, path, target)),
                }
            })
        };
        let earlier_paths = || {
            earlier
                .into_iter()
                .flat_map(|listing| listing.files.keys().chain(listing.links.keys()))
        };
        let (mut to_write, mut edited) = (Vec::new(), Vec::new());
        for (path, item) in &layout.items {
            let on_disk = files::join(dir, path);
            let listed = earlier.and_then(|listing| listing.files.get(path));
            let holds = match (item, item.facts()) {
                (Item::Link(target), _) => link_matches(dir, path, target),
                // Size and time vouch only for a file that we wrote with this content.
                (_, Some(facts)) if listed.is_some_and(|listed| listed.blake3 == facts.blake3) => {
                    facts.matches(&on_disk)
                }
                (_, facts) => facts.is_some_and(|facts| facts.matches_content(&on_disk)),
            };
            match () {
                () if holds => {}
                () if !self.private
                    || fs::symlink_metadata(&on_disk).is_err()
                    || is_as_listed(path) =>
                {
                    to_write.push((path, item))
                }
                () if listed.is_some_and(|listed| {
                    item.facts()
                        .is_some_and(|facts| facts.blake3 == listed.blake3)
                }) =>
                {
                    edited.push(path)
                }
                () => return Err(foreign(&on_disk)),
            }
        }
        for path in
            earlier_paths().filter(|path| !layout.items.contains_key(*path) && is_as_listed(path))
        {
            files::remove(&files::join(dir, path))?;
            // nvcc is misled by an empty folder under targets.
            paths::ancestors(path)
                .try_for_each(|above| fs::remove_dir(files::join(dir, above)))
                .ok();
        }
        let drafts = ScratchDir::new(files::join(dir, ".setup-cuda/drafts"))?;
        for (path, item) in &to_write {
            let (draft, to) = (drafts.path().join("next"), files::join(dir, path));
            files::create_parent(&to)?;
            self.make(path, item, &draft)?;
            if cfg!(windows) || to.is_dir() && !to.is_symlink() {
                files::remove(&to)?;
            }
            files::rename(&draft, &to)?;
            // Renaming one hard link over another of the same file leaves both.
            files::remove(&draft)?;
        }
        if !edited.is_empty() {
            let names = text::list(edited.iter().take(5));
            self.context.reporter.warn(&format!(
                "Keeping your changes in {} to {names}. Delete a file to have it restored.",
                dir.display()
            ));
        } else if !self.private && !to_write.is_empty() {
            self.context.reporter.info(&format!(
                "Repaired {} missing or changed files in the toolkit",
                to_write.len()
            ));
        }
        Ok(())
    }

    fn make(&self, path: &str, item: &Item, to: &Path) -> Result<()> {
        let seal = |file: &File| {
            item.facts().map_or(Ok(()), |facts| {
                files::seal(file, facts.mtime, facts.executable, self.private)
            })
        };
        let made = match item {
            Item::Link(target) => files::symlink(paths::relative(path, target).as_ref(), to),
            Item::Written(bytes) => files::create(to)
                .and_then(|mut file| file.write_all(bytes).and_then(|()| seal(&file))),
            Item::Stored(from, _) if self.reflink(from, to) => {
                File::open(to).and_then(|file| seal(&file))
            }
            Item::Stored(from, _) if !self.private && fs::hard_link(from, to).is_ok() => Ok(()),
            Item::Stored(from, _) => files::create(to).and_then(|mut file| {
                io::copy(&mut File::open(from)?, &mut file)?;
                seal(&file)
            }),
        };
        made.cannot("write", to)
    }

    fn reflink(&self, from: &Path, to: &Path) -> bool {
        let worked = self.can_reflink.load(Relaxed) && reflink_copy::reflink(from, to).is_ok();
        self.can_reflink.store(worked, Relaxed);
        worked
    }
}

fn foreign(path: &Path) -> Error {
    Error::request(format!(
        "{} is in the way, and is not as setup-cuda wrote it",
        path.display()
    ))
    .hint("nothing was changed; move it, or choose another `install-dir`")
}
