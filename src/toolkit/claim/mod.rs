//! The one way to get a folder to install into.
//!
//! A claim proves whose the folder is, locks it, and adds the request to what a running job already
//! has there.

mod job_folder;
mod reset;

use std::fs;
use std::path::Path;

use tracing::debug;

use self::job_folder::JobFolders;
pub use self::job_folder::vacate;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::Plan;
use crate::request::{BuildOptions, Context, Folder, Request};
use crate::select::{key_of, merge};
use crate::store::{
    Access, Job, JobRecord, Journal, Lease, Lock, Owner, Place, Receipt, STATE_FOLDER,
};
use crate::toolkit::{SavedInputs, name_of, standard_path};

pub struct Claim {
    pub place: Place,
    /// What the folder is to hold.
    pub holdings: Holdings,
    /// Whether another job is running with the folder.
    pub is_in_use: bool,
    /// Whether this machine may have built with another toolkit at the path, though that is gone.
    pub has_past: bool,
    lease: Option<Lease>,
    job: Option<Job>,
    locks: Vec<Lock>,
}

/// A request, or the sum of several.
#[derive(Clone)]
pub struct Holdings {
    pub plan: Plan,
    pub build: BuildOptions,
    /// Whether it is a lockfile's, so that nothing may be added.
    is_locked: bool,
    /// Whether an earlier step of this job has had the folder.
    is_continued: bool,
}

/// Where the toolkit goes if nothing is in the way.
pub fn usual_place(plan: &Plan, request: &Request, context: &Context) -> Place {
    if let Some(dir) = &request.install_dir {
        return Place::new(dir.clone(), Owner::User);
    }
    let toolkits = context.store.toolkits();
    // A root that cannot be written may still hold a shared toolkit.
    if request.folder != Folder::PerSelection
        && files::is_writable(&toolkits)
        && let Some(job) = Job::start_or_continue(context.vars)
    {
        return JobFolders::new(plan, &job, request, context).usual();
    }
    Place::new(toolkits.join(name_of(plan)), Owner::Shared)
}

fn lock_folder(place: &Place, context: &Context) -> Result<Lock> {
    let state = place.dir.join(STATE_FOLDER);
    if state.is_symlink() {
        let error = Error::request(format!("{} is a link", state.display()));
        return Err(error.hint("nothing was changed; remove the link"));
    }
    Lock::wait(&place.lock_file(), Access::Exclusive, &|| {
        let dir = place.dir.display();
        let message = format!("Waiting for another process that installs into {dir}");
        context.reporter.info(&message);
    })
}

impl Claim {
    pub fn take(plan: Plan, request: &Request, context: &Context) -> Result<Self> {
        let store = &context.store;
        let is_new_root = !store.exists();
        // A root that cannot be written cannot be pruned either, and may hold all that is needed.
        let root_lock = store.lock_root(Access::Shared, context.reporter).ok();
        let place = usual_place(&plan, request, context);
        let job = match request.folder {
            Folder::PerSelection => Job::current(context.vars),
            Folder::PerJob | Folder::Standard => Job::start_or_continue(context.vars),
        };
        let holdings = Holdings {
            plan,
            build: request.build.clone(),
            is_locked: request.lockfile.is_some(),
            is_continued: false,
        };
        let mut claim = Self::new(place, holdings, job);
        match (claim.place.owner, &claim.job) {
            (Owner::Job, Some(job)) => {
                let folders = JobFolders::new(&claim.holdings.plan, job, request, context);
                claim = folders.claim(&claim.holdings)?;
            }
            (Owner::User, _) => claim.take_users_folder(request, context)?,
            _ => claim
                .locks
                .push(store.lock(&files::name_of(&claim.place.dir), context.reporter)?),
        }
        claim.locks.extend(root_lock);
        claim.has_past = !is_new_root && !claim.store_ends_with_job(context);
        Ok(claim)
    }

    fn store_ends_with_job(&self, context: &Context) -> bool {
        self.job
            .as_ref()
            .is_some_and(|job| job.owns(context.store.root()))
    }

    fn new(place: Place, holdings: Holdings, job: Option<Job>) -> Self {
        Self {
            place,
            holdings,
            is_in_use: false,
            has_past: false,
            lease: None,
            job,
            locks: Vec::new(),
        }
    }

