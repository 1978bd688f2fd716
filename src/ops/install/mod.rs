//! The one flow that every front runs: request, plan, store, toolkit, environment.

mod job;
pub mod outputs;
mod packages;

use std::path::{Path, PathBuf};

use tracing::debug;

use self::job::Chooser;
use self::packages::Packages;
use super::resolve::try_sources;
use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::cache::{Cache, PendingSave};
use crate::model::Plan;
use crate::request::{BuildOptions, Context, Folder, Request};
use crate::select::{architectures, components_of, merge};
use crate::source;
use crate::store::{Access, Job, Lease, Leases};
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::host_compiler::{self, HostChoice};
use crate::toolkit::standard_path::{self, StandardFolder};
use crate::toolkit::{
    self, Adaptations, JobRecord, Placement, Readiness, Receipt, SavedInputs, Status, Toolkit,
    host_config,
};

pub struct Outcome {
    pub toolkit: Toolkit,
    /// One for each package; none in a dry run.
    pub reports: Vec<PackageReport>,
    /// Whether it was installed with no package from an origin.
    pub cache_hit: bool,
    /// The request's options, and those of an earlier call that it adds to.
    build: BuildOptions,
    pub readiness: Readiness,
    pub lease: Option<Lease>,
    /// What the Actions cache lacked.
    pub unsaved: Option<PendingSave>,
}

pub fn run(request: &Request, context: &Context) -> Result<Outcome> {
    let outcome = try_sources(request, context, |plan| {
        context.reporter.info(&describe(&plan));
        install_plan(plan, request, context)
    })?;
    if !request.dry_run {
        context.documents.commit();
        SavedInputs::save(&request.selection, &outcome.build, &outcome.toolkit.own_dir);
    }
    Ok(outcome)
}

fn describe(plan: &Plan) -> String {
    let mut line = format!(
        "CUDA {} for {} from {}",
        plan.release, plan.platform, plan.source
    );
    let sizes = plan.downloads().filter_map(|download| download.size);
    if let Some(total) = sizes.reduce(u64::saturating_add) {
        line += &format!(", {}", text::size(total));
    }
    let names = text::list(plan.downloads().map(|download| &download.name));
    if !names.is_empty() {
        line += &format!(": {names}");
    }
    line
}

pub fn install_plan(plan: Plan, request: &Request, context: &Context) -> Result<Outcome> {
    if let Some(asked) = &request.build.cuda_architectures {
        architectures::check(asked, &plan.release, context.reporter)?;
    }
    let job = job_for(request, context);
    if request.dry_run {
        return Ok(predict(plan, job.as_ref(), request, context));
    }
    let ran_package_manager = install_external(&plan, context)?;
    // A root that cannot be written cannot be pruned either, and may hold all that is needed.
    let root_lock = context
        .store
        .lock_root(Access::Shared, context.reporter)
        .ok();
    let mut outcome = if let Some(dir) = &request.install_dir {
        install_into(dir, plan, request, context)?
    } else if let Some(job) = &job {
        install_for_job(&plan, job, request, context)?
    } else {
        install_shared(plan, request, context)?
    };
    drop(root_lock);
    if ran_package_manager {
        outcome.cache_hit = false;
    }
    prepare_machine(&outcome.toolkit, request, context);
    report_findings(&outcome.readiness, context);
    Ok(outcome)
}

/// The job that gets a folder of its own, if there is one and the root can hold such a folder.
fn job_for(request: &Request, context: &Context) -> Option<Job> {
    let is_wanted = request.folder != Folder::PerSelection && request.install_dir.is_none();
    if !is_wanted || !files::is_writable(&context.store.toolkits()) {
        return None;
    }
    Job::start_or_continue(context.vars)
}

/// The outcome of a dry run. It chooses no host compiler, since that takes the toolkit's header.
fn predict(plan: Plan, job: Option<&Job>, request: &Request, context: &Context) -> Outcome {
    let placement = if let Some(dir) = &request.install_dir {
        Placement::Private(dir.clone())
    } else if let Some(job) = job {
        let chooser = Chooser {
            job,
            plan: &plan,
            request,
            context,
        };
        chooser.placement(chooser.usual_dir())
    } else {
        Placement::Shared
    };
    let adaptations = Adaptations::new(&plan, &HostChoice::default(), request, context.vars);
    let toolkit = Toolkit::planned(plan, adaptations, placement, &context.store);
    Outcome::new(toolkit, Readiness::default(), request)
}

