//! What must change in a folder for it to hold a toolkit. Working that out touches nothing.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::path::Path;

use walkdir::WalkDir;

use crate::base::error::{Error, Result};
use crate::base::{files, paths};
use crate::model::{Check, FileInfo, Listing};
use crate::store::{Journal, Owner, Place};

#[derive(Default)]
pub struct Changes {
    pub remove: BTreeSet<String>,
    pub create: BTreeSet<String>,
    pub replace: BTreeSet<String>,
    /// What the user has changed, and may keep.
    pub edited: BTreeSet<String>,
    /// What was wanted, with the time that each intact file has on the disk.
    pub listing: Listing,
}

impl Changes {
    /// `earlier` is the listing in the folder's receipt.
    pub fn needed(
        place: &Place,
        earlier: &Listing,
        journal: &Journal,
        wanted: &Listing,
    ) -> Result<Self> {
        let mut survey = Survey {
            place,
            earlier,
            journal,
            wanted,
            folders: Folders::of(&place.dir),
            changes: Self {
                listing: wanted.clone(),
                ..Self::default()
            },
        };
        for written in journal.attempts.iter().chain([earlier]) {
            for path in written.paths().filter(|path| !wanted.has(path)) {
                if survey.folders.above(path) == Above::Folders && survey.is_ours(path) {
                    survey.changes.remove.insert(path.clone());
                }
            }
        }
        for path in wanted.paths() {
            survey.decide(path)?;
        }
        Ok(survey.changes)
    }

    pub fn to_write(&self) -> impl Iterator<Item = &String> {
        self.create.union(&self.replace)
    }

    pub fn is_empty(&self) -> bool {
        self.remove.is_empty() && self.to_write().next().is_none()
    }
}

struct Survey<'a> {
    place: &'a Place,
    earlier: &'a Listing,
    journal: &'a Journal,
    wanted: &'a Listing,
    folders: Folders<'a>,
    changes: Changes,
}

/// What is on the disk where a path's folders belong.
#[derive(Clone, Copy, PartialEq)]
enum Above<'a> {
    Folders,
    Nothing,
    /// A file or a link, at this path. Nothing is read, written or removed through it.
    Obstacle(&'a str),
}

/// Looks at each folder only once.
struct Folders<'a> {
    top: &'a Path,
    known: HashMap<&'a str, Above<'a>>,
}

impl<'a> Folders<'a> {
    fn of(top: &'a Path) -> Self {
        Self {
            top,
            known: HashMap::new(),
        }
    }

    fn above(&mut self, path: &'a str) -> Above<'a> {
        let Some(parent) = paths::ancestors(path).next() else {
            return Above::Folders;
        };
        if let Some(known) = self.known.get(parent) {
            return *known;
        }
        let mut found = self.above(parent);
        if found == Above::Folders {
            found = match fs::symlink_metadata(files::join(self.top, parent)) {
                Ok(metadata) if metadata.is_dir() => Above::Folders,
                Ok(_) => Above::Obstacle(parent),
                Err(_) => Above::Nothing,
            };
        }
        self.known.insert(parent, found);
        found
    }
}

/// Whether all in `dir` is as listed, down to its time. This is quicker than [`Changes::needed`].
pub fn is_untouched(dir: &Path, listing: &Listing) -> bool {
    let mut folders = Folders::of(dir);
    let has_folders = listing
        .paths()
        .all(|path| folders.above(path) == Above::Folders);
    let is_as_listed = |(path, info): (&String, &FileInfo)| {
        let on_disk = files::join(dir, path);
        fs::symlink_metadata(&on_disk).is_ok_and(|found| {
            info.has_time_of(&found) && info.matches(&on_disk, &found, Check::Quick)
        })
    };
    let mut links = listing.links.keys();
    has_folders
        && listing.files.iter().all(is_as_listed)
        && links.all(|link| listing.matches(dir, link, Check::Quick))
}

impl<'a> Survey<'a> {
    fn decide(&mut self, path: &'a str) -> Result<()> {
        let on_disk = files::join(&self.place.dir, path);
        let is_shared = self.place.owner == Owner::Shared;
        let metadata = match self.folders.above(path) {
            Above::Folders => fs::symlink_metadata(&on_disk).ok(),
            Above::Nothing => None,
            Above::Obstacle(above) if is_shared || self.changes.remove.contains(above) => {
                self.changes.remove.insert(above.to_owned());
                None
            }
            Above::Obstacle(above) => return self.keep_edit(path, above),
        };
        let Some(metadata) = metadata else {
            self.changes.create.insert(path.to_owned());
            return Ok(());
        };
        if self.is_as_wanted(path, &on_disk, &metadata) {
            if let Some(info) = self.changes.listing.files.get_mut(path) {
                info.mtime = files::modified_seconds(&metadata);
            }
        } else if is_shared || self.is_ours(path) || (metadata.is_dir() && self.empties(&on_disk)) {
            self.changes.replace.insert(path.to_owned());
        } else {
            self.keep_edit(path, path)?;
        }
        Ok(())
    }

    fn is_as_wanted(&self, path: &str, on_disk: &Path, metadata: &Metadata) -> bool {
        let Some(wanted) = self.wanted.files.get(path) else {
            return self.wanted.matches(&self.place.dir, path, Check::Quick);
        };
        let is_same = self.earlier.agrees_with(self.wanted, path);
        match self.earlier.files.get(path) {
            // Size and time are enough only for a file that we last wrote with this content.
            Some(written) if is_same && !self.journal.has(path) => {
                written.matches(on_disk, metadata, Check::Quick)
            }
            _ => wanted.matches(on_disk, metadata, Check::Full),
        }
    }

    /// Whether `path` is as a finished or an unfinished install wrote it.
    fn is_ours(&self, path: &str) -> bool {
        // An edit can keep a file's size and time, and only the user's are meant to last.
        let check = match self.place.owner {
            Owner::User => Check::Full,
            Owner::Shared | Owner::Job => Check::Quick,
        };
        let mut written = self.journal.attempts.iter().chain([self.earlier]);
        written.any(|listing| listing.matches(&self.place.dir, path, check))
    }

    /// Whether the removals leave no file in `dir`.
    fn empties(&self, dir: &Path) -> bool {
        let removed = self.changes.remove.iter();
        let removed: BTreeSet<_> = removed
            .map(|path| files::join(&self.place.dir, path))
            .collect();
        WalkDir::new(dir).into_iter().all(|entry| {
            entry.is_ok_and(|entry| entry.file_type().is_dir() || removed.contains(entry.path()))
        })
    }

    /// `changed` is `path`, or what stands in place of one of its folders.
    fn keep_edit(&mut self, path: &str, changed: &str) -> Result<()> {
        if self.place.owner == Owner::User && !self.earlier.agrees_with(self.wanted, path) {
            let file = files::join(&self.place.dir, changed);
            let message = format!(
                "{} is in the way, and is not as setup-cuda wrote it",
                file.display()
            );
            return Err(Error::request(message)
                .hint("nothing was changed; move it, or choose another `install-dir`"));
        }
        self.changes.edited.insert(path.to_owned());
        Ok(())
    }
}
