//! Checks a toolkit and the machine, down to a trial build.

use std::path::Path;
use std::time::Duration;

use super::environment::Environment;
use super::{Finding, Installed, Readiness, Toolkit};
use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::machine::{Driver, PyTorch};
use crate::model::{Check, Version};
use crate::store::Owner;

const TRIAL_SOURCE: &str = "\
#include <cuda_runtime.h>
__global__ void set(int *value) { *value = 1; }
int main() { set<<<1, 1>>>(nullptr); return cudaDeviceSynchronize(); }
";
const TRIAL_TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn examine(
    toolkit: &Toolkit,
    installed: Option<&Installed>,
    readiness: Readiness,
    environment: &Environment,
    vars: &Vars,
) -> Vec<Finding> {
    let plan = &toolkit.plan;
    let dir = toolkit.dir().to_string_lossy();
    let summary = format!("CUDA {} for {} in {dir}", plan.release, plan.platform);
    let mut findings = vec![Finding::ok("toolkit", summary)];
    findings.extend(installed.map(check_integrity));
    findings.extend(readiness.findings);
    if findings.iter().all(|finding| finding.check != "driver") {
        findings.push(describe_driver(vars));
    }
    findings.extend(check_pytorch(&plan.release, vars));
    findings.push(check_path(toolkit, vars));
    if !plan.platform.is_windows() && dir.contains(' ') {
        findings.push(Finding::warning(
            "spaces",
            "the toolkit's path has a space, on which Meson and some Makefiles fail",
            "choose a `root` or `install-dir` without one",
        ));
    }
    findings.push(check_trial_build(toolkit, environment, vars));
    findings
}

fn check_integrity(installed: &Installed) -> Finding {
    const REMEDY: &str =
        "run `setup-cuda install` again; if that changes nothing, `setup-cuda uninstall` first";
    if let Err(error) = installed.require_ready() {
        return Finding::failure("integrity", error.details.concat(), REMEDY);
    }
    let damaged = installed
        .listing()
        .damaged_paths(&installed.place.dir, Check::Full);
    if damaged.is_empty() {
        let count = installed.listing().files.len();
        return Finding::ok("integrity", format!("all {count} files are as installed"));
    }
    let examples = text::list(damaged.iter().take(5));
    if installed.place.owner == Owner::Job {
        return Finding::note(
            "integrity",
            format!("this job has changed or removed: {examples}"),
        );
    }
    Finding::failure(
        "integrity",
        format!("{} missing or changed: {examples}", damaged.len()),
        REMEDY,
    )
}

fn describe_driver(vars: &Vars) -> Finding {
    let Some(Driver {
        version,
        newest_cuda,
    }) = Driver::detect(vars)
    else {
        return Finding::ok(
            "driver",
            "there is no driver: programs build, but do not run here",
        );
    };
    Finding::ok(
        "driver",
        format!("the driver {version} runs CUDA up to {newest_cuda}"),
    )
}

fn check_pytorch(release: &Version, vars: &Vars) -> Option<Finding> {
    let torch = PyTorch::detect(vars)?;
    let cuda = torch.cuda?;
    let message = format!("the PyTorch in {} is for CUDA {cuda}", torch.dir.display());
    if cuda.major() == release.major() {
        return Some(Finding::ok("pytorch", message));
    }
    Some(Finding::warning(
        "pytorch",
        format!("{message}, and refuses to build an extension with {release}"),
        "write `cuda-version: torch`",
    ))
}

fn check_path(toolkit: &Toolkit, vars: &Vars) -> Finding {
    let remedy = "run `eval \"$(setup-cuda env)\"`, or build with `setup-cuda exec -- COMMAND`";
    let Some(found) = vars.which("nvcc") else {
        return Finding::warning("path", "nvcc is not on PATH", remedy);
    };
    if toolkit
        .nvcc()
        .is_some_and(|nvcc| files::is_same(&nvcc, &found))
    {
        return Finding::ok("path", "its nvcc is the first on PATH");
    }
    let message = format!("another nvcc comes first on PATH: {}", found.display());
    Finding::failure("path", message, remedy)
}

fn check_trial_build(toolkit: &Toolkit, environment: &Environment, vars: &Vars) -> Finding {
    const CHECK: &str = "trial-build";
    let Some(nvcc) = toolkit.nvcc() else {
        let remedy = "install it again, without `-compiler`";
        return Finding::failure(CHECK, "the toolkit has no nvcc", remedy);
    };
    match build_trial(&nvcc, environment, vars) {
        Ok(()) => Finding::ok(CHECK, "a kernel compiles and links"),
        Err(why) => Finding::failure(
            CHECK,
            format!("a kernel does not build: {why}"),
            "fix what is listed above, then run nvcc with -v to see which step fails",
        ),
    }
}

/// An error is the line of nvcc's output that best says what went wrong.
fn build_trial(nvcc: &Path, environment: &Environment, vars: &Vars) -> Result<(), String> {
    let dir = tempfile::tempdir().map_err(|cause| cause.to_string())?;
    std::fs::write(dir.path().join("trial.cu"), TRIAL_SOURCE).map_err(|cause| cause.to_string())?;
    let mut command = process::command(nvcc, vars);
    command
        .args(["trial.cu", "-o", "trial"])
        .current_dir(dir.path());
    environment.apply(&mut command);
    let finished = process::run(command, TRIAL_TIME_LIMIT).map_err(|error| error.to_string())?;
    if finished.succeeded() {
        return Ok(());
    }
    let mut lines = finished.output.lines();
    let first_error = lines.find(|line| line.contains("error") || line.contains("fatal"));
    Err(first_error.unwrap_or(finished.output.trim()).to_owned())
}
