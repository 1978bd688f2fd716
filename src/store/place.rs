//! Where a toolkit lives, and so whose its files are. Nothing else decides that.

use std::path::{Path, PathBuf};

use super::{Job, JobRecord, Leases, Receipt, STATE_FOLDER, Store, state_path};
use crate::base::vars::Vars;
use crate::base::{files, text};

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
    pub fn new(dir: PathBuf, owner: Owner) -> Self {
        Self { dir, owner }
    }

    /// Whose the folder at `dir` can be proved to be. A link, and a copy of ours, are the user's.
    pub fn of(dir: &Path) -> Self {
        Self::new(dir.to_owned(), owner_of(dir))
    }

    /// The root that holds it.
    pub fn root(&self) -> Option<Store> {
        if self.owner == Owner::User {
            return None;
        }
        Store::around(&self.dir)
    }

    pub fn leases(&self) -> Leases {
        if let Some(store) = self.root() {
            return Leases::at(store.lease_dir(&self.dir));
        }
        if self.owner == Owner::User {
            // Those that a copy brought along are under another name.
            let real = dunce::canonicalize(&self.dir).unwrap_or(self.dir.clone());
            let name = text::fingerprint(&real.to_string_lossy());
            return Leases::at(state_path(&self.dir, "leases").join(name));
        }
        // A job may delete, cache or copy all that is in its folder.
        let beside = self.dir.with_file_name(STATE_FOLDER).join("leases");
        Leases::at(beside.join(files::name_of(&self.dir)))
    }

    /// Whether it is a job's, but not this job's. It may then have that job's edits, and may be
    /// reset at any time.
    pub fn is_another_jobs(&self, vars: &Vars) -> bool {
        let is_active = vars
            .path("CUDA_PATH")
            .is_some_and(|dir| files::is_same(&dir, &self.dir));
        let is_held = || Job::current(vars).is_some_and(|job| self.leases().are_held_by(&job));
        self.owner == Owner::Job && !is_active && !is_held()
    }

    /// Whoever changes a folder that is not shared holds this lock, whichever root they use.
    pub fn lock_file(&self) -> PathBuf {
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
