//! Whether a build with this toolkit will work on this machine.
//!
//! An install warns of what these checks find, and `doctor` lists all of it.

use std::path::PathBuf;

use super::finding::{Finding, Status};
use super::host_compiler::{self, HostChoice};
use super::layout::{LIBRARY_STUBS, RUNTIME_STUBS};
use super::{Toolkit, clang, gpu, headers, host_config, link_only, runnable};
use crate::base::error::Result;
use crate::base::files;
use crate::base::reporter::Reporter;
use crate::base::vars::Vars;
use crate::catalog::component_id;
use crate::machine::Driver;
use crate::model::Version;
use crate::request::{Architectures, Request};

#[derive(Default)]
pub struct Readiness {
    pub host_compiler: HostChoice,
    /// Whether the stubs of the driver and of link-only libraries go on the loader's path.
    pub runtime_stubs: bool,
    /// The folder with a newer user-mode driver, where the machine's is too old.
    pub forward_compatibility: Option<PathBuf>,
    /// The GPUs that builds are told to compile for.
    pub architectures: Option<Architectures>,
    pub for_pytorch: bool,
    pub findings: Vec<Finding>,
}

impl Readiness {
    /// For a toolkit that is on the disk, and that will not be changed to suit the result.
    pub fn of_installed(toolkit: &Toolkit, request: &Request, vars: &Vars) -> Result<Self> {
        let mut compiler = HostChoice::default();
        if toolkit.nvcc().is_some() {
            let host_config = host_config::in_toolkit(toolkit.dir());
            compiler = host_compiler::choose(&toolkit.plan, &host_config, request, vars, None)?;
        }
        Ok(Self::assess(toolkit, compiler, request, vars))
    }

    pub fn assess(
        toolkit: &Toolkit,
        host_compiler: HostChoice,
        request: &Request,
        vars: &Vars,
    ) -> Self {
        let mut readiness = Self {
            findings: host_compiler.findings.clone(),
            host_compiler,
            runtime_stubs: false,
            forward_compatibility: None,
            architectures: request.build.cuda_architectures.clone(),
            for_pytorch: request.build.for_pytorch,
        };
        if request.build.runtime_stubs() && toolkit.plan.platform.is_host() {
            match why_no_runtime_stubs(toolkit, vars) {
                Some(finding) => readiness.findings.push(finding),
                None => readiness.runtime_stubs = true,
            }
        }
        let about_stubs = link_only::check(&toolkit.plan, readiness.runtime_stubs);
        readiness.findings.extend(about_stubs);
        if request.build.compiler_cache() && toolkit.compiler_cache().is_none() {
            readiness.findings.push(no_compiler_cache());
        }
        if !toolkit.plan.platform.is_host() {
            return readiness;
        }
        if request.selection.names("clang") {
            readiness
                .findings
                .extend(clang::check(&toolkit.plan, &request.settings.sysroot, vars));
        }
        let sysroot = &request.settings.sysroot;
        let about_headers = headers::check(toolkit, &readiness.host_compiler, sysroot, vars);
        readiness.findings.extend(about_headers);
        readiness.findings.extend(runnable::check(toolkit, sysroot));
        readiness.check_driver(toolkit, vars);
        readiness.findings.extend(gpu::check(&toolkit.plan, vars));
        readiness
    }

    /// Warns of what will fail, and mentions what was done about the rest.
    pub fn report(&self, reporter: &dyn Reporter) {
        for finding in &self.findings {
            if let Some(remedy) = &finding.remedy {
                reporter.warn(&format!("{}: {remedy}", finding.message));
            } else if finding.status == Status::Note {
                reporter.info(&finding.message);
            }
        }
    }

    fn check_driver(&mut self, toolkit: &Toolkit, vars: &Vars) {
        // What is built for a target does not run on this machine's driver.
        if toolkit.plan.target.is_some() {
            return;
        }
        let cuda = toolkit.plan.release.major_minor();
        let Some(driver) = Driver::too_old_for(&cuda, vars) else {
            return;
        };
        let compat = toolkit.own_dir.join("compat");
        let mut packages = toolkit.plan.packages.iter();
        if !packages.any(|package| component_id(package) == "compat") {
            self.findings.push(too_old(&driver, &cuda));
            return;
        }
        let message = format!(
            "The driver {} runs CUDA up to {}, so programs load the newer one in {}. \
             NVIDIA supports that on data-centre GPUs.",
            driver.version,
            driver.newest_cuda,
            compat.display()
        );
        self.findings.push(Finding::note("driver", message));
        self.forward_compatibility = Some(compat);
    }
}

fn why_no_runtime_stubs(toolkit: &Toolkit, vars: &Vars) -> Option<Finding> {
    if let Some(real) = Driver::library(vars) {
        let message = format!("no runtime stubs: the driver is at {}", real.display());
        return Some(Finding::note("driver", message));
    }
    let has_some = |folder| files::join(&toolkit.own_dir, folder).exists();
    if has_some(RUNTIME_STUBS) || has_some(LIBRARY_STUBS) {
        return None;
    }
    Some(Finding::warning(
        "driver",
        "`runtime-stubs` is set, but this toolkit has none",
        "they come with the component `cudart`, on Linux and on x64 Windows",
    ))
}

fn no_compiler_cache() -> Finding {
    Finding::warning(
        "compiler-cache",
        "`compiler-cache` does nothing, since setup-cuda has not installed this toolkit's nvcc \
         for this machine",
        "use `source: auto`, without `-compiler` or another `platform`",
    )
}

fn too_old(driver: &Driver, cuda: &Version) -> Finding {
    let Driver {
        version,
        newest_cuda,
    } = driver;
    let effect = if newest_cuda.major() == cuda.major() {
        "may run, but cannot load PTX"
    } else {
        "will not run here"
    };
    let message = format!(
        "the driver {version} runs CUDA up to {newest_cuda}, so what is built with {cuda} {effect}"
    );
    let mut remedy = "write `cuda-version: driver`, or upgrade the driver".to_owned();
    if let Some(needed) = Driver::needed_for(cuda) {
        remedy += &format!(" to {needed} or later");
    }
    if cfg!(unix) {
        remedy += "; on a data-centre GPU, you can add the component `compat` instead";
    }
    Finding::warning("driver", message, remedy)
}
