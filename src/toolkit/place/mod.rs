//! Where a toolkit lives, and so whose its files are. Nothing else decides that.

mod claim;
mod job_folder;
mod job_record;
mod reset;

use std::path::{Path, PathBuf};

pub use self::claim::Claim;
use self::job_record::JobRecord;
use crate::base::files;
use crate::store::{Leases, Receipt, STATE_FOLDER, Store, state_path};

#[derive(Clone, PartialEq)]
pub struct Place {
    pub dir: PathBuf,
    pub owner: Owner,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// In a root, and named after its content. Others use it too, so a changed file is repaired.
    Shared,
    /// An `install-dir`, or any folder that is not provably ours. The user's files and edits stay.
    User,
    /// One job after another has it to itself, in a root or at the standard path. A job's edits
    /// stay until the next job.
    Job,
}

impl Place {
    fn new(dir: PathBuf, owner: Owner) -> Self {
        Self { dir, owner }
    }

    /// Whose the folder at `dir` can be proved to be. A link, and a copy of ours, are the user's.
    pub fn of(dir: &Path) -> Self {
        Self::new(dir.to_owned(), owner_of(dir))
    }

    /// The root that holds it.
    pub fn root(&self) -> Option<Store> {
        Store::around(&self.dir).filter(|_| self.owner != Owner::User)
    }

    pub fn leases(&self) -> Leases {
        if let Some(store) = self.root() {
            return Leases::at(store.lease_dir(&self.dir));
        }
        if self.owner == Owner::User {
            return Leases::at(state_path(&self.dir, "leases"));
        }
        // A job may delete, cache or copy all that is in its folder.
        let beside = self.dir.with_file_name(STATE_FOLDER).join("leases");
        Leases::at(beside.join(files::name_of(&self.dir)))
    }

    /// Whoever changes a folder that is not shared holds this lock, whichever root they use.
    pub(super) fn lock_file(&self) -> PathBuf {
        state_path(&self.dir, "lock")
    }

    /// The folders in `parent` that are ours.
    pub fn all_in(parent: &Path) -> Vec<Self> {
        let mut places: Vec<_> = files::children(parent)
            .iter()
            .map(|dir| Self::of(dir))
            .collect();
        places.retain(|place| place.owner != Owner::User);
        places
    }
}

fn owner_of(dir: &Path) -> Owner {
    if dir.is_symlink() {
        return Owner::User;
    }
    let name = files::name_of(dir);
    let root = Store::around(dir);
    // This holds even if the folder's own records are damaged.
    let was_made_by_us = root.as_ref().is_some_and(|store| store.has_used(dir));
    if root.is_some() && !name.contains("-job-") {
        if was_made_by_us || matches!(Receipt::read(dir), Ok(Some(found)) if found.name == name) {
            return Owner::Shared;
        }
    } else if was_made_by_us || JobRecord::is_written_for(dir) {
        return Owner::Job;
    }
    Owner::User
}

/// Whether nothing is at `dir` but, at most, our own records.
fn is_vacant(dir: &Path) -> bool {
    let Ok(mut entries) = dir.read_dir() else {
        return dir.symlink_metadata().is_err();
    };
    let has_link = dir.is_symlink() || dir.join(STATE_FOLDER).is_symlink();
    !has_link && entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == STATE_FOLDER))
}
