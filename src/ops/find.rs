//! Finds and opens the installed toolkit that `env`, `exec` and `doctor` mean.

use std::path::{Path, PathBuf};

use tracing::debug;

use super::install::{self, Outcome};
use crate::base::error::{Error, Result};
use crate::model::Plan;
use crate::request::{CacheMode, Context, Request};
use crate::select::{lockfile, satisfies};
use crate::store::{Job, Leases};
use crate::toolkit::standard_path::StandardFolder;
use crate::toolkit::{JobRecord, Receipt, SavedInputs, Toolkit};

/// A toolkit of ours on the disk. Its files have not been checked yet.
pub struct Found {
    pub dir: PathBuf,
    pub receipt: Receipt,
}

impl Found {
    fn read(dir: &Path) -> Result<Option<Self>> {
        let receipt = Receipt::read(dir)?;
        Ok(receipt.map(|receipt| Self {
            dir: dir.to_owned(),
            receipt,
        }))
    }

    pub fn toolkit(&self) -> Toolkit {
        Toolkit::from_receipt(&self.dir, &self.receipt)
    }

    /// The request, with the options of the toolkit's install in place of those that it lacks.
    pub fn with_saved_options(&self, request: &Request) -> Request {
        let mut request = request.clone();
        // That was for the install to do.
        request.may_install_compiler = false;
        if let Some(saved) = SavedInputs::read(&self.dir) {
            request.build = request.build.or(saved.build);
        }
        request
    }

    fn matches(&self, request: &Request, locked: Option<&Plan>) -> bool {
        let plan = self.toolkit().plan;
        if let Some(locked) = locked {
            return lockfile::is_installed_as(locked, &plan);
        }
        let resolved_for = SavedInputs::read(&self.dir).and_then(|saved| saved.selection());
        let result = satisfies(&plan, resolved_for.as_ref(), request);
        if let Err(mismatch) = &result {
            debug!("passing over {}: {mismatch}", self.dir.display());
        }
        result.is_ok()
    }

    /// The root that holds it, unless it is an `install-dir` or at the standard path.
    fn root(&self) -> Option<&Path> {
        let parent = self.dir.parent()?;
        let is_named_by_us = self.dir.ends_with(&self.receipt.name) || self.is_for_jobs();
        if parent.ends_with("toolkits") && is_named_by_us {
            return parent.parent();
        }
        None
    }

    fn is_for_jobs(&self) -> bool {
        JobRecord::read(&self.dir).is_some()
    }

    /// Whether the action made it for the job that this command is part of.
    fn is_this_jobs(&self, context: &Context) -> bool {
        if !self.is_for_jobs() {
            return false;
        }
        let is_active = context
            .vars
            .path("CUDA_PATH")
            .is_some_and(|dir| dir == self.dir);
        let mut standard = StandardFolder::all(context).into_iter();
        let leases = match standard.find(|folder| folder.dir == self.dir) {
            Some(folder) => folder.leases,
            None => Leases::in_root(&context.store, &self.dir),
        };
        is_active || Job::current(context.vars).is_some_and(|job| leases.are_held_by(&job))
    }
}

/// The most recently used toolkit that satisfies the request.
pub fn find(request: &Request, context: &Context) -> Result<Option<Found>> {
    let locked = match &request.lockfile {
        Some(file) => Some(lockfile::plan_for(file, request)?),
        None => None,
    };
    let mut candidates = Vec::new();
    if let Some(dir) = &request.install_dir {
        candidates.extend(Found::read(dir)?);
    } else {
        for folder in StandardFolder::all(context) {
            candidates.extend(Found::read(&folder.dir).ok().flatten());
        }
        for (dir, receipt) in Receipt::all(&context.store) {
            candidates.push(Found { dir, receipt });
        }
        match active(context) {
            // At the standard path, it is this job's latest though the root does not list it.
            Some(active) if active.is_for_jobs() && active.root().is_none() => {
                candidates.insert(0, active)
            }
            // An earlier step may have used another root.
            active => candidates.extend(active),
        }
        // Whoever names a library without `link-only` may want to run it.
        let names_library = !request.selection.wanted.is_empty() || request.cudnn.is_some();
        if names_library && request.link_only.is_none() {
            candidates.sort_by_cached_key(|found| {
                found.receipt.plan.has_link_only() && !found.is_this_jobs(context)
            });
        }
        candidates.sort_by_cached_key(|found| found.is_for_jobs() && !found.is_this_jobs(context));
    }
    Ok(candidates
        .into_iter()
        .find(|found| found.matches(request, locked.as_ref())))
}

/// The toolkit in `CUDA_PATH`, if we made it.
pub fn active(context: &Context) -> Option<Found> {
    Found::read(&context.vars.path("CUDA_PATH")?).ok()?
}

/// Opens the toolkit that [`find`] finds.
pub fn open(request: &Request, context: &Context) -> Result<Outcome> {
    match find(request, context)? {
        Some(found) => reopen(found, request, context),
        None => Err(none_found(request)),
    }
}

/// Like [`open`], but installs a toolkit if there is none and the request says which.
pub fn open_or_install(request: &Request, context: &Context) -> Result<Outcome> {
    match find(request, context)? {
        Some(found) => reopen(found, request, context),
        None if request.version.is_some() || request.lockfile.is_some() => {
            install::run(request, context)
        }
        None => Err(none_found(request)),
    }
}

/// Checks the toolkit, repairs it if need be, and leases it. Another job's folder is not ours to use,
/// so a shared toolkit is made of the same packages.
fn reopen(found: Found, request: &Request, context: &Context) -> Result<Outcome> {
    debug!("using the installed toolkit {}", found.dir.display());
    let mut request = found.with_saved_options(request);
    if found.is_this_jobs(context) {
        return install::open_as_it_is(&found.dir, &found.receipt, &request, context);
    }
    request.dry_run = false;
    // That takes the store's entries, which may be gone.
    request.may_update_toolkit = false;
    // Unless it is said again, whether to trust the cache was decided at the install.
    if found.receipt.from_cache && request.settings.cache_is_auto {
        request.settings.cache = CacheMode::RestoreOnly;
    }
    request.install_dir = None;
    if let Some(root) = found.root() {
        request.settings.root = root.to_owned();
    } else if !found.is_for_jobs() {
        request.install_dir = Some(found.dir.clone());
    }
    let context = Context::new(&request.settings, context.vars, context.reporter);
    install::install_plan(found.receipt.plan, &request, &context)
}

pub fn none_found(request: &Request) -> Error {
    let place = request
        .install_dir
        .as_ref()
        .unwrap_or(&request.settings.root);
    let mut message = format!("{} holds no matching toolkit", place.display());
    if let Some(spec) = &request.version {
        message += &format!(" of CUDA {spec}");
    }
    Error::request(message)
        .hint("run `setup-cuda install` first; `setup-cuda list --installed` shows what there is")
}