/// Installs into the folder that the user named. A job's calls add up there too, where they can.
fn install_into(
    dir: &Path,
    mut plan: Plan,
    request: &Request,
    context: &Context,
) -> Result<Outcome> {
    if request.folder == Folder::Standard {
        context.system.make_writable_folder(dir).map_err(|error| {
            error
                .within(format!("cannot install into {}", dir.display()))
                .hint("choose a folder that this user can write to")
        })?;
    }
    let job = match request.folder {
        Folder::PerSelection => None,
        Folder::PerJob | Folder::Standard => Job::start_or_continue(context.vars),
    };
    let is_second_call = job.as_ref().is_some_and(|job| job.has_installed_into(dir));
    if is_second_call
        && request.lockfile.is_none()
        && let Some(earlier) = Receipt::read(dir)?
    {
        match merge(&earlier.plan, &plan, request) {
            Ok(merged) => plan = merged,
            Err(why) => context.reporter.info(&format!(
                "This toolkit replaces the one in {}, since {why}.",
                dir.display()
            )),
        }
    }
    let outcome = install_toolkit(plan, Placement::Private(dir.to_owned()), request, context)?;
    if let Some(job) = job {
        job.remember_install_dir(dir)?;
    }
    Ok(outcome)
}

fn install_shared(plan: Plan, request: &Request, context: &Context) -> Result<Outcome> {
    let store = &context.store;
    let earlier = files::children(&store.toolkits());
    let mut outcome = install_toolkit(plan, Placement::Shared, request, context)?;
    let toolkit = &outcome.toolkit;
    if !earlier.contains(&toolkit.own_dir) {
        mention_others(&toolkit.plan, &earlier, context);
    }
    outcome.lease = Leases::in_root(store, &toolkit.own_dir).share(None).ok();
    Ok(outcome)
}

/// People expect a second `install` to add to the first, so say that it does not.
fn mention_others(plan: &Plan, dirs: &[PathBuf], context: &Context) {
    let stem = format!("{}-{}-", plan.release, plan.platform);
    let is_other =
        |dir: &PathBuf| files::name_of(dir).starts_with(&stem) && JobRecord::read(dir).is_none();
    if dirs.iter().any(is_other) {
        context.reporter.info(&format!(
            "This is a second toolkit of CUDA {}, since each selection has its own. \
             For one fixed path, use `--install-dir`.",
            plan.release
        ));
    }
}

fn install_for_job(
    plan: &Plan,
    job: &Job,
    request: &Request,
    context: &Context,
) -> Result<Outcome> {
    let chooser = Chooser {
        job,
        plan,
        request,
        context,
    };
    let folder = chooser.choose()?;
    let mut request = request.clone();
    if folder.is_continued
        && let Some(saved) = SavedInputs::read(&folder.dir)
    {
        request.build = request.build.or(saved.build);
    }
    let placement = chooser.placement(folder.dir.clone());
    let mut outcome = install_toolkit(folder.plan, placement, &request, context)?;
    // The record's time vouches for the files, which it cannot once the job may have edited them.
    if !folder.is_continued {
        JobRecord {
            is_locked: request.lockfile.is_some(),
        }
        .write(&folder.dir)?;
    }
    outcome.lease = Some(folder.lease);
    Ok(outcome)
}

