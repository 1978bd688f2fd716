//! Chooses the folder of a job's toolkit, whose path depends only on the release and the runner.
//!
//! Steps within a job add up in one folder. A step that cannot, and a job that finds the folder in
//! use, take the first free numbered sibling.

use std::path::Path;

use tracing::debug;

use super::reset::reset;
use super::{Claim, Holdings, lock_folder};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::Plan;
use crate::request::{Context, Folder, Request};
use crate::store::{self, Job, JobRecord, Lease, Lock, Owner, Place, STATE_FOLDER};
use crate::toolkit::standard_path;

/// Far more than the jobs that one machine runs at a time.
const MOST_SIBLINGS: u32 = 1000;

pub struct JobFolders<'a> {
    /// The name of the first sibling.
    stem: String,
    standard: Option<Place>,
    job: &'a Job,
    request: &'a Request,
    context: &'a Context<'a>,
}

impl<'a> JobFolders<'a> {
    pub fn new(plan: &Plan, job: &'a Job, request: &'a Request, context: &'a Context) -> Self {
        let standard = standard_path::folder_for(plan, context.settings);
        Self {
            stem: format!(
                "{}-{}-job-{}",
                plan.release,
                plan.platform,
                job.runner_tag()
            ),
            standard: standard.map(|dir| Place::new(dir, Owner::Job)),
            job,
            request,
            context,
        }
    }

    pub fn usual(&self) -> Place {
        self.wanted_standard().cloned().unwrap_or(self.sibling(1))
    }

    fn wanted_standard(&self) -> Option<&Place> {
        if self.request.folder != Folder::Standard {
            return None;
        }
        self.standard.as_ref()
    }

    fn sibling(&self, number: u32) -> Place {
        let name = match number {
            1 => self.stem.clone(),
            _ => format!("{}-{number}", self.stem),
        };
        Place::new(self.context.store.toolkits().join(name), Owner::Job)
    }

    pub fn claim(&self, asked: &Holdings) -> Result<Claim> {
        let turn = self.job.take_turn(&self.stem)?;
        let mut claim = self.continue_earlier(asked)?;
        if let Some(standard) = self.wanted_standard()
            && claim.as_ref().is_none_or(|claim| claim.place != *standard)
        {
            let holdings = claim.as_ref().map_or(asked, |claim| &claim.holdings);
            match self.start_in(standard, holdings) {
                Ok(in_standard) => claim = Some(in_standard),
                Err(error) => standard_path::warn_not_at(&standard.dir, &error, self.context),
            }
        }
        let mut claim = match claim {
            Some(claim) => claim,
            None => self.start_in_root(asked)?,
        };
        claim.locks.push(turn);
        Ok(claim)
    }

    /// The folders that earlier steps of this job filled for the release, the standard one first.
    fn held(&self) -> Vec<Place> {
        let mut places = Vec::from_iter(self.standard.clone());
        for dir in files::children(&self.context.store.toolkits()) {
            if files::name_of(&dir).starts_with(&self.stem) {
                places.push(Place::new(dir, Owner::Job));
            }
        }
        places.retain(|place| place.leases().are_held_by(self.job));
        places
    }

    fn continue_earlier(&self, asked: &Holdings) -> Result<Option<Claim>> {
        let mut conflicts = Vec::new();
        for place in self.held() {
            let dir = &place.dir;
            if is_vacant(dir) {
                // A step has deleted it.
                return self.take(&place, asked, place.leases().share()?).map(Some);
            }
            if dir.is_symlink() || !JobRecord::is_written_for(dir) {
                conflicts.push(format!(
                    "{}: a step has put something else there",
                    dir.display()
                ));
                continue;
            }
            let lock = lock_folder(&place, self.context)?;
            match asked.added_to(dir, self.request, self.context) {
                Ok(sum) => {
                    let lease = place.leases().share()?;
                    return Ok(Some(self.claim_of(&place, sum, lease, lock)));
                }
                Err(why) => conflicts.push(format!("{}: {why}", dir.display())),
            }
        }
        for conflict in conflicts {
            self.context.reporter.info(&format!(
                "This toolkit gets a folder of its own. It cannot be added to {conflict}."
            ));
        }
        Ok(None)
    }

