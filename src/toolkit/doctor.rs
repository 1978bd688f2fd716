//! Checks a toolkit and the machine, down to a trial build.

use std::time::Duration;

use super::environment::Environment;
use super::readiness::{Finding, Readiness};
use super::{Receipt, Toolkit};
use crate::base::vars::Vars;
use crate::base::{process, text};
use crate::machine::Driver;

const TRIAL: &str = "#include <cuda_runtime.h>\n\
    __global__ void set(int *value) { *value = 1; }\n\
    int main() { set<<<1, 1>>>(nullptr); return cudaDeviceSynchronize(); }\n";

pub fn examine(
    toolkit: &Toolkit,
    receipt: Option<&Receipt>,
    readiness: Readiness,
    environment: &Environment,
    vars: &Vars,
) -> Vec<Finding> {
    let (plan, dir) = (&toolkit.plan, toolkit.dir());
    let mut findings = vec![Finding::ok(
        "toolkit",
        format!(
            "CUDA {} for {} in {}",
            plan.release,
            plan.platform,
            dir.display()
        ),
    )];
    findings.extend(receipt.map(|receipt| integrity(toolkit, receipt)));
    findings.extend(readiness.findings);
    if findings.iter().all(|finding| finding.check != "driver") {
        findings.push(Finding::ok(
            "driver",
            match Driver::detect(vars) {
                Some(Driver {
                    version,
                    newest_cuda: runs,
                }) => {
                    format!("the driver {version} runs CUDA up to {runs}")
                }
                None => "there is no driver: programs build, but do not run here".to_owned(),
            },
        ));
    }
    findings.push(on_path(toolkit, vars));
    if !plan.platform.is_windows() && dir.to_string_lossy().contains(' ') {
        let message = "the toolkit's path has a space, on which Meson and some Makefiles fail";
        findings.push(Finding::warning(
            "spaces",
            message,
            "choose a `root` or `install-dir` without one",
        ));
    }
    findings.push(trial(toolkit, environment, vars));
    findings
}

fn integrity(toolkit: &Toolkit, receipt: &Receipt) -> Finding {
    let damaged: Vec<_> = receipt.damage(&toolkit.own_dir, true).collect();
    if damaged.is_empty() {
        return Finding::ok(
            "integrity",
            format!("all {} files are as installed", receipt.listing.files.len()),
        );
    }
    let message = format!(
        "{} missing or changed: {}",
        damaged.len(),
        text::list(damaged.iter().take(5))
    );
    let remedy =
        "run `setup-cuda install` again; if that changes nothing, `setup-cuda uninstall` first";
    Finding::failure("integrity", message, remedy)
}

fn on_path(toolkit: &Toolkit, vars: &Vars) -> Finding {
    let real = |path: std::path::PathBuf| dunce::canonicalize(path).ok();
    let remedy = "run `eval \"$(setup-cuda env)\"`, or build with `setup-cuda exec -- COMMAND`";
    match vars.which("nvcc") {
        Some(found) if real(found.clone()) == toolkit.nvcc().and_then(real) => {
            Finding::ok("path", "its nvcc is the first on PATH")
        }
        Some(found) => Finding::failure(
            "path",
            format!("another nvcc comes first on PATH: {}", found.display()),
            remedy,
        ),
        None => Finding::warning("path", "nvcc is not on PATH", remedy),
    }
}

fn trial(toolkit: &Toolkit, environment: &Environment, vars: &Vars) -> Finding {
    const CHECK: &str = "trial-build";
    let Some(nvcc) = toolkit.nvcc() else {
        return Finding::failure(
            CHECK,
            "the toolkit has no nvcc",
            "install it again, without `-compiler`",
        );
    };
    let build = || {
        let dir = tempfile::tempdir().map_err(|cause| cause.to_string())?;
        std::fs::write(dir.path().join("trial.cu"), TRIAL).map_err(|cause| cause.to_string())?;
        let mut command = process::command(&nvcc, vars);
        command
            .args(["trial.cu", "-o", "trial"])
            .current_dir(dir.path())
            .envs(&environment.variables);
        let finished =
            process::run(command, Duration::from_secs(300)).map_err(|error| error.to_string())?;
        let first_error = finished
            .output
            .lines()
            .find(|line| line.contains("error") || line.contains("fatal"));
        if finished.succeeded() {
            Ok(())
        } else {
            Err(first_error.unwrap_or(finished.output.trim()).to_owned())
        }
    };
    let remedy = match cfg!(windows) {
        true => {
            "mend what is listed above; nvcc needs cl.exe on PATH, as in a Developer Command Prompt"
        }
        false => "mend what is listed above, then run nvcc with -v to see which step fails",
    };
    match build() {
        Ok(()) => Finding::ok(CHECK, "a kernel compiles and links"),
        Err(why) => Finding::failure(CHECK, format!("a kernel does not build: {why}"), remedy),
    }
}
