//! Finds and opens the installed toolkit that `env`, `exec` and `doctor` mean.
//!
//! It gets no `Context`, and so has no means to download or install.

use tracing::debug;

use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::model::Plan;
use crate::request::Request;
use crate::select::{architectures, lockfile, satisfies};
use crate::store::{Lease, Owner, Store};
use crate::toolkit::{Adaptations, Installed, Readiness, Toolkit, environment, standard_path};

pub struct Opened {
    pub toolkit: Toolkit,
    pub readiness: Readiness,
    pub lease: Option<Lease>,
}

/// The toolkits that satisfy the request, the most recently used first.
pub fn matching(exactly: Option<&Plan>, request: &Request, vars: &Vars) -> Result<Vec<Installed>> {
    let locked = match (exactly, &request.lockfile) {
        (None, Some(file)) => Some(lockfile::plan_for(file, request)?),
        _ => exactly.cloned(),
    };
    let mut found = match &request.install_dir {
        Some(dir) => Vec::from_iter(Installed::at(dir)?),
        None => candidates(request, vars),
    };
    found.retain(|installed| is_match(installed, request, locked.as_ref()));
    Ok(found)
}

fn candidates(request: &Request, vars: &Vars) -> Vec<Installed> {
    let mut all = Vec::new();
    for place in standard_path::job_folders(&request.settings) {
        all.extend(Installed::read(place).ok().flatten());
    }
    all.extend(Installed::all_in(&Store::new(&request.settings.root, &[])));
    all.retain(|found| !found.place.is_another_jobs(vars));
    match active(vars) {
        // At the standard path, it is this job's latest though the root does not list it.
        Some(active) if active.place.owner == Owner::Job && active.place.root().is_none() => {
            all.insert(0, active);
        }
        // An earlier step may have used another root.
        active => all.extend(active),
    }
    // Whoever names a library without `link-only` may want to run it.
    let names_library = !request.selection.wanted.is_empty() || request.cudnn.is_some();
    if names_library && request.link_only.is_none() {
        all.sort_by_key(|found| {
            found.toolkit.plan.has_link_only() && found.place.owner != Owner::Job
        });
    }
    all
}

fn is_match(installed: &Installed, request: &Request, locked: Option<&Plan>) -> bool {
    let dir = installed.place.dir.display();
    let settings = &request.settings;
    // Unless it is said again, whether to trust the cache was decided at the install.
    let refuses_cache = !settings.trusts_cache && !settings.cache_is_auto;
    if installed.from_cache && refuses_cache && installed.place.owner != Owner::Job {
        debug!("passing over {dir}: it has files from the Actions cache");
        return false;
    }
    let plan = &installed.toolkit.plan;
    if let Some(locked) = locked {
        return lockfile::is_installed_as(locked, plan);
    }
    satisfies(plan, installed.selection().as_ref(), request)
        .inspect_err(|mismatch| debug!("passing over {dir}: {mismatch}"))
        .is_ok()
}

/// The toolkit in `CUDA_PATH`, if we made it.
pub fn active(vars: &Vars) -> Option<Installed> {
    Installed::at(&vars.path("CUDA_PATH")?).ok()?
}

/// A toolkit of the request's release and platform, whatever its components. The one in `CUDA_PATH`
/// comes first, since builds get that one.
pub fn in_use(request: &Request, vars: &Vars) -> Result<Installed> {
    let all = match &request.install_dir {
        Some(dir) => Vec::from_iter(Installed::at(dir)?),
        None => active(vars)
            .into_iter()
            .chain(candidates(request, vars))
            .collect(),
    };
    let found = all.into_iter().find(|installed| {
        let plan = &installed.toolkit.plan;
        plan.platform == request.platform && request.spec().matches(&plan.release)
    });
    found.ok_or_else(|| none_found(request))
}

/// Opens the first matching toolkit that suits the request's options, and leases it. The error is
/// of the kind `Unavailable` if there is none.
/// With a plan, the toolkit must have `exactly` its packages.
pub fn open(
    exactly: Option<&Plan>,
    request: &Request,
    vars: &Vars,
    reporter: &dyn Reporter,
) -> Result<Opened> {
    let mut missing = none_found(request);
    let original_vars = environment::without_earlier(vars);
    for installed in matching(exactly, request, vars)? {
        let lease = installed.lease(reporter);
        installed.require_ready()?;
        let mut full = installed.with_saved_options(request);
        let Installed { place, toolkit, .. } = installed;
        let readiness = Readiness::of_installed(&toolkit, &full, &original_vars)?;
        let needed = Adaptations::new(
            &toolkit.plan,
            &readiness.host_compiler,
            &full,
            &place,
            &original_vars,
        );
        if let Some(option) = needed.lacking_in(&toolkit, &request.build) {
            let dir = place.dir.display();
            missing = Error::unavailable(format!("`--{option}` needs other files than {dir} has"))
                .hint("give that flag to `setup-cuda install`");
            continue;
        }
        debug!("using the installed toolkit {}", place.dir.display());
        architectures::settle(&mut full.build, &toolkit.plan.release, reporter)?;
        return Ok(Opened {
            toolkit,
            readiness,
            lease,
        });
    }
    Err(missing)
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
    Error::unavailable(message)
        .hint("run `setup-cuda install` first; `setup-cuda list --installed` shows what there is")
}
