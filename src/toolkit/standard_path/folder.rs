//! `/usr/local/cuda-X.Y` as a real folder, which tools can archive, search and copy.

use std::path::PathBuf;

use super::links::is_our_link;
use super::{usr_local, versioned_path};
use crate::base::error::{Error, Result};
use crate::base::{files, process};
use crate::model::Plan;
use crate::request::Context;
use crate::store::{Job, Lease, Leases};
use crate::toolkit::{JobRecord, Receipt};

const UNINSTALLER: &str = "bin/cuda-uninstaller";

pub struct StandardFolder {
    pub dir: PathBuf,
    /// They are beside the folder, since a workflow may cache or copy all that is in it.
    pub leases: Leases,
    state_dir: PathBuf,
}

impl StandardFolder {
    /// `None` unless the plan is for a whole toolkit of ours, on this Linux machine.
    pub fn for_plan(plan: &Plan, context: &Context) -> Option<Self> {
        if plan.platform.is_windows() || !plan.platform.is_host() || plan.external.is_some() {
            return None;
        }
        Some(Self::at(versioned_path(&plan.release, context), context))
    }

    /// Those that jobs have filled, of any release.
    pub fn all(context: &Context) -> Vec<Self> {
        let mut folders = Vec::new();
        for dir in files::children(&usr_local(context)) {
            if !dir.is_symlink() && JobRecord::read(&dir).is_some() {
                folders.push(Self::at(dir, context));
            }
        }
        folders
    }

    fn at(dir: PathBuf, context: &Context) -> Self {
        let state_dir = usr_local(context).join(".setup-cuda");
        let leases = Leases::at(state_dir.join("leases").join(files::name_of(&dir)));
        Self {
            dir,
            leases,
            state_dir,
        }
    }

    /// Takes the folder for `job`, and makes it writable. It never takes what we did not make.
    pub fn claim(&self, job: &Job, context: &Context) -> Result<Lease> {
        if !self.is_free_or_ours(context) {
            return Err(Error::machine("something else is installed there"));
        }
        context.system.make_writable_folder(&self.state_dir)?;
        let Some(lease) = self.leases.claim(job)? else {
            return Err(Error::machine("another job is using it"));
        };
        if self.dir.is_symlink() {
            context.system.remove(&self.dir)?;
        }
        context.system.make_writable_folder(&self.dir)?;
        Ok(lease)
    }

    /// Removes what an earlier job left, to make way for a link.
    pub fn vacate(&self, job: &Job, context: &Context) -> Result<()> {
        if self.dir.is_symlink() || JobRecord::read(&self.dir).is_none() {
            return Ok(());
        }
        let _lease = self.claim(job, context)?;
        context.system.remove(&self.dir)
    }

    fn is_free_or_ours(&self, context: &Context) -> bool {
        if self.dir.is_symlink() {
            return is_our_link(&self.dir);
        }
        let is_empty =
            std::fs::read_dir(&self.dir).is_ok_and(|mut entries| entries.next().is_none());
        if !self.dir.exists() || is_empty {
            return true;
        }
        JobRecord::read(&self.dir).is_some() && !self.was_installed_over(context)
    }

    /// Whether NVIDIA's runfile or packages have since put their own toolkit in our folder.
    fn was_installed_over(&self, context: &Context) -> bool {
        let receipt = Receipt::read(&self.dir).ok().flatten();
        let is_listed = receipt.is_some_and(|ours| ours.listing.files.contains_key(UNINSTALLER));
        if files::join(&self.dir, UNINSTALLER).exists() && !is_listed {
            return true;
        }
        for (manager, query) in [("dpkg-query", "--search"), ("rpm", "-qf")] {
            let Some(program) = context.vars.which(manager) else {
                continue;
            };
            let mut command = process::command(&program, context.vars);
            command.arg(query).arg(&self.dir);
            if process::run(command, context.settings.timeout)
                .is_ok_and(|finished| finished.succeeded())
            {
                return true;
            }
        }
        false
    }
}
