//! Checks the toolkit that a build would use. It repairs nothing.

use super::find::{self, Found};
use super::resolve::resolve;
use crate::base::error::Result;
use crate::model::Source;
use crate::request::{Context, Request};
use crate::toolkit::Adaptations;
use crate::toolkit::Placement;
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::{Finding, Readiness};
use crate::toolkit::{Receipt, Toolkit, doctor};

pub fn run(request: &Request, context: &Context) -> Result<Vec<Finding>> {
    let request = &Request {
        may_install_compiler: false,
        ..request.clone()
    };
    if let Some(found) = find_ours(request, context)? {
        let request = found.with_saved_options(request);
        return examine(&found.toolkit(), Some(&found.receipt), &request, context);
    }
    if request.install_dir.is_none()
        && let Ok(plan) = resolve(request, Source::System, context)
    {
        let toolkit = Toolkit::planned(
            plan,
            Adaptations::default(),
            Placement::Shared,
            &context.store,
        );
        return examine(&toolkit, None, request, context);
    }
    let message = find::none_found(request).message;
    Ok(vec![Finding::failure(
        "toolkit",
        message,
        "run `setup-cuda install`",
    )])
}

/// The one in `CUDA_PATH` comes first, since builds get that one.
fn find_ours(request: &Request, context: &Context) -> Result<Option<Found>> {
    if request.install_dir.is_none()
        && let Some(active) = find::active(context)
        && request.spec().matches(&active.receipt.plan.release)
    {
        return Ok(Some(active));
    }
    find::find(request, context)
}

/// An active toolkit is tried with the variables as they are, and another as `env` would give it.
fn examine(
    toolkit: &Toolkit,
    receipt: Option<&Receipt>,
    request: &Request,
    context: &Context,
) -> Result<Vec<Finding>> {
    let vars = context.vars;
    let is_active = vars
        .path("CUDA_PATH")
        .is_some_and(|dir| dir == toolkit.dir());
    let seen = if is_active {
        vars.clone()
    } else {
        environment::without_earlier(vars)
    };
    let readiness = Readiness::of_installed(toolkit, request, &seen, context)?;
    let environment = if is_active && !readiness.host_compiler.needs_variables() {
        Environment::default()
    } else {
        environment::of(toolkit, &readiness, &request.exports, None, vars)
    };
    Ok(doctor::examine(
        toolkit,
        receipt,
        readiness,
        &environment,
        vars,
    ))
}