    fn start_in_root(&self, asked: &Holdings) -> Result<Claim> {
        for number in 1..=MOST_SIBLINGS {
            let place = self.sibling(number);
            let leases = place.leases();
            if leases.are_held_by(self.job) {
                continue;
            }
            let was_taken = leases.are_held()? || place.dir.symlink_metadata().is_ok();
            match self.start_in(&place, asked) {
                Err(error) if was_taken => self.context.reporter.info(&format!(
                    "This job takes the next number after {}: {error}.",
                    place.dir.display()
                )),
                result => return result,
            }
        }
        let message = format!("{MOST_SIBLINGS} folders for this release are in use");
        Err(Error::machine(message)
            .hint("delete the leases of dead jobs, which are in the root's `leases` folder"))
    }

    fn start_in(&self, place: &Place, holdings: &Holdings) -> Result<Claim> {
        if place.leases().are_held_by(self.job) {
            return Err(Error::machine("an earlier step's toolkit is there"));
        }
        self.take(place, holdings, lease_for(place, self.job, self.context)?)
    }

    /// Locks the folder, and undoes all that an earlier job did in it.
    fn take(&self, place: &Place, holdings: &Holdings, lease: Lease) -> Result<Claim> {
        let lock = self.lock_and_reset(place).or_else(|error| {
            // A step may have left files of root's, or a link in place of the folder.
            debug!("starting {} afresh, after: {error}", place.dir.display());
            discard(place, self.context)?;
            self.lock_and_reset(place)
        })?;
        Ok(self.claim_of(place, holdings.afresh(), lease, lock))
    }

    fn lock_and_reset(&self, place: &Place) -> Result<Lock> {
        if place.dir.is_symlink() {
            return Err(Error::machine("it is a link"));
        }
        self.context.system.make_writable_folder(&place.dir)?;
        let lock = lock_folder(place, self.context)?;
        // It may have become an `install-dir` while we waited.
        require_ours(place, self.context)?;
        reset(place)?;
        Ok(lock)
    }

    fn claim_of(&self, place: &Place, holdings: Holdings, lease: Lease, lock: Lock) -> Claim {
        let mut claim = Claim::new(place.clone(), holdings, Some(self.job.clone()));
        claim.lease = Some(lease);
        claim.locks.push(lock);
        claim
    }
}

/// Removes what an earlier job left at the standard path, to make way for a link.
pub fn vacate(dir: &Path, context: &Context) -> Result<()> {
    let place = Place::of(dir);
    if place.owner == Owner::Job
        && let Some(job) = Job::start_or_continue(context.vars)
        && !place.leases().are_held_by(&job)
    {
        let _lease = lease_for(&place, &job, context)?;
        let _lock = lock_folder(&place, context)?;
        discard(&place, context)?;
    }
    Ok(())
}

fn lease_for(place: &Place, job: &Job, context: &Context) -> Result<Lease> {
    let in_use = || Error::machine("another job is using it");
    if place.root().is_none() {
        require_ours(place, context)?;
        // A link there leads to the toolkit that some job means by that path.
        if standard_path::leads_to_another_job(&place.dir, context) {
            return Err(in_use());
        }
        let beside = place.dir.with_file_name(STATE_FOLDER);
        context.system.make_writable_folder(&beside)?;
    }
    place.leases().claim(job)?.ok_or_else(in_use)
}

fn require_ours(place: &Place, context: &Context) -> Result<()> {
    let dir = &place.dir;
    let is_a_job_folder = Place::of(dir).owner == Owner::Job;
    let is_ours = match place.root() {
        Some(store) => is_a_job_folder || store.has_used(dir),
        None if dir.is_symlink() => standard_path::is_our_link(dir),
        None => is_a_job_folder && !standard_path::was_installed_over(dir, context),
    };
    if is_ours || is_vacant(dir) {
        return Ok(());
    }
    Err(Error::machine("something else is installed there"))
}

/// Frees the path. Of a link, only the link goes.
fn discard(place: &Place, context: &Context) -> Result<()> {
    require_ours(place, context)?;
    if place.root().is_some() {
        return store::discard(&place.dir).map(drop);
    }
    if !place.dir.is_symlink() {
        // The record goes last, so that what a kill leaves is still ours.
        for child in files::children(&place.dir) {
            if !child.ends_with(STATE_FOLDER) {
                context.system.remove(&child)?;
            }
        }
    }
    context.system.remove(&place.dir)
}

/// Whether nothing is at `dir` but, at most, our own records.
fn is_vacant(dir: &Path) -> bool {
    let Ok(mut entries) = dir.read_dir() else {
        return dir.symlink_metadata().is_err();
    };
    let has_link = dir.is_symlink() || dir.join(STATE_FOLDER).is_symlink();
    !has_link && entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == STATE_FOLDER))
}