    fn take_users_folder(&mut self, request: &Request, context: &Context) -> Result<()> {
        let dir = self.place.dir.clone();
        // The user may name the folder through a link.
        let proved = Place::of(&dunce::canonicalize(&dir).unwrap_or(dir.clone()));
        if proved.root().is_some() {
            let message = format!("{} is a toolkit of setup-cuda's own", dir.display());
            return Err(Error::request(message)
                .hint("choose another `install-dir`, or remove it if it is only a link"));
        }
        if request.folder == Folder::Standard {
            context.system.make_writable_folder(&dir).map_err(|error| {
                error
                    .within(format!("cannot install into {}", dir.display()))
                    .hint("choose a folder that this user can write to")
            })?;
        }
        self.locks.push(lock_folder(&self.place, context)?);
        let leases = proved.leases();
        let is_continued = self.job.as_ref().is_some_and(|job| leases.are_held_by(job));
        self.is_in_use = leases.are_held_by_another(self.job.as_ref());
        if !is_continued && !self.is_in_use {
            return Ok(());
        }
        match self.holdings.added_to(&dir, request, context) {
            Ok(sum) if is_continued => self.holdings = sum,
            // Another job keeps its packages, but its options are not this one's.
            Ok(sum) => self.holdings.plan = sum.plan,
            Err(why) => context.reporter.info(&format!(
                "This toolkit replaces the one in {}, since {why}.",
                dir.display()
            )),
        }
        Ok(())
    }

    /// A hard link shares its bytes with the store, and so with every other toolkit that has one.
    pub fn may_link(&self, context: &Context) -> bool {
        let store = &context.store;
        let store_ends_with_job = self.store_ends_with_job(context);
        match self.place.owner {
            // A changed file is noticed and repaired. But a job's edits are no damage.
            Owner::Shared => !store_ends_with_job,
            Owner::User => false,
            Owner::Job => {
                let mut all = Place::all_in(&store.toolkits());
                all.extend(standard_path::job_folders(context.settings));
                store_ends_with_job && all.iter().all(|place| *place == self.place)
            }
        }
    }

    /// A jobs' folder that the user installs into becomes theirs. This comes before any change.
    pub fn take_from_jobs(&self) -> Result<()> {
        let record = JobRecord::path(&self.place.dir);
        if self.place.owner == Owner::User && record.exists() {
            files::remove(&record)?;
        }
        Ok(())
    }

    /// Records a finished install, and leases the toolkit: for the whole job, if this is its step.
    pub fn finish(mut self, request: &Request) -> Result<Option<Lease>> {
        let Place { dir, owner } = &self.place;
        let Holdings {
            build, is_locked, ..
        } = &self.holdings;
        SavedInputs::new(&request.selection, build, *is_locked).save(dir);
        if let Some(store) = self.place.root() {
            store.mark_used(&files::name_of(dir));
        }
        // The record's time vouches for the files, which it cannot once the job may have edited them.
        if *owner == Owner::Job && !self.holdings.is_continued {
            JobRecord::write(dir)?;
        }
        let leases = self.place.leases();
        let mut lease = self.lease.take().or_else(|| leases.share().ok());
        if request.folder != Folder::PerSelection
            && let (Some(lease), Some(job)) = (&mut lease, &self.job)
            && let Err(error) = leases.extend(lease, job)
        {
            if *owner == Owner::Job {
                return Err(error);
            }
            debug!("the toolkit is not leased for the job: {error}");
        }
        Ok(lease)
    }
}

impl Drop for Claim {
    /// An install that failed before its first change leaves nothing in the user's folder.
    fn drop(&mut self) {
        let dir = &self.place.dir;
        let is_untouched = !Receipt::path(dir).exists() && !Journal::exists_in(dir);
        if self.place.owner == Owner::User && !self.locks.is_empty() && is_untouched {
            let _ = fs::remove_file(self.place.lock_file());
            // Windows keeps a deleted file until it is closed.
            self.locks.clear();
            let _ = fs::remove_dir(dir.join(STATE_FOLDER));
        }
    }
}

impl Holdings {
    /// The sum of these and what `dir` holds, or why one toolkit cannot have both.
    fn added_to(&self, dir: &Path, request: &Request, context: &Context) -> Result<Self, String> {
        let mut sum = Self {
            is_continued: true,
            ..self.clone()
        };
        let Ok(Some(receipt)) = Receipt::read(dir) else {
            // A step has deleted it, so there is nothing to conflict with.
            return Ok(sum);
        };
        if receipt.from_cache && !context.settings.trusts_cache {
            return Err("it has files from the Actions cache, which is now off".to_owned());
        }
        sum.is_locked |= JobRecord::read(dir).is_some_and(|record| record.is_locked);
        if let Some(saved) = SavedInputs::read(dir) {
            sum.is_locked |= saved.is_locked;
            sum.build = sum.build.or(saved.build);
        }
        if !sum.is_locked {
            sum.plan = merge(&receipt.plan, &self.plan, request)?;
        } else if keys_of(&receipt.plan) != keys_of(&self.plan) {
            return Err("a lockfile's toolkit holds exactly what is locked".to_owned());
        }
        Ok(sum)
    }

    /// The same, for a folder that the job has not had yet.
    fn afresh(&self) -> Self {
        Self {
            is_continued: false,
            ..self.clone()
        }
    }
}

fn keys_of(plan: &Plan) -> Vec<String> {
    plan.packages.iter().map(key_of).collect()
}
