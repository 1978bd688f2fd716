//! `setup-cuda doctor`.

use std::process::ExitCode;

use serde_json::json;

use super::{Terminal, ToolkitArgs, print, print_json};
use crate::base::error::Result;
use crate::base::text;
use crate::base::vars::Vars;
use crate::model::Source;
use crate::ops::find;
use crate::ops::resolve;
use crate::request::{Context, Request};
use crate::toolkit::environment::{self, Environment};
use crate::toolkit::readiness::{Finding, Readiness, Status};
use crate::toolkit::{Receipt, Toolkit, doctor};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, vars: &Vars, terminal: &Terminal) -> Result<ExitCode> {
    let request = Request::new(&args.toolkit.inputs(), vars)?;
    let context = Context::new(&request.settings, vars, terminal);
    let findings = match patient(&request, &context)? {
        Some((toolkit, receipt)) => {
            // An active toolkit is tried as builds get it, and another as `env` would give it.
            let is_active = vars
                .path("CUDA_PATH")
                .is_some_and(|dir| dir == toolkit.dir());
            let seen = if is_active {
                vars.clone()
            } else {
                environment::without_earlier(vars)
            };
            let readiness = Readiness::assess(&toolkit, &request, &seen, &context)?;
            let environment = match is_active && readiness.host_compiler.is_none() {
                true => Environment::default(),
                false => environment::of(&toolkit, &readiness, &request.exports, None, vars),
            };
            doctor::examine(&toolkit, receipt.as_ref(), readiness, &environment, vars)
        }
        None => vec![Finding::failure(
            "toolkit",
            find::none_found(&request).message,
            "run `setup-cuda install`",
        )],
    };
    let is_ready = findings
        .iter()
        .all(|finding| finding.status != Status::Error);
    if args.json {
        print_json(&json!({ "ok": is_ready, "checks": findings }), true)?;
    }
    for Finding {
        check,
        status,
        message,
        remedy,
    } in findings.iter().filter(|_| !args.json)
    {
        print(text::printable(&format!(
            "{:8}{check}: {message}",
            format!("{status:?}").to_lowercase()
        )))?;
        remedy
            .iter()
            .try_for_each(|remedy| print(text::printable(&format!("        hint: {remedy}"))))?;
    }
    Ok(if is_ready {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The toolkit that a build would use: the active one, else ours, else the machine's. It is not repaired.
fn patient(request: &Request, context: &Context) -> Result<Option<(Toolkit, Option<Receipt>)>> {
    let is_meant = |(_, receipt): &(_, Receipt)| {
        request.install_dir.is_none() && request.spec().matches(&receipt.plan.release)
    };
    let ours = find::active(context)
        .filter(is_meant)
        .map_or_else(|| find::find(request, context), |active| Ok(Some(active)))?;
    if let Some((dir, receipt)) = ours {
        return Ok(Some((Toolkit::from_receipt(&dir, &receipt), Some(receipt))));
    }
    let theirs = resolve::resolve(request, Source::System, context)
        .ok()
        .filter(|_| request.install_dir.is_none());
    Ok(theirs.map(|plan| (Toolkit::planned(plan, None, &context.store), None)))
}
