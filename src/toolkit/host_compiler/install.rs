//! Installs a GCC with the system's package manager.
//!
//! Only versioned packages are installed, `g++-N` or `gcc-toolset-N`. They stand beside the
//! machine's default compiler, and do not change it.

use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::process::{self, Finished};
use crate::base::vars::Vars;
use crate::model::Platform;
use crate::request::Context;

/// How many versions of GCC to look for, from the newest that nvcc accepts downwards.
const VERSIONS_TO_TRY: usize = 6;
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

pub struct CompilerPackages {
    manager: Manager,
    /// The best first. There are none if the toolkit states no limit.
    names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Apt,
    Dnf,
}

impl CompilerPackages {
    pub fn new(newest_gcc: Option<u32>, target: Option<Platform>, vars: &Vars) -> Self {
        // Red Hat has no toolsets that cross-compile.
        let uses_dnf =
            target.is_none() && vars.which("apt-get").is_none() && vars.which("dnf").is_some();
        let manager = if uses_dnf { Manager::Dnf } else { Manager::Apt };
        let versions = (1..=newest_gcc.unwrap_or(0)).rev().take(VERSIONS_TO_TRY);
        let names = versions
            .map(|version| manager.package(version, target))
            .collect();
        Self { manager, names }
    }

    pub fn command_for_user(&self) -> String {
        let package = self.names.first().map_or("g++", String::as_str);
        format!("{} install {package}", self.manager.program())
    }

    /// Installs the best package that the machine's repositories have, and returns its name.
    pub fn install(&self, context: &Context) -> Result<&str> {
        let program = self.manager.program();
        if context.vars.which(program).is_none() {
            return Err(Error::machine("this machine has neither apt-get nor dnf"));
        }
        if self.manager == Manager::Apt {
            // An image's lists are missing or stale. One repository's failure need not stop us.
            self.manager.run_as_root(&["update"], context.vars)?;
        }
        let Some(name) = self
            .names
            .iter()
            .find(|name| self.manager.has(name, context.vars))
        else {
            return Err(Error::machine(format!(
                "{program} has none of {}",
                self.names.join(", ")
            )));
        };
        let finished = self
            .manager
            .run_as_root(&["install", "-y", name], context.vars)?;
        if !finished.succeeded() {
            return Err(finished.explain(Error::machine(format!(
                "{program} could not install {name}"
            ))));
        }
        context.reporter.info(&format!("Installed {name}"));
        Ok(name)
    }
}

impl Manager {
    fn program(self) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf => "dnf",
        }
    }

    fn package(self, version: u32, target: Option<Platform>) -> String {
        match (self, target) {
            (Self::Dnf, _) => format!("gcc-toolset-{version}-gcc-c++"),
            (Self::Apt, None) => format!("g++-{version}"),
            (Self::Apt, Some(target)) => {
                format!("g++-{version}-{}", target.triple().replace('_', "-"))
            }
        }
    }

    fn has(self, package: &str, vars: &Vars) -> bool {
        match self {
            Self::Apt => {
                // apt takes a name that it does not know, and that has a `+`, for a pattern.
                let listed = process::output_of("apt-cache", &["show", package], vars);
                listed
                    .unwrap_or_default()
                    .lines()
                    .any(|line| line == format!("Package: {package}"))
            }
            Self::Dnf => process::output_of("dnf", &["-q", "info", package], vars).is_some(),
        }
    }

    fn run_as_root(self, arguments: &[&str], vars: &Vars) -> Result<Finished> {
        // sudo clears the environment, so `env` sets the variable.
        let mut command = process::as_root("env", TIME_LIMIT, vars)?;
        command.args(["DEBIAN_FRONTEND=noninteractive", self.program(), "-q"]);
        match self {
            Self::Apt => command.args([
                "--no-install-recommends",
                "--no-remove",
                "-oDPkg::Lock::Timeout=300",
            ]),
            Self::Dnf => command.arg("--setopt=install_weak_deps=False"),
        };
        command.args(arguments);
        process::run(command, TIME_LIMIT)
    }
}
