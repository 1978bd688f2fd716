//! Checks the toolkit that a build would use. It repairs nothing.

use super::find;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::request::Request;
use crate::source;
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::{Finding, Installed, Readiness, Toolkit, doctor};

pub fn run(request: &Request, vars: &Vars) -> Result<Vec<Finding>> {
    if let Some(found) = find_ours(request, vars)? {
        let request = found.with_saved_options(request);
        return examine(&found.toolkit, Some(&found), &request, vars);
    }
    if request.install_dir.is_none()
        && let Ok(resolved) = source::system::resolve(request, vars)
        && let Some(external) = resolved.plan.external.clone()
    {
        return examine(
            &Toolkit::planned(resolved.plan, &external.dir),
            None,
            request,
            vars,
        );
    }
    let message = find::none_found(request).message;
    Ok(vec![Finding::failure(
        "toolkit",
        message,
        "run `setup-cuda install`",
    )])
}

/// The one in `CUDA_PATH` comes first, since builds get that one.
fn find_ours(request: &Request, vars: &Vars) -> Result<Option<Installed>> {
    if request.install_dir.is_none()
        && let Some(active) = find::active(vars)
        && request.spec().matches(&active.toolkit.plan.release)
    {
        return Ok(Some(active));
    }
    Ok(find::matching(None, request, vars)?.into_iter().next())
}

/// An active toolkit is tried with the variables as they are, and another as `env` would give it.
fn examine(
    toolkit: &Toolkit,
    installed: Option<&Installed>,
    request: &Request,
    vars: &Vars,
) -> Result<Vec<Finding>> {
    let is_active = vars
        .path("CUDA_PATH")
        .is_some_and(|dir| dir == toolkit.dir());
    let seen = if is_active {
        vars.clone()
    } else {
        environment::without_earlier(vars)
    };
    let readiness = Readiness::of_installed(toolkit, request, &seen)?;
    let environment = if is_active && !readiness.host_compiler.needs_variables() {
        Environment::default()
    } else {
        environment::of(toolkit, &readiness, &request.exports, None, vars)
    };
    Ok(doctor::examine(
        toolkit,
        installed,
        readiness,
        &environment,
        vars,
    ))
}
