//! Whether a build with this toolkit will work on this machine. Set-up warns of what `doctor` lists.

use std::path::PathBuf;

use serde::Serialize;

use super::{Toolkit, host_compiler};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::catalog::compatibility;
use crate::machine::{self, Driver};
use crate::request::{Context, Request};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Fine, thanks to something that we did.
    Note,
    Warning,
    /// A build would fail.
    Error,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    pub remedy: Option<String>,
}

impl Finding {
    pub fn ok(check: &'static str, message: impl Into<String>) -> Self {
        Self {
            check,
            status: Status::Ok,
            message: message.into(),
            remedy: None,
        }
    }

    pub fn note(check: &'static str, message: impl Into<String>) -> Self {
        Self {
            status: Status::Note,
            ..Self::ok(check, message)
        }
    }

    pub fn warning(
        check: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Warning,
            remedy: Some(remedy.into()),
            ..Self::ok(check, message)
        }
    }

    pub fn failure(
        check: &'static str,
        message: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Error,
            ..Self::warning(check, message, remedy)
        }
    }
}

#[derive(Default)]
pub struct Readiness {
    /// The compiler to export, where nvcc's default will not do.
    pub host_compiler: Option<PathBuf>,
    pub runtime_stubs: bool,
    pub findings: Vec<Finding>,
}

impl Readiness {
    /// `vars` are without what an earlier toolkit exported.
    pub fn assess(
        toolkit: &Toolkit,
        request: &Request,
        vars: &Vars,
        context: &Context,
    ) -> Result<Self> {
        let mut readiness = Self::default();
        if toolkit.nvcc().is_some() {
            let (compiler, finding) =
                host_compiler::choose(toolkit, request.build.host_compiler(), vars)?;
            readiness.host_compiler = compiler;
            readiness.findings.extend(finding);
        }
        if !toolkit.plan.platform.is_host() {
            return Ok(readiness);
        }
        readiness.findings.extend(glibc(toolkit, context));
        readiness.findings.extend(driver(toolkit, vars));
        if request.build.runtime_stubs() {
            let has_stub =
                crate::base::files::join(&toolkit.own_dir, super::layout::RUNTIME_STUBS).exists();
            match Driver::library(vars) {
                Some(real) => readiness.findings.push(Finding::note(
                    "driver",
                    format!("no runtime stubs: the driver is at {}", real.display()),
                )),
                None if has_stub => readiness.runtime_stubs = true,
                None => {
                    let remedy =
                        "stubs exist only on Linux, and not in wheels; use `source: redist`";
                    readiness.findings.push(Finding::warning(
                        "driver",
                        "`runtime-stubs` is set, but this toolkit has none",
                        remedy,
                    ));
                }
            }
        }
        Ok(readiness)
    }
}

fn glibc(toolkit: &Toolkit, context: &Context) -> Option<Finding> {
    let release = &toolkit.plan.release;
    let glibc = toolkit
        .nvcc()
        .and_then(|_| machine::glibc(&context.settings.sysroot))?;
    compatibility()
        .glibc
        .iter()
        .find(|clash| clash.cuda.matches(release) && clash.breaks.matches(&glibc))?;
    let message = format!(
        "the headers of glibc {glibc} are known to break CUDA {}",
        release.major_minor()
    );
    Some(Finding::warning(
        "glibc",
        message,
        "use CUDA 13.3 or later, or an older image such as ubuntu-24.04",
    ))
}

fn driver(toolkit: &Toolkit, vars: &Vars) -> Option<Finding> {
    let cuda = toolkit.plan.release.major_minor();
    let Driver {
        version,
        newest_cuda: runs,
    } = Driver::too_old_for(&cuda, vars).filter(|_| toolkit.plan.target.is_none())?;
    let effect = if runs.major() == cuda.major() {
        "may run, but cannot load PTX"
    } else {
        "will not run here"
    };
    let upgrade =
        Driver::needed_for(&cuda).map_or(String::new(), |needed| format!(" to {needed} or later"));
    let message = format!(
        "the driver {version} runs CUDA up to {runs}, so what is built with {cuda} {effect}"
    );
    Some(Finding::warning(
        "driver",
        message,
        format!("write `cuda-version: driver`, or upgrade the driver{upgrade}"),
    ))
}