fn install_toolkit(
    plan: Plan,
    placement: Placement,
    request: &Request,
    context: &Context,
) -> Result<Outcome> {
    let store = &context.store;
    let vars = environment::without_earlier(context.vars);
    let cache = Cache::connect(&plan, context);
    let mut packages = Packages::new(&plan, cache.as_ref(), context);

    let mut compiler = HostChoice::default();
    if components_of(&plan).contains("nvcc") {
        let host_config = match host_config::from_disk(&plan, &placement, store) {
            Some(header) => header,
            None => host_config::from_entries(packages.entries()?),
        };
        compiler = host_compiler::choose(&plan, &host_config, request, &vars, context)?;
    }
    let adaptations = Adaptations::new(&plan, &compiler, request, &vars);
    let mut toolkit = Toolkit::planned(plan.clone(), adaptations, placement, store);
    if !toolkit.reuse(packages::trusts_cache(context), store)? {
        toolkit.assemble(packages.entries()?, context)?;
    } else if request.may_update_toolkit
        && toolkit.is_outdated()
        && let Err(error) = packages
            .entries()
            .and_then(|entries| toolkit.assemble(entries, context))
    {
        debug!("the toolkit stays as an earlier setup-cuda laid it out: {error}");
    }

    let readiness = Readiness::assess(&toolkit, compiler, request, &vars);
    let mut outcome = Outcome::new(toolkit, readiness, request);
    outcome.reports = packages.into_reports();
    outcome.cache_hit = outcome
        .reports
        .iter()
        .all(|report| report.from != ObtainedFrom::Origin);
    outcome.unsaved = cache.and_then(Cache::into_pending_save);
    Ok(outcome)
}

/// A job's own toolkit, with whatever its steps have changed in it.
pub fn open_as_it_is(
    dir: &Path,
    receipt: &Receipt,
    request: &Request,
    context: &Context,
) -> Result<Outcome> {
    let toolkit = Toolkit::from_receipt(dir, receipt);
    let readiness = Readiness::of_installed(
        &toolkit,
        request,
        &environment::without_earlier(context.vars),
        context,
    )?;
    Ok(Outcome::new(toolkit, readiness, request))
}

fn prepare_machine(toolkit: &Toolkit, request: &Request, context: &Context) {
    if toolkit.plan.platform.is_windows() {
        toolkit::register_with_visual_studio(toolkit, context);
    }
    if let Some(standard) = StandardFolder::for_plan(&toolkit.plan, context) {
        let is_in_place = toolkit.dir() == standard.dir;
        let is_compat = request.folder == Folder::Standard;
        if is_compat && !is_in_place && request.install_dir.is_none() {
            // There has been a warning that says why.
            return;
        }
        if is_compat || (is_in_place && request.install_dir.is_none()) {
            standard_path::register_libraries(toolkit, context);
        }
        if request.link_standard_path
            && !is_in_place
            && let Some(job) = Job::start_or_continue(context.vars)
            && let Err(error) = standard.vacate(&job, context)
        {
            debug!("{} stays: {error}", standard.dir.display());
        }
    }
    if request.link_standard_path {
        standard_path::link(toolkit, request.folder, context);
    }
}

fn report_findings(readiness: &Readiness, context: &Context) {
    for finding in &readiness.findings {
        if let Some(remedy) = &finding.remedy {
            context
                .reporter
                .warn(&format!("{}: {remedy}", finding.message));
        } else if finding.status == Status::Note {
            context.reporter.info(&finding.message);
        }
    }
}

/// Makes sure that a toolkit which is not ours is there. Returns whether it had to be installed.
fn install_external(plan: &Plan, context: &Context) -> Result<bool> {
    let Some(external) = &plan.external else {
        return Ok(false);
    };
    let was_installed = match &external.order {
        Some(order) => source::packages::install(order, plan.platform, context)?,
        None => false,
    };
    if !external.dir.is_dir() {
        let error = Error::machine(format!("there is no toolkit in {}", external.dir.display()));
        return Err(error.hint("install it again, or use `source: redist`"));
    }
    Ok(was_installed)
}

impl Outcome {
    fn new(toolkit: Toolkit, readiness: Readiness, request: &Request) -> Self {
        Self {
            toolkit,
            reports: Vec::new(),
            cache_hit: false,
            build: request.build.clone(),
            readiness,
            lease: None,
            unsaved: None,
        }
    }

    pub fn environment(
        &self,
        request: &Request,
        prefix: Option<&str>,
        context: &Context,
    ) -> Environment {
        environment::of(
            &self.toolkit,
            &self.readiness,
            &request.exports,
            prefix,
            context.vars,
        )
    }
}
