//! A job on a self-hosted runner, whose root has the packages already.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::measure::Bench;
use super::report::{Baseline, Goal, Report};
use super::workload::{Selection, Workload};
use crate::fixtures::{self, Size};
use crate::shell::Run;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let workload = Workload::new(&mirror, Selection::WithLibraries);
    let [cold, first, later] = bench.measure([
        &|| start_job(bench, &workload),
        &|| {
            workload.install(bench).run_quietly()?;
            start_job(bench, &workload)
        },
        &|| {
            start_job(bench, &workload)?.run_quietly()?;
            start_job(bench, &workload)
        },
    ])?;
    let name = workload.name();
    let baseline = || Baseline::new("job on an empty root", cold.seconds);
    let case = format!("{name}, warm root, a runner's first job");
    report.row(&case, first, baseline(), Goal::FasterBy(3.0));
    let case = format!("{name}, warm root, its next job");
    report.row(&case, later, baseline(), Goal::FasterBy(20.0));
    Ok(())
}

/// Empties the runner's temporary folder, as a runner does, and returns the action's step.
fn start_job(bench: &Bench, workload: &Workload) -> Result<Command> {
    let temp = bench.work_dir().join("temp");
    if temp.exists() {
        fs::remove_dir_all(&temp)?;
    }
    fs::create_dir(&temp)?;
    let mut step = bench.setup_cuda(&workload.server.url(), &["action", "main"]);
    step.env("INPUT_CUDA-VERSION", "13.0.99")
        .env("INPUT_COMPONENTS", workload.selection.input())
        .env("RUNNER_NAME", "bench")
        .env("RUNNER_TEMP", &temp);
    for name in ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE"] {
        step.env(name, temp.join(name));
    }
    Ok(step)
}
