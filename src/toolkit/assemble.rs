//! Puts a layout on the disk.
//!
//! A new toolkit is built aside and renamed into place. An existing one is repaired file by file,
//! since a build may be using it. Only in a shared toolkit is a changed file ever replaced.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::Placement;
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
    placement: &'a Placement,
    /// Cleared at the first failure, since the file system either has reflinks or not.
    can_reflink: Cell<bool>,
}

/// What a repair does with one path of the layout.
#[derive(PartialEq)]
enum Repair {
    Nothing,
    /// It is missing.
    Create,
    Replace,
    /// It is intact, but read-only as earlier releases left it.
    Renew,
    KeepEdit,
}

impl<'a> Assembler<'a> {
    pub fn new(placement: &'a Placement, context: &'a Context<'a>) -> Self {
        Self {
            context,
            placement,
            can_reflink: Cell::new(cfg!(unix)),
        }
    }

    fn is_for_job(&self) -> bool {
        matches!(self.placement, Placement::Job { .. })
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
        let draft = if *self.placement != Placement::Shared {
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
        // A job's last toolkit may have had a link where this one has a folder, or the reverse.
        // Elsewhere nothing is removed until it is clear that nothing is in the way.
        if self.is_for_job() {
            remove_obsolete(dir, layout, earlier)?;
        }
        let mut to_write = Vec::new();
        let mut edited = Vec::new();
        let mut size = 0;
        for (path, item) in &layout.items {
            match self.repair_for(dir, path, item, earlier)? {
                Repair::Nothing => {}
                Repair::KeepEdit => edited.push(path),
                // A step has put a link to a folder of its own there.
                _ if self.is_for_job() && is_behind_link(dir, path) => edited.push(path),
                repair => {
                    size += item.info().map_or(0, |info| info.size);
                    to_write.push((path, item, repair));
                }
            }
        }
        if !self.is_for_job() {
            remove_obsolete(dir, layout, earlier)?;
        }
        if !self.may_link() {
            store::check_space(dir, size)?;
        }
        let drafts = ScratchDir::new(files::join(dir, ".setup-cuda/drafts"))?;
        let mut damaged = 0;
        for (path, item, repair) in to_write {
            // A partial file in a job's folder is removed by the next reset, so it needs no draft.
            if repair == Repair::Create && self.is_for_job() {
                let to = files::join(dir, path);
                files::create_parent(&to)?;
                self.write(path, item, &to).cannot("write", &to)?;
            } else {
                self.replace(dir, path, item, &drafts.path().join("next"))?;
            }
            if repair != Repair::Renew {
                damaged += 1;
            }
        }
        self.report(dir, &edited, damaged);
        Ok(())
    }

    fn report(&self, dir: &Path, edited: &[&String], damaged: usize) {
        let reporter = self.context.reporter;
        let names = text::list(edited.iter().take(5));
        let kept = format!("Keeping your changes in {} to {names}.", dir.display());
        match self.placement {
            Placement::Shared if damaged > 0 => {
                reporter.info(&format!(
                    "Repaired {damaged} missing or changed files in the toolkit"
                ));
            }
            Placement::Private(_) if !edited.is_empty() => {
                reporter.warn(&format!("{kept} Delete a file to have it restored."));
            }
            Placement::Job { .. } if !edited.is_empty() => reporter.info(&kept),
            _ => {}
        }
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
        let Ok(metadata) = fs::symlink_metadata(&on_disk) else {
            return Ok(Repair::Create);
        };
        let is_shared = *self.placement == Placement::Shared;
        if is_intact && is_shared && metadata.is_file() && metadata.permissions().readonly() {
            return Ok(Repair::Renew);
        }
        if is_intact {
            return Ok(Repair::Nothing);
        }
        if is_shared || is_as_listed(dir, path, earlier) {
            return Ok(Repair::Replace);
        }
        if wrote_the_same_before || self.is_for_job() {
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
                files::seal(&file, info.mtime, info.executable)
            }
            Item::Stored(from, info) => self.link_or_copy(from, to, info),
        }
    }

    fn link_or_copy(&self, from: &Path, to: &Path, info: &FileInfo) -> io::Result<()> {
        if self.can_reflink.get() && reflink_copy::reflink(from, to).is_ok() {
            return files::seal(&File::open(to)?, info.mtime, info.executable);
        }
        self.can_reflink.set(false);
        if self.hard_link(from, to).is_some() {
            return Ok(());
        }
        let mut file = files::create(to)?;
        io::copy(&mut File::open(from)?, &mut file)?;
        files::seal(&file, info.mtime, info.executable)
    }

    /// A hard link shares its bytes and its mode with the store. That is safe where the store goes
    /// with the job, or where it is the user's own and a changed file is noticed and repaired.
    fn may_link(&self) -> bool {
        match self.placement {
            Placement::Shared => true,
            Placement::Private(_) => false,
            Placement::Job { owns_store, .. } => *owns_store,
        }
    }

    /// `None` if the file must be copied instead.
    fn hard_link(&self, from: &Path, to: &Path) -> Option<()> {
        if !self.may_link() || !self.context.store.holds(from) {
            return None;
        }
        let metadata = fs::metadata(from).ok()?;
        if *self.placement == Placement::Shared && !files::is_ours(&metadata) {
            return None;
        }
        // Earlier releases stored files as read-only.
        if metadata.permissions().readonly() {
            files::make_writable(from).ok()?;
        }
        fs::hard_link(from, to).ok()
    }
}

/// Removes what we wrote earlier and the layout no longer has, unless it has been changed.
fn remove_obsolete(dir: &Path, layout: &Layout, earlier: &Listing) -> Result<()> {
    for path in earlier.files.keys().chain(earlier.links.keys()) {
        if !layout.items.contains_key(path) && is_as_listed(dir, path, earlier) {
            remove_with_empty_parents(dir, path)?;
        }
    }
    Ok(())
}

fn is_behind_link(dir: &Path, path: &str) -> bool {
    paths::ancestors(path).any(|parent| files::join(dir, parent).is_symlink())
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
