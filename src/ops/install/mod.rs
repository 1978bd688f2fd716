//! The one flow that every front runs: request, plan, store, toolkit, environment.

pub mod outputs;
mod packages;

use self::packages::Packages;
use super::resolve::try_sources;
use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::cache::{Cache, PendingSave};
use crate::model::Plan;
use crate::request::{Context, Request};
use crate::select::components_of;
use crate::source;
use crate::store::{Access, Lease};
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::host_compiler::{self, HostChoice};
use crate::toolkit::{self, SavedInputs, Toolkit};
use crate::toolkit::{Adaptations, host_config};
use crate::toolkit::{Readiness, Status};

pub struct Outcome {
    pub toolkit: Toolkit,
    /// One for each package; none in a dry run.
    pub reports: Vec<PackageReport>,
    /// Whether it was installed with no package from an origin.
    pub cache_hit: bool,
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
        SavedInputs::save(request, &outcome.toolkit.own_dir);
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
    if request.dry_run {
        return Ok(predict(plan, request, context));
    }
    let ran_package_manager = install_external(&plan, context)?;
    let mut outcome = install_toolkit(plan, request, context)?;
    if ran_package_manager {
        outcome.cache_hit = false;
    }
    if outcome.toolkit.plan.platform.is_windows() {
        toolkit::register_with_visual_studio(&outcome.toolkit, context);
    }
    if request.link_standard_path {
        toolkit::link_standard_path(&outcome.toolkit, context);
    }
    report_findings(&outcome.readiness, context);
    Ok(outcome)
}

/// The outcome of a dry run. It chooses no host compiler, since that takes the toolkit's header.
fn predict(plan: Plan, request: &Request, context: &Context) -> Outcome {
    let adaptations = Adaptations::new(&plan, &HostChoice::default(), request, context.vars);
    Outcome {
        toolkit: Toolkit::planned(
            plan,
            adaptations,
            request.install_dir.as_deref(),
            &context.store,
        ),
        reports: Vec::new(),
        cache_hit: false,
        readiness: Readiness::default(),
        lease: None,
        unsaved: None,
    }
}

fn install_toolkit(plan: Plan, request: &Request, context: &Context) -> Result<Outcome> {
    let store = &context.store;
    let install_dir = request.install_dir.as_deref();
    let vars = environment::without_earlier(context.vars);
    // A root that cannot be written cannot be pruned either, and may hold all that is needed.
    let root_lock = store.lock_root(Access::Shared, context.reporter).ok();
    let cache = Cache::connect(context);
    let mut packages = Packages::new(&plan, cache.as_ref(), context);

    let mut compiler = HostChoice::default();
    if components_of(&plan).contains("nvcc") {
        let host_config = match host_config::from_disk(&plan, install_dir, store) {
            Some(header) => header,
            None => host_config::from_entries(packages.entries()?),
        };
        compiler = host_compiler::choose(&plan, &host_config, request, &vars, context)?;
    }
    let adaptations = Adaptations::new(&plan, &compiler, request, &vars);
    let mut toolkit = Toolkit::planned(plan.clone(), adaptations, install_dir, store);
    if !toolkit.reuse(packages::trusts_cache(context), store)? {
        toolkit.assemble(packages.entries()?, context)?;
    }

    let reports = packages.into_reports();
    let mut lease = None;
    if root_lock.is_some() && install_dir.is_none() {
        lease = Lease::take(store, &files::name_of(&toolkit.own_dir)).ok();
    }
    Ok(Outcome {
        cache_hit: reports
            .iter()
            .all(|report| report.from != ObtainedFrom::Origin),
        reports,
        readiness: Readiness::assess(&toolkit, compiler, request, &vars),
        lease,
        unsaved: cache.and_then(Cache::into_pending_save),
        toolkit,
    })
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
