//! Installs a GCC with the system's package manager.
//!
//! Only versioned packages are installed, `g++-N` or `gcc-toolset-N`. They stand beside the
//! machine's default compiler, and do not change it.

use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::process;
use crate::base::vars::Vars;
use crate::machine::PackageManager::{self, Apt, Dnf};
use crate::machine::System;
use crate::model::Platform;

/// How many versions of GCC to look for, from the newest that nvcc accepts downwards.
const VERSIONS_TO_TRY: usize = 6;

pub struct CompilerPackages {
    manager: PackageManager,
    /// The best first. There are none if the toolkit states no limit.
    names: Vec<String>,
    newest_gcc: Option<u32>,
    target: Option<Platform>,
}

impl CompilerPackages {
    pub fn new(newest_gcc: Option<u32>, target: Option<Platform>, vars: &Vars) -> Self {
        // Red Hat has no toolsets that cross-compile.
        let uses_dnf =
            target.is_none() && vars.which("apt-get").is_none() && vars.which("dnf").is_some();
        let mut names = Vec::new();
        for version in (1..=newest_gcc.unwrap_or(0)).rev().take(VERSIONS_TO_TRY) {
            names.push(match target {
                Some(target) => format!("g++-{version}-{}", target.triple().replace('_', "-")),
                None if uses_dnf => format!("gcc-toolset-{version}-gcc-c++"),
                None => format!("g++-{version}"),
            });
        }
        let manager = if uses_dnf { Dnf } else { Apt };
        Self {
            manager,
            names,
            newest_gcc,
            target,
        }
    }

    pub fn command_for_user(&self, vars: &Vars) -> String {
        let package = self.names.first().map_or("g++", String::as_str);
        format!("{} install {package}", self.manager.program(vars))
    }

    /// Advice that holds on any distribution: conda-forge keeps every GCC from 7 on.
    pub fn without_package_manager(&self) -> String {
        let (Some(version), None) = (self.newest_gcc, &self.target) else {
            return "run the job in a container whose GCC fits".to_owned();
        };
        let folder = format!("$HOME/gcc-{version}");
        format!(
            "run `conda create -y -p {folder} -c conda-forge gxx={version}` before this step, \
             and set `host-compiler: ~/gcc-{version}/bin/g++`"
        )
    }

    /// Installs the best package that the machine's repositories have, and returns its name.
    pub fn install(&self, system: &System) -> Result<&str> {
        // nvcc runs the compiler on this machine, whichever system gets CUDA's packages.
        let top = Path::new("/");
        let system = &System { top, ..*system };
        let program = self.manager.program(system.vars);
        if system.vars.which(program).is_none() {
            return Err(Error::machine("this machine has neither apt-get nor dnf"));
        }
        let mut arguments = Vec::new();
        if self.manager == Apt {
            // An image's lists are missing or stale. One repository's failure need not stop us.
            Apt.run(&["update"], system)?;
            arguments.push("--no-remove");
        }
        let Some(name) = self.names.iter().find(|name| self.has(name, system.vars)) else {
            let message = format!("{program} has none of {}", self.names.join(", "));
            return Err(Error::machine(message));
        };
        arguments.push(name);
        let finished = self.manager.install(&arguments, system)?;
        finished.require_success(&format!("{program} could not install {name}"))?;
        system.reporter.info(&format!("Installed {name}"));
        Ok(name)
    }

    fn has(&self, package: &str, vars: &Vars) -> bool {
        if self.manager == Dnf {
            return process::output_of("dnf", &["-q", "info", package], vars).is_some();
        }
        // apt takes a name that it does not know, and that has a `+`, for a pattern.
        let listed = process::output_of("apt-cache", &["show", package], vars).unwrap_or_default();
        listed
            .lines()
            .any(|line| line == format!("Package: {package}"))
    }
}
