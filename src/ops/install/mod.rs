//! The one flow that every front runs: request, plan, store, toolkit, environment.

pub mod outputs;
mod packages;

use crate::base::error::{Error, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::cache::{Cache, PendingSave};
use crate::model::Plan;
use crate::ops::resolve;
use crate::request::{Context, Request};
use crate::source;
use crate::store::{Access, Lease};
use crate::toolkit::SavedInputs;
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::readiness::{Readiness, Status};
use crate::toolkit::{self, Toolkit};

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
    let outcome = resolve::try_sources(request, context, |plan| {
        let size = plan
            .downloads()
            .filter_map(|download| download.size)
            .reduce(u64::saturating_add);
        let size = size.map_or(String::new(), |size| format!(", {}", text::size(size)));
        let names = text::list(plan.downloads().map(|download| &download.name));
        let names = if names.is_empty() {
            names
        } else {
            format!(": {names}")
        };
        context.reporter.info(&format!(
            "CUDA {} for {} from {}{size}{names}",
            plan.release, plan.platform, plan.source
        ));
        install_plan(plan, request, context)
    })?;
    if !request.dry_run {
        context.documents.commit();
        SavedInputs::save(request, &outcome.toolkit.own_dir);
    }
    Ok(outcome)
}

pub fn install_plan(plan: Plan, request: &Request, context: &Context) -> Result<Outcome> {
    let toolkit = Toolkit::planned(plan, request.install_dir.as_deref(), &context.store);
    let mut outcome = Outcome {
        toolkit,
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

impl Outcome {
    fn install(&mut self, request: &Request, context: &Context) -> Result<()> {
        let plan = &self.toolkit.plan;
        let order = plan
            .external
            .as_ref()
            .and_then(|external| external.order.as_ref());
        let ordered = order.map_or(Ok(false), |order| {
            source::packages::install(order, plan.platform, context)
        })?;
        if plan.external.is_some() && !self.toolkit.dir().is_dir() {
            let error = Error::machine(format!(
                "there is no toolkit in {}",
                self.toolkit.dir().display()
            ));
            return Err(error.hint("install it again, or use `source: redist`"));
        }
        // A root that cannot be written cannot be pruned either, and may hold all that is needed.
        let inside = context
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
        self.cache_hit = !ordered
            && self
                .reports
                .iter()
                .all(|report| report.from != ObtainedFrom::Origin);
        self.unsaved = cache.and_then(Cache::unsaved);
        if inside.is_some() && request.install_dir.is_none() {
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
        self.readiness = Readiness::assess(
            &self.toolkit,
            request,
            &environment::without_earlier(context.vars),
            context,
        )?;
        for finding in &self.readiness.findings {
            match &finding.remedy {
                Some(remedy) => context
                    .reporter
                    .warn(&format!("{}: {remedy}", finding.message)),
                None if finding.status == Status::Note => context.reporter.info(&finding.message),
                None => {}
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
