//! Carries out the changes to a folder. No file is ever partial under its real name.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::changes::Changes;
use super::layout::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::base::files::{self, ScratchDir};
use crate::base::paths;
use crate::model::Listing;
use crate::store::{self, Journal, Store, record, state_path};

pub struct Writer<'a> {
    pub dir: &'a Path,
    pub layout: &'a Layout,
    pub changes: &'a Changes,
    /// The store, if its files may be hard-linked.
    pub link_from: Option<&'a Store>,
    pub renew: Renew,
}

/// Which files get the time of writing, in place of their publisher's. Build tools notice another
/// file at a known path only if it looks newer than what they built.
#[derive(Clone, Copy, PartialEq)]
pub enum Renew {
    Nothing,
    Replaced,
    All,
}

/// What one run of the writer has learnt.
struct Progress<'a> {
    can_reflink: bool,
    /// For a file in the store, its copy in this toolkit. A second path for it is a hard link.
    copies: HashMap<&'a Path, PathBuf>,
}

impl<'a> Writer<'a> {
    /// Returns the listing for the receipt. The journal stays, until the caller has written that.
    pub fn apply(&self, mut journal: Journal) -> Result<Listing> {
        let mut attempt = self.changes.listing.clone();
        attempt.files.retain(|path, _| self.is_to_write(path));
        attempt.links.retain(|path, _| self.is_to_write(path));
        if self.link_from.is_none() {
            let sizes = attempt.files.values().map(|info| (info.blake3, info.size));
            store::check_space(self.dir, HashMap::<_, _>::from_iter(sizes).values().sum())?;
        }
        journal.attempts.push(attempt);
        record::write(&Journal::path(self.dir), &journal)?;

        for path in &self.changes.remove {
            self.remove_with_empty_parents(path)?;
        }
        let drafts = ScratchDir::new(state_path(self.dir, "drafts"))?;
        let draft = drafts.path().join("next");
        let mut progress = self.start(&draft);
        let mut listing = self.changes.listing.clone();
        let mut last_parent = None;
        for path in self.changes.to_write() {
            let to = files::join(self.dir, path);
            let parent = paths::ancestors(path).next();
            if parent != last_parent {
                files::create_parent(&to)?;
                last_parent = parent;
            }
            self.write(path, &to, &draft, &mut progress)?;
            if (self.link_from.is_none() || self.renews(path))
                && let Some(info) = listing.files.get_mut(path)
            {
                info.mtime = files::modified_seconds(&to.metadata().cannot("read", &to)?);
            }
        }
        Ok(listing)
    }

    fn is_to_write(&self, path: &str) -> bool {
        self.changes.create.contains(path) || self.changes.replace.contains(path)
    }

    fn renews(&self, path: &str) -> bool {
        match self.renew {
            Renew::Nothing => false,
            Renew::Replaced => self.changes.replace.contains(path),
            Renew::All => true,
        }
    }

    /// nvcc is misled by an empty folder under `targets`.
    fn remove_with_empty_parents(&self, path: &str) -> Result<()> {
        files::remove(&files::join(self.dir, path))?;
        for parent in paths::ancestors(path) {
            if fs::remove_dir(files::join(self.dir, parent)).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn start(&self, draft: &Path) -> Progress<'a> {
        let mut copies = HashMap::new();
        let mut can_reflink = None;
        for (path, item) in &self.layout.items {
            let Item::Stored(from, _) = item else {
                continue;
            };
            if self.is_to_write(path) {
                // A file system either has reflinks or not.
                can_reflink.get_or_insert_with(|| {
                    cfg!(unix) && reflink_copy::reflink(from, draft).is_ok()
                });
            } else if !self.changes.edited.contains(path) {
                copies.insert(from.as_path(), files::join(self.dir, path));
            }
        }
        let _ = fs::remove_file(draft);
        Progress {
            can_reflink: can_reflink == Some(true),
            copies,
        }
    }

    fn write(
        &self,
        path: &str,
        to: &Path,
        draft: &Path,
        progress: &mut Progress<'a>,
    ) -> Result<()> {
        let item = &self.layout.items[path];
        let is_new = self.changes.create.contains(path);
        // A link appears whole, so a new one needs no draft.
        let link = if is_new { to } else { draft };
        if self.link(path, item, link, progress).cannot("write", to)? {
            if is_new {
                return Ok(());
            }
        } else {
            self.copy(path, item, draft, progress).cannot("write", to)?;
            if let Item::Stored(from, _) = item {
                progress.copies.insert(from, to.to_owned());
            }
        }
        if is_new {
            return files::rename(draft, to);
        }
        // A rename replaces neither a folder nor, on Windows, a read-only file.
        if cfg!(windows) || (to.is_dir() && !to.is_symlink()) {
            files::remove(to)?;
        }
        files::rename(draft, to)?;
        // Renaming one hard link over another of the same file leaves both.
        files::remove(draft)
    }

    /// Returns `false` if the item must be copied instead.
    fn link(&self, path: &str, item: &Item, to: &Path, progress: &Progress) -> io::Result<bool> {
        let from = match item {
            Item::Link(target) => {
                files::symlink(paths::relative(path, target).as_ref(), to)?;
                return Ok(true);
            }
            Item::Stored(from, _) => from.as_path(),
            Item::Written(..) => return Ok(false),
        };
        let may_lend = self.link_from.is_some_and(|store| store.may_lend(from));
        if may_lend && !progress.can_reflink && !self.renews(path) {
            return Ok(fs::hard_link(from, to).is_ok());
        }
        let copy = progress.copies.get(from);
        Ok(copy.is_some_and(|copy| fs::hard_link(copy, to).is_ok()))
    }

    fn copy(&self, path: &str, item: &Item, to: &Path, progress: &Progress) -> io::Result<()> {
        let (file, info) = match item {
            Item::Link(_) => return Ok(()),
            Item::Written(bytes, info) => {
                let mut file = files::create(to)?;
                file.write_all(bytes)?;
                (file, info)
            }
            Item::Stored(from, info)
                if progress.can_reflink && reflink_copy::reflink(from, to).is_ok() =>
            {
                (File::open(to)?, info)
            }
            Item::Stored(from, info) => {
                let mut file = files::create(to)?;
                io::copy(&mut File::open(from)?, &mut file)?;
                (file, info)
            }
        };
        if self.renews(path) {
            return files::set_mode(&file, info.executable);
        }
        files::seal(&file, info.mtime, info.executable)
    }
}
