//! The compiler cache around a job's build, and its figures. Nothing here fails a job.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::find;
use crate::base::error::{Error, IoResult, Result};
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::cache::compiled::{self, CompiledEntry};
use crate::compiler_cache::{CacheReport, CallLog, ResultFolder};
use crate::launcher::CacheTask;
use crate::model::Plan;
use crate::request::{CacheMode, Context, Request, RunnerPermissions};
use crate::store::Job;
use crate::toolkit::Toolkit;

/// What the post step needs.
#[derive(Serialize, Deserialize)]
pub struct CachedBuild {
    pub task: CacheTask,
    /// `None` if nothing may be saved.
    entry: Option<CompiledEntry>,
    /// The file with the keys of the results that were restored, a line each.
    restored: PathBuf,
}

/// Restores the job's results, and starts counting. `None` if the toolkit has no compiler cache, or
/// an earlier step of the job has done that and will save.
pub fn start(toolkit: &Toolkit, context: &Context) -> Option<CachedBuild> {
    let task = toolkit.compiler_cache()?;
    let job = Job::start_or_continue(context.vars)?;
    let _turn = job.take_turn("compiler-cache").ok()?;
    let list = job.file(&format!("{}.restored", task.log));
    if list.exists() {
        return None;
    }
    let folder = ResultFolder::in_root(&task.root);
    let _ = folder.log(&task.log).reset();

    let entry = CompiledEntry::of(
        &toolkit.plan,
        take_number(&toolkit.plan, &job),
        context.vars,
    );
    let mut restored = Vec::new();
    if task.uses_restored {
        let result = entry.restore(&folder, &mut restored, context);
        context.reporter.info(&match result {
            Ok(()) => format!(
                "Restored {} of nvcc's results from the Actions cache",
                restored.len()
            ),
            Err(error) => format!(
                "Restored only {} of nvcc's results: {error}",
                restored.len()
            ),
        });
    }
    files::write_atomic(&list, restored.join("\n").as_bytes()).ok()?;
    let may_save = matches!(
        context.settings.cache,
        CacheMode::Budgeted | CacheMode::Unlimited
    ) && RunnerPermissions::of(context.vars).may_write;
    Some(CachedBuild {
        task,
        entry: may_save.then_some(entry),
        restored: list,
    })
}

/// Counts the job's toolkits of this release.
fn take_number(plan: &Plan, job: &Job) -> u32 {
    let file = job.file(&format!("{}.toolkits", plan.release));
    let earlier = std::fs::read_to_string(&file).unwrap_or_default();
    let number = earlier.parse::<u32>().unwrap_or(0).saturating_add(1);
    let _ = files::write_atomic(&file, number.to_string().as_bytes());
    number
}

impl CachedBuild {
    pub fn report(&self) -> CacheReport {
        report_of(&self.task)
    }

    /// It also saves after a failed or cancelled job, so that a long build resumes.
    pub fn finish(&self, has_succeeded: bool, context: &Context) {
        let folder = ResultFolder::in_root(&self.task.root);
        let restored = std::fs::read_to_string(&self.restored).unwrap_or_default();
        let restored: Vec<_> = restored.lines().map(str::to_owned).collect();
        let calls = log_of(&self.task).read();
        if let Some(entry) = &self.entry
            && let Some(keys) = compiled::to_save(&calls, &restored, has_succeeded, &folder)
        {
            context
                .reporter
                .info(&match entry.save(&keys, &folder, context) {
                    Ok(Some((count, size))) => {
                        let size = text::size(size);
                        format!("Saved {count} of nvcc's results to the Actions cache, {size}")
                    }
                    Ok(None) => {
                        "Not saving nvcc's results: another job of this run has the same key".into()
                    }
                    Err(error) => format!("Not saving nvcc's results: {error}"),
                });
        } else {
            debug!("not saving nvcc's results: none is new, or this job may not save");
        }
        folder.trim(ResultFolder::SIZE_LIMIT);
    }
}

fn log_of(task: &CacheTask) -> CallLog {
    ResultFolder::in_root(&task.root).log(&task.log)
}

pub fn report_of(task: &CacheTask) -> CacheReport {
    CacheReport::of(&log_of(task).read(), &ResultFolder::in_root(&task.root))
}

pub fn reset(task: &CacheTask) -> Result<()> {
    log_of(task)
        .reset()
        .cannot("reset the figures in", &task.root)
}

/// That of the active toolkit, or else of the one that was used last among those that have one.
pub fn find(request: &Request, vars: &Vars) -> Result<CacheTask> {
    let mut toolkits = find::matching(None, request, vars)?;
    let active = vars.path("CUDA_PATH");
    toolkits.sort_by_key(|installed| Some(&installed.place.dir) != active.as_ref());
    let task = toolkits
        .iter()
        .find_map(|installed| installed.toolkit.compiler_cache());
    task.ok_or_else(|| {
        Error::unavailable("no matching toolkit has the compiler cache")
            .hint("install one with `--compiler-cache`")
    })
}
