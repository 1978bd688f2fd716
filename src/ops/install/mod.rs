//! The one flow that every front runs: request, plan, store, toolkit, environment.

pub mod outputs;
mod packages;

use super::resolve::try_sources;
use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::cache::{Cache, PendingSave};
use crate::model::Plan;
use crate::request::{Context, Request};
use crate::source;
use crate::store::{Access, Lease};
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::readiness::{Readiness, Status};
use crate::toolkit::{self, SavedInputs, Toolkit};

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
    let mut outcome = Outcome {
        toolkit: Toolkit::planned(plan, request.install_dir.as_deref(), &context.store),
        reports: Vec::new(),
        cache_hit: false,
        readiness: Readiness::default(),
        lease: None,
        unsaved: None,
    };
    if !request.dry_run {
        outcome.install(request, context)?;
        outcome.prepare_machine(request, context)?;
    }
    Ok(outcome)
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
    fn install(&mut self, request: &Request, context: &Context) -> Result<()> {
        let ran_package_manager = install_external(&self.toolkit.plan, context)?;
        // A root that cannot be written cannot be pruned either, and may hold all that is needed.
        let root_lock = context
            .store
            .lock_root(Access::Shared, context.reporter)
            .ok();
        let cache = Cache::connect(context);
        if self
            .toolkit
            .reuse(packages::trusts_cache(context), &context.store)?
        {
            self.reports = self
                .toolkit
                .plan
                .packages
                .iter()
                .map(packages::already_stored)
                .collect();
        } else {
            let (entries, reports) = packages::gather(&self.toolkit.plan, cache.as_ref(), context)?;
            self.toolkit.assemble(&entries, context)?;
            self.reports = reports;
        }
        let has_downloaded = self
            .reports
            .iter()
            .any(|report| report.from == ObtainedFrom::Origin);
        self.cache_hit = !ran_package_manager && !has_downloaded;
        self.unsaved = cache.and_then(Cache::unsaved);
        if root_lock.is_some() && request.install_dir.is_none() {
            self.lease = Lease::take(&context.store, &files::name_of(&self.toolkit.own_dir)).ok();
        }
        Ok(())
    }

    fn prepare_machine(&mut self, request: &Request, context: &Context) -> Result<()> {
        if self.toolkit.plan.platform.is_windows() {
            toolkit::register_with_visual_studio(&self.toolkit, context);
        }
        if request.link_standard_path {
            toolkit::link_standard_path(&self.toolkit, context);
        }
        let vars = environment::without_earlier(context.vars);
        self.readiness = Readiness::assess(&self.toolkit, request, &vars, context)?;
        for finding in &self.readiness.findings {
            if let Some(remedy) = &finding.remedy {
                context
                    .reporter
                    .warn(&format!("{}: {remedy}", finding.message));
            } else if finding.status == Status::Note {
                context.reporter.info(&finding.message);
            }
        }
        Ok(())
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
