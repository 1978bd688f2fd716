//! Chooses the folder of a job's toolkit, whose path depends only on the release and the runner.
//!
//! Calls within a job add up in one folder. A call that cannot, and a job that finds the folder in
//! use, take the first free numbered sibling.

use std::path::PathBuf;

use super::packages::trusts_cache;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::model::{Package, Plan};
use crate::request::{Context, Folder, Request};
use crate::select::merge;
use crate::store::{Job, Lease, Leases};
use crate::toolkit::standard_path::StandardFolder;
use crate::toolkit::{JobRecord, Placement, Receipt, job_folder};

/// Far more than the jobs that one machine runs at a time.
const MOST_SIBLINGS: u32 = 1000;

pub struct JobFolder {
    pub dir: PathBuf,
    /// The plan that was asked for, with all that the folder already holds for this job.
    pub plan: Plan,
    pub lease: Lease,
    /// Whether an earlier call in this job filled it.
    pub is_continued: bool,
}

pub struct Chooser<'a> {
    pub job: &'a Job,
    pub plan: &'a Plan,
    pub request: &'a Request,
    pub context: &'a Context<'a>,
}

/// A folder that an earlier call in this job filled.
struct Held {
    dir: PathBuf,
    leases: Leases,
}

impl Chooser<'_> {
    /// Where the toolkit goes if nothing is in the way.
    pub fn usual_dir(&self) -> PathBuf {
        match self.wanted_standard_folder() {
            Some(standard) => standard.dir,
            None => self.sibling(1),
        }
    }

    pub fn placement(&self, dir: PathBuf) -> Placement {
        // Two toolkits that were linked to the same files would share their edits.
        let is_only_one = self.held().iter().all(|held| held.dir == dir);
        let owns_store = is_only_one && self.job.owns(self.context.store.root());
        Placement::Job { dir, owns_store }
    }

    /// The caller holds the root's lock.
    pub fn choose(&self) -> Result<JobFolder> {
        let continued = self.continue_earlier()?;
        if let Some(standard) = self.wanted_standard_folder()
            && continued
                .as_ref()
                .is_none_or(|folder| folder.dir != standard.dir)
        {
            let plan = continued.as_ref().map_or(self.plan, |folder| &folder.plan);
            match self.start_in_standard(&standard, plan) {
                Ok(folder) => return Ok(folder),
                Err(error) => self.context.reporter.warn(&format!(
                    "The toolkit is not at {}: {error}. Use CUDA_PATH instead.",
                    standard.dir.display()
                )),
            }
        }
        match continued {
            Some(folder) => Ok(folder),
            None => self.start_in_root(),
        }
    }

    fn wanted_standard_folder(&self) -> Option<StandardFolder> {
        if self.request.folder != Folder::Standard {
            return None;
        }
        StandardFolder::for_plan(self.plan, self.context)
    }

    fn sibling(&self, number: u32) -> PathBuf {
        let Plan {
            release, platform, ..
        } = self.plan;
        let mut name = format!("{release}-{platform}-job-{}", self.job.runner_tag());
        if number > 1 {
            name += &format!("-{number}");
        }
        self.context.store.toolkits().join(name)
    }

    /// This job's folders for the release, the standard one first.
    fn held(&self) -> Vec<Held> {
        let store = &self.context.store;
        let mut folders = Vec::new();
        if let Some(StandardFolder { dir, leases, .. }) =
            StandardFolder::for_plan(self.plan, self.context)
        {
            folders.push(Held { dir, leases });
        }
        let stem = files::name_of(&self.sibling(1));
        for dir in files::children(&store.toolkits()) {
            if files::name_of(&dir).starts_with(&stem) {
                folders.push(Held {
                    leases: Leases::in_root(store, &dir),
                    dir,
                });
            }
        }
        folders.retain(|folder| folder.leases.are_held_by(self.job));
        folders
    }

    fn continue_earlier(&self) -> Result<Option<JobFolder>> {
        let mut conflicts = Vec::new();
        for held in self.held() {
            match self.added_to(&held) {
                Ok(plan) => {
                    let lease = held.leases.share(Some(self.job))?;
                    let is_continued = JobRecord::read(&held.dir).is_some();
                    if !is_continued {
                        self.context.system.make_writable_folder(&held.dir)?;
                        job_folder::reset(&held.dir)?;
                    }
                    return Ok(Some(JobFolder {
                        dir: held.dir,
                        plan,
                        lease,
                        is_continued,
                    }));
                }
                Err(why) => conflicts.push(format!("{}: {why}", held.dir.display())),
            }
        }
        for conflict in conflicts {
            self.context.reporter.info(&format!(
                "This toolkit gets a folder of its own. It cannot be added to {conflict}."
            ));
        }
        Ok(None)
    }

    /// The plan for the folder with this call's packages added, or why they cannot be.
    fn added_to(&self, held: &Held) -> Result<Plan, String> {
        let record = JobRecord::read(&held.dir);
        if record.is_none() && !files::children(&held.dir).is_empty() {
            return Err("a step has put something else there".to_owned());
        }
        let Ok(Some(receipt)) = Receipt::read(&held.dir) else {
            // A step has deleted it, so there is nothing to conflict with.
            return Ok(self.plan.clone());
        };
        if receipt.from_cache && !trusts_cache(self.context) {
            return Err("it has files from the Actions cache, which is now off".to_owned());
        }
        let was_locked = record.is_some_and(|record| record.is_locked);
        if was_locked || self.request.lockfile.is_some() {
            if keys_of(&receipt.plan) != keys_of(self.plan) {
                return Err("a lockfile's toolkit holds exactly what is locked".to_owned());
            }
            return Ok(self.plan.clone());
        }
        merge(&receipt.plan, self.plan, self.request)
    }

    fn start_in_standard(&self, standard: &StandardFolder, plan: &Plan) -> Result<JobFolder> {
        if standard.leases.are_held_by(self.job) {
            return Err(Error::machine("an earlier step's toolkit is there"));
        }
        let lease = standard.claim(self.job, self.context)?;
        job_folder::reset(&standard.dir)?;
        Ok(JobFolder {
            dir: standard.dir.clone(),
            plan: plan.clone(),
            lease,
            is_continued: false,
        })
    }

    fn start_in_root(&self) -> Result<JobFolder> {
        let reporter = self.context.reporter;
        for number in 1..=MOST_SIBLINGS {
            let dir = self.sibling(number);
            let leases = Leases::in_root(&self.context.store, &dir);
            if leases.are_held_by(self.job) {
                continue;
            }
            let Some(lease) = leases.claim(self.job)? else {
                reporter.info(&format!(
                    "Another job is using {}, so this one takes the next number.",
                    dir.display()
                ));
                continue;
            };
            let existed = dir.exists();
            match job_folder::reset(&dir) {
                Ok(()) => {
                    return Ok(JobFolder {
                        dir,
                        plan: self.plan.clone(),
                        lease,
                        is_continued: false,
                    });
                }
                // An earlier job may have left files of another user's in it.
                Err(error) if existed => {
                    reporter.info(&format!("Passing over {}: {error}", dir.display()))
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::machine(format!(
            "{MOST_SIBLINGS} folders for this release are in use"
        ))
        .hint("delete the leases of dead jobs, which are in the root's `leases` folder"))
    }
}

fn keys_of(plan: &Plan) -> Vec<String> {
    plan.packages.iter().map(Package::key).collect()
}
