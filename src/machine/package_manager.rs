//! Runs apt or dnf as root, with no questions asked.

use std::thread;
use std::time::{Duration, Instant};

use super::System;
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::base::vars::Vars;

const LOCK_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Where apt's settings are, for a system that is not this machine.
pub const APT_CONFIG: &str = "etc/apt/setup-cuda.conf";

#[derive(Clone, Copy, PartialEq)]
pub enum PackageManager {
    Apt,
    /// Or yum.
    Dnf,
}

impl PackageManager {
    pub fn program(self, vars: &Vars) -> &'static str {
        match self {
            Self::Apt => "apt-get",
            Self::Dnf if vars.which("dnf").is_none() => "yum",
            Self::Dnf => "dnf",
        }
    }

    /// Installs only what the `arguments` name, and what that needs.
    pub fn install(self, arguments: &[&str], system: &System) -> Result<Finished> {
        let no_extras = match self {
            Self::Apt => "--no-install-recommends",
            Self::Dnf => "--setopt=install_weak_deps=False",
        };
        self.run(&[&["install", "-y", no_extras], arguments].concat(), system)
    }

    /// Waits for a lock that another process holds, as unattended-upgrades does after a boot.
    pub fn run(self, arguments: &[&str], system: &System) -> Result<Finished> {
        let start = Instant::now();
        let mut has_waited = false;
        loop {
            let finished = self.run_once(arguments, system)?;
            // dnf waits by itself. apt-get has one exit code for every failure.
            let is_locked = !finished.succeeded() && finished.output.contains("Could not get lock");
            if !is_locked || start.elapsed() > system.install_limit {
                return Ok(finished);
            }
            if !has_waited {
                let notice = "Waiting for another process to release apt's lock";
                system.reporter.info(notice);
                has_waited = true;
            }
            thread::sleep(LOCK_POLL_INTERVAL);
        }
    }

    fn run_once(self, arguments: &[&str], system: &System) -> Result<Finished> {
        // sudo clears the environment, so `env` sets the variables.
        let mut command = process::as_root("env", system.install_limit, system.vars)?;
        if self == Self::Apt && system.other_root().is_some() {
            command.arg(format!("APT_CONFIG={}", system.path(APT_CONFIG).display()));
        }
        command.args(["DEBIAN_FRONTEND=noninteractive", "LC_ALL=C"]);
        command
            .args([self.program(system.vars), "-q"])
            .args(arguments);
        process::run(command, system.install_limit)
    }
}
