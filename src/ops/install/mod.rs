//! The one flow that every front runs: request, plan, store, toolkit, environment.

pub mod outputs;
pub(super) mod packages;
mod wheel_server;

use self::packages::Packages;
use super::find;
use super::resolve::try_sources;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::reporter::{ObtainedFrom, PackageReport};
use crate::base::{files, text};
use crate::cache::{Cache, PendingSave};
use crate::compiler_cache::ResultFolder;
use crate::library::nvjitlink;
use crate::model::Plan;
use crate::request::{Context, Request};
use crate::select::{architectures, components_of, expected_downloads, lockfile};
use crate::source;
use crate::store::{Lease, Owner, Place};
use crate::toolkit::host_compiler::{self, HostChoice};
use crate::toolkit::{
    self, Adaptations, Claim, Readiness, Toolkit, environment, host_config, standard_path,
    usual_place,
};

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

impl Outcome {
    fn of(toolkit: Toolkit, readiness: Readiness) -> Self {
        Self {
            toolkit,
            readiness,
            reports: Vec::new(),
            cache_hit: false,
            lease: None,
            unsaved: None,
        }
    }
}

pub fn run(request: &Request, context: &Context) -> Result<Outcome> {
    let request = &mut request.clone();
    if let Some(file) = &request.lockfile {
        request.build.for_pytorch |= lockfile::selection_in(file)?.wants_pytorch();
    }
    let outcome = try_sources(request, context, |plan, context| {
        context.reporter.info(&describe(&expected_downloads(&plan)));
        install_plan(plan, request, context)
    })?;
    if !request.dry_run {
        context.documents.commit();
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
    let request = &mut request.clone();
    architectures::settle(&mut request.build, &plan.release, context.reporter)?;
    if request.dry_run {
        return Ok(predict(plan, request, context));
    }
    let ran_package_manager = install_external(&plan, context)?;
    let (mut outcome, place) = match claim_and_fill(&plan, request, context) {
        Err(error) if error.kind == ErrorKind::ReadOnly => {
            open_read_only(&plan, request, context).or(Err(error))?
        }
        result => result?,
    };
    outcome.cache_hit &= !ran_package_manager;
    if outcome.toolkit.plan.platform.is_windows() {
        let toolset = outcome.readiness.host_compiler.msvc_toolset();
        toolkit::register_with_visual_studio(&outcome.toolkit, toolset, context);
    }
    standard_path::publish(&outcome.toolkit, &place, request, context);
    if let Some(task) = outcome.toolkit.compiler_cache()
        && let Err(error) = ResultFolder::in_root(&task.root).create()
    {
        context
            .reporter
            .warn(&format!("nvcc's results will not be cached: {error}"));
    }
    outcome.readiness.report(context.reporter);
    Ok(outcome)
}

/// The outcome of a dry run. It chooses no host compiler, since that takes the toolkit's header.
fn predict(plan: Plan, request: &Request, context: &Context) -> Outcome {
    let mut place = usual_place(&plan, request, context);
    Adaptations::new(&plan, &HostChoice::default(), request, &place, context.vars)
        .rename(&mut place);
    Outcome::of(Toolkit::planned(plan, &place.dir), Readiness::default())
}

/// A folder that cannot be written, as in an image, may already hold the plan's packages.
fn open_read_only(plan: &Plan, request: &Request, context: &Context) -> Result<(Outcome, Place)> {
    let open = |plan| find::open(Some(plan), request, context.vars, context.reporter);
    // An image may be older than the catalog, and so lack its newest nvJitLink.
    let as_released = nvjitlink::without_newest(plan);
    let opened = open(plan).or_else(|_| open(&as_released))?;
    let plan = &opened.toolkit.plan.clone();
    let place = Place::of(&opened.toolkit.own_dir);
    let mut outcome = Outcome::of(opened.toolkit, opened.readiness);
    outcome.reports = Packages::new(plan, None, context).reports;
    outcome.cache_hit = true;
    Ok((outcome, place))
}

fn claim_and_fill(plan: &Plan, request: &Request, context: &Context) -> Result<(Outcome, Place)> {
    let mut claim = Claim::take(plan.clone(), request, context)?;
    let plan = claim.holdings.plan.clone();
    let request = &Request {
        build: claim.holdings.build.clone(),
        ..request.clone()
    };
    let vars = environment::without_earlier(context.vars);
    let cache = Cache::connect(&plan, context);
    let mut packages = Packages::new(&plan, cache.as_ref(), context);

    let mut compiler = HostChoice::default();
    if components_of(&plan).contains("nvcc") {
        let host_config = match host_config::from_disk(&plan, &claim.place, &context.store) {
            Some(header) => header,
            None => host_config::from_entries(packages.entries()?),
        };
        let system = request
            .build
            .may_install_compiler(&vars)
            .then_some(&context.system);
        compiler = host_compiler::choose(&plan, &host_config, request, &vars, system)?;
    }
    let adaptations = Adaptations::new(&plan, &compiler, request, &claim.place, &vars);
    adaptations.rename(&mut claim.place);
    let is_new = !claim.place.dir.exists();
    let receipt = toolkit::assemble(&claim, &adaptations, || packages.entries(), context)?;
    if is_new && claim.place.owner == Owner::Shared {
        mention_others(&plan, &claim.place, context);
    }

    let place = claim.place.clone();
    let toolkit = Toolkit::installed(plan.clone(), &place.dir, receipt);
    let readiness = Readiness::assess(&toolkit, compiler, request, &vars);
    let mut outcome = Outcome::of(toolkit, readiness);
    outcome.reports = packages.reports;
    outcome.cache_hit = outcome
        .reports
        .iter()
        .all(|report| report.from != ObtainedFrom::Origin);
    outcome.unsaved = cache.and_then(Cache::into_pending_save);
    outcome.lease = claim.finish(request)?;
    Ok((outcome, place))
}

/// People expect a second `install` to add to the first, so say that it does not.
fn mention_others(plan: &Plan, new: &Place, context: &Context) {
    let stem = format!("{}-{}-", plan.release, plan.platform);
    let is_other = |place: &Place| {
        place != new && place.owner == new.owner && files::name_of(&place.dir).starts_with(&stem)
    };
    if Place::all_in(&context.store.toolkits())
        .iter()
        .any(is_other)
    {
        context.reporter.info(&format!(
            "This is a second toolkit of CUDA {}, since each selection has its own. \
             For one fixed path, use `--install-dir`.",
            plan.release
        ));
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
