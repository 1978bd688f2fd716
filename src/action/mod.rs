//! The runner's front: inputs in, and variables, outputs, a log and a summary out.

mod compat;
mod file_commands;
mod git_bash;
mod inputs;
mod log;
mod post;
mod summary;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use serde_json::Value;
use tracing::debug;

use self::file_commands::FileCommands;
use self::log::Log;
use crate::base::error::Result;
use crate::base::log as debug_log;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::ops::compiler_cache;
use crate::ops::install::{self, Outcome, outputs};
use crate::request::{Context, Folder, Request, cuda_version};
use crate::toolkit::Toolkit;
use crate::toolkit::environment::{self, Environment};

/// Runs as a step of the action
#[derive(Parser)]
struct ActionArgs {
    step: Step,
    /// The problem matcher's file, in the action's folder
    matcher: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    Main,
    Compat,
    Post,
}

pub fn main(arguments: impl Iterator<Item = OsString>, vars: &Vars) -> ExitCode {
    let ActionArgs { step, matcher } = ActionArgs::parse_from(arguments);
    if debug_log::is_requested(vars) {
        debug_log::start(vars);
    }
    if step == Step::Post {
        post::run(vars);
        return ExitCode::SUCCESS;
    }
    match set_up(step, matcher.as_deref(), vars) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            Log.error(&error);
            add_summary(&summary::of_failure(&error, &Log.warnings()), vars);
            ExitCode::from(error.exit_code())
        }
    }
}

fn set_up(step: Step, matcher: Option<&Path>, vars: &Vars) -> Result<()> {
    let start = Instant::now();
    let inputs = if step == Step::Compat {
        compat::translate(&inputs::read(vars)?)?
    } else {
        let mut inputs = inputs::read(vars)?;
        cuda_version::follow_project(&mut inputs, &Log);
        inputs
    };
    let mut request = Request::new(&inputs, vars)?;
    request.folder = if step == Step::Compat && request.link_standard_path {
        Folder::Standard
    } else {
        Folder::PerJob
    };
    let context = Context::new(&request.settings, vars, &Log);
    let outcome = Log.group("Set up CUDA", || install::run(&request, &context))?;
    inputs::advise_quotes(&inputs, &outcome.toolkit);

    let runner = FileCommands::new(vars);
    if !request.dry_run {
        let build = compiler_cache::start(&outcome.toolkit, &context);
        post::prepare(&outcome, build, &runner)?;
        export(&environment(step, &outcome, &request, &context), &runner)?;
        if let Some(file) = matcher {
            Log.add_problem_matcher(file);
        }
    }
    let mut outputs = outputs::of(&outcome, &request, &context);
    if step == Step::Compat {
        compat::add_outputs(&mut outputs);
    }
    for (name, value) in &outputs {
        runner.set_output(name, &output_text(value))?;
    }

    let time = start.elapsed();
    let page = summary::of_success(&outcome, &request, time, &Log.warnings(), vars);
    add_summary(&page, vars);
    Log.info(&last_line(&outcome.toolkit, &request, time));
    Ok(())
}

/// A missing summary is not worth a failed job.
fn add_summary(markdown: &str, vars: &Vars) {
    if let Err(error) = FileCommands::new(vars).add_summary(markdown) {
        debug!("there is no job summary: {error}");
    }
}

/// What the job's later steps get.
fn environment(step: Step, outcome: &Outcome, request: &Request, context: &Context) -> Environment {
    let mut environment = environment::of(
        &outcome.toolkit,
        &outcome.readiness,
        &request.exports,
        None,
        context.vars,
    );
    if step == Step::Compat {
        compat::add_variables(&mut environment, &outcome.toolkit, &request.exports);
    }
    if outcome.readiness.host_compiler.sets_up_msvc() && request.exports.allows("PATH") {
        git_bash::prefer_msvc_linker(&mut environment, &request.exports, context.vars);
    }
    // Later steps can run `setup-cuda`. If its folder is on PATH already, it keeps its place.
    if request.exports.allows("PATH")
        && let Some(dir) = own_dir()
        && !context.vars.paths("PATH").contains(&dir)
    {
        environment.path.push(dir.display().to_string());
    }
    environment
}

fn own_dir() -> Option<PathBuf> {
    let program = std::env::current_exe().ok()?;
    program.parent().map(PathBuf::from)
}

fn export(environment: &Environment, runner: &FileCommands) -> Result<()> {
    for (name, value) in &environment.variables {
        if name != "PATH" || environment.rewrites_path {
            // Only the name is logged, since a list keeps the user's own entries.
            debug!("exporting {name}");
            runner.export_variable(name, value)?;
        }
    }
    // Each folder goes in front of the one before, so the first is added last.
    for dir in environment.path.iter().rev() {
        debug!("putting {dir} at the front of PATH");
        runner.prepend_path(dir)?;
    }
    Ok(())
}

fn output_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn last_line(toolkit: &Toolkit, request: &Request, time: Duration) -> String {
    let release = &toolkit.plan.release;
    let dir = toolkit.dir().display();
    if request.dry_run {
        return format!("Dry run: CUDA {release} would go in {dir}");
    }
    let seconds = time.as_secs_f64();
    format!("CUDA {release} is ready in {dir} ({seconds:.1} s)")
}
