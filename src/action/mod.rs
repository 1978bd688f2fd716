//! The runner's front: inputs in, and variables, outputs, a log and a summary out.

mod compat;
mod file_commands;
mod log;
mod post;
mod summary;

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::file_commands::FileCommands;
use self::log::Log;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::catalog::pinned;
use crate::model::Product;
use crate::ops::install::{self, Outcome, outputs};
use crate::request::{Context, Inputs, Request, non_empty};

/// Runs as a step of the action
#[derive(Parser)]
struct Args {
    step: Step,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    Main,
    Compat,
    Post,
}

pub fn main(arguments: impl Iterator<Item = OsString>, vars: &Vars) -> ExitCode {
    match run(Args::parse_from(arguments).step, vars) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            Log.error(&error);
            ExitCode::from(error.exit_code())
        }
    }
}

fn run(step: Step, vars: &Vars) -> Result<()> {
    if step == Step::Post {
        post::run(vars);
        return Ok(());
    }
    let start = Instant::now();
    let inputs = if step == Step::Compat {
        compat::translate(&read_inputs(vars)?)?
    } else {
        read_inputs(vars)?
    };
    let request = Request::new(&inputs, vars)?;
    let context = Context::new(&request.settings, vars, &Log);
    let outcome = Log.group("Set up CUDA", || install::run(&request, &context))?;

    let (runner, mut outputs) = (FileCommands(vars), outputs::of(&outcome, &context));
    advise_quotes(&inputs, &outputs);
    if step == Step::Compat {
        compat::add_outputs(&mut outputs);
    }
    if !request.dry_run {
        post::prepare(&outcome, &runner)?;
        export(&outcome, &request, step, &runner, &context)?;
        add_problem_matcher(vars);
    }
    for (name, value) in &outputs {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        runner.record(
            "GITHUB_OUTPUT",
            name,
            if value.is_null() { "" } else { &text },
        )?;
    }
    // A summary is a courtesy, and not worth a failed job.
    let _ = runner.append(
        "GITHUB_STEP_SUMMARY",
        &summary::markdown(&outcome, request.dry_run, start.elapsed()),
    );
    let (release, dir) = (
        &outcome.toolkit.plan.release,
        outcome.toolkit.dir().display(),
    );
    Log.info(&match request.dry_run {
        true => format!("Dry run: CUDA {release} would go in {dir}"),
        false => format!(
            "CUDA {release} is ready in {dir} ({:.1} s)",
            start.elapsed().as_secs_f64()
        ),
    });
    Ok(())
}

fn read_inputs<T: DeserializeOwned>(vars: &Vars) -> Result<T> {
    let pairs = vars
        .iter()
        .filter(|(_, value)| !value.trim().is_empty())
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
    envy::prefixed("INPUT_")
        .from_iter(pairs)
        .map_err(|cause| Error::request(format!("cannot read the inputs: {cause}")))
}

fn export(
    outcome: &Outcome,
    request: &Request,
    step: Step,
    runner: &FileCommands,
    context: &Context,
) -> Result<()> {
    let mut environment = outcome.environment(request, None, context);
    if step == Step::Compat {
        compat::add_variables(&mut environment, &outcome.toolkit);
    }
    let own_dir = std::env::current_exe()
        .ok()
        .and_then(|program| Some(program.parent()?.to_owned()));
    // A folder that is on PATH already keeps its place there.
    let own_dir = own_dir
        .filter(|dir| request.exports.allows("PATH") && !context.vars.paths("PATH").contains(dir));
    environment
        .path
        .extend(own_dir.map(|dir| dir.display().to_string()));
    for (name, value) in environment
        .variables
        .iter()
        .filter(|(name, _)| *name != "PATH")
    {
        runner.record("GITHUB_ENV", name, value)?;
    }
    // The last line comes first.
    environment
        .path
        .iter()
        .rev()
        .try_for_each(|dir| runner.add_path(dir))
}

/// YAML reads an unquoted 13.0 as 13, and 9.10 as 9.1.
fn advise_quotes(inputs: &Inputs, outputs: &serde_json::Map<String, Value>) {
    for (input, product, typed) in [
        ("cuda-version", "cuda", &inputs.cuda_version),
        ("cudnn", "cudnn", &inputs.cudnn),
    ] {
        let Some(typed) = non_empty(typed).filter(|typed| typed.parse::<f64>().is_ok()) else {
            continue;
        };
        let meant = if typed.contains('.') {
            format!("{typed}0")
        } else {
            format!("{typed}.0")
        };
        let resolved = outputs
            .get(&format!("{product}-version"))
            .and_then(Value::as_str)
            .unwrap_or_default();
        let starts_so = |version: &str| version.starts_with(&format!("{meant}."));
        if !typed.contains('.')
            || pinned::labels(&Product::named(product))
                .into_iter()
                .any(starts_so)
        {
            Log.info(&format!(
                "`{input}: {typed}` resolved to {resolved}. YAML turns an unquoted {meant} into {typed}; \
                 if you meant {meant}, write it in quotes: \"{meant}\"."
            ));
        }
    }
}

/// The runner must be able to read the file, also from a container job.
fn add_problem_matcher(vars: &Vars) {
    let Some(file) = vars
        .path("RUNNER_TEMP")
        .map(|dir| dir.join("setup-cuda-matcher.json"))
    else {
        return;
    };
    if files::write_atomic(&file, include_bytes!("matcher.json")).is_ok() {
        Log.command("add-matcher", &file.to_string_lossy());
    }
}
