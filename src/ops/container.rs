//! Gives a build in cibuildwheel's Linux container a toolkit that suits that container.
//!
//! cibuildwheel shows the runner's files under `/host`, and runs any `$(command)` of its `environment`
//! setting in the container. So each variable there is a call of this program. The first assembles the
//! step's packages again, with the step's options, for the container's compiler and glibc.

use std::env;
use std::path::Path;

use bstr::BString;

use super::install::{self, Outcome};
use crate::base::error::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::request::{Context, HostCompiler, Inputs, Request};
use crate::store::Receipt;
use crate::toolkit::{Installed, environment};

pub const COMMAND: &str = "in-container";

const HOST_MOUNT: &str = "/host";
const PROGRAM: &str = "SETUP_CUDA_BINARY";
const STORES: &str = "SETUP_CUDA_SHARED_STORES";
const TOOLKIT: &str = "SETUP_CUDA_HOST_TOOLKIT";
/// The call for this variable comes first. Only it prints notes, and installs a compiler.
const FIRST: &str = "CUDA_PATH";
/// It comes last, since the later calls would take it for the user's choice.
const COMPILER: &str = "CXX";

/// The value for `CIBW_ENVIRONMENT_LINUX`. `None` for a toolkit that such a container cannot have.
pub fn cibuildwheel_environment(outcome: &Outcome, request: &Request) -> Option<String> {
    let toolkit = &outcome.toolkit;
    let plan = &toolkit.plan;
    if request.dry_run || plan.platform.is_windows() || plan.external.is_some() {
        return None;
    }
    let mut stores = vec![in_container(&request.settings.root)?];
    stores.extend(
        request
            .settings
            .shared_stores
            .iter()
            .filter_map(|dir| in_container(dir)),
    );
    let mut words = Vec::new();
    for (name, value) in [
        (PROGRAM, in_container(&env::current_exe().ok()?)?),
        (TOOLKIT, in_container(&toolkit.own_dir)?),
        (STORES, stores.join(":")),
    ] {
        words.push(format!("{name}={}", escaped(&value)));
    }
    for name in variable_names(outcome, request) {
        words.push(format!(r#"{name}="$(${PROGRAM} {COMMAND} {name})""#));
    }
    Some(words.join(" "))
}

/// cibuildwheel's parser misreads a word that has both kinds of quotes.
fn escaped(text: &str) -> String {
    let mut word = String::new();
    for c in text.chars() {
        if !c.is_alphanumeric() && !"/-_.:".contains(c) {
            word.push('\\');
        }
        word.push(c);
    }
    word
}

/// An absolute link would lead into the container's own files, so links are followed here.
fn in_container(path: &Path) -> Option<String> {
    let real = path.canonicalize().ok()?;
    Some(format!("{HOST_MOUNT}{}", real.to_str()?))
}

fn variable_names(outcome: &Outcome, request: &Request) -> Vec<String> {
    let Outcome {
        toolkit, readiness, ..
    } = outcome;
    let exported = environment::of(toolkit, readiness, &request.exports, None, &Vars::default());
    let mut names = vec![FIRST.to_owned()];
    for name in exported.variables.into_keys() {
        if ![FIRST, COMPILER, environment::RECORD].contains(&name.as_str()) {
            names.push(name);
        }
    }
    if readiness.for_pytorch && request.exports.allows(COMPILER) {
        names.push(COMPILER.to_owned());
    }
    names
}

/// Runs in the container, and gives the variable's value there.
pub fn variable(name: &str, vars: &Vars, reporter: &dyn Reporter) -> Result<BString> {
    let is_first = name == FIRST;
    let reporter = if is_first { reporter } else { &Silence };
    let (hosts, receipt) = hosts_toolkit(vars)?;
    let request = request_like(&hosts, is_first, vars)?;
    let context = Context::new(&request.settings, vars, reporter);
    let outcome = install::install_plan(receipt.plan, &request, &context)?;
    let environment = environment::of(
        &outcome.toolkit,
        &outcome.readiness,
        &request.exports,
        None,
        vars,
    );
    let value = environment.applied_to(vars).bytes(name).to_owned();
    // Build tools would take an empty one for the compiler's name.
    if name == COMPILER && value.is_empty() {
        return Ok("c++".into());
    }
    Ok(value)
}

fn hosts_toolkit(vars: &Vars) -> Result<(Installed, Receipt)> {
    let dir = vars.path(TOOLKIT).unwrap_or_default();
    match (Installed::at(&dir)?, Receipt::read(&dir)?) {
        (Some(installed), Some(receipt)) => Ok((installed, receipt)),
        _ => Err(Error::request(format!(
            "the container sees no toolkit in {}",
            dir.display()
        ))
        .hint(
            "take `cibuildwheel-environment` from a step of this job, and keep the host's mount",
        )),
    }
}

fn request_like(hosts: &Installed, may_install_compiler: bool, vars: &Vars) -> Result<Request> {
    let inputs = Inputs {
        // A version file might ask for PyTorch's CUDA or the driver's, which the container lacks.
        cuda_version: Some(hosts.toolkit.plan.release.to_string()),
        root: Some(env::temp_dir().join("setup-cuda").display().to_string()),
        cache: Some("false".to_owned()),
        ..Inputs::default()
    };
    let mut request = hosts.with_saved_options(&Request::new(&inputs, vars)?);
    // The step has decided which of the store's packages to trust.
    request.settings.trusts_cache = true;

    let keeps_compiler = match request.build.host_compiler() {
        HostCompiler::Unchanged => true,
        HostCompiler::Named(name) => vars.which(name).is_some(),
        HostCompiler::Auto | HostCompiler::Install | HostCompiler::Toolset(_) => false,
    };
    if !keeps_compiler {
        // The container is thrown away after the build.
        request.build.host_compiler = Some(if may_install_compiler {
            HostCompiler::Install
        } else {
            HostCompiler::Auto
        });
    }
    // The results go where the step's post step will look for them.
    if let Some(mut task) = hosts.toolkit.compiler_cache()
        && let Some(root) = request.settings.shared_stores.first()
    {
        task.root = root.clone();
        request.outer_compiler_cache = Some(task);
    }
    Ok(request)
}

struct Silence;

impl Reporter for Silence {
    fn info(&self, _message: &str) {}
    fn warn(&self, _message: &str) {}
}
