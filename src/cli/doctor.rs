//! `setup-cuda doctor`.

use std::process::ExitCode;

use serde_json::json;

use super::args::ToolkitArgs;
use super::output::{print_json, print_text};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::ops::doctor;
use crate::request::Request;
use crate::toolkit::{Finding, Status};

#[derive(clap::Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &DoctorArgs, vars: &Vars) -> Result<ExitCode> {
    let request = Request::new(&args.toolkit.inputs()?, vars)?;
    let findings = doctor::run(&request, vars)?;
    let is_ready = findings
        .iter()
        .all(|finding| finding.status != Status::Error);
    if args.json {
        print_json(&json!({ "ok": is_ready, "checks": findings }))?;
    } else {
        for finding in &findings {
            print_finding(finding)?;
        }
    }
    Ok(if is_ready {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn print_finding(finding: &Finding) -> Result<()> {
    let status = format!("{:?}", finding.status).to_lowercase();
    let line = format!("{status:8}{}: {}", finding.check, finding.message);
    print_text(&line)?;
    if let Some(remedy) = &finding.remedy {
        print_text(&format!("        hint: {remedy}"))?;
    }
    Ok(())
}
