//! Drives apt. The repository's key is trusted for that repository alone.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tracing::debug;

use super::distribution::Distribution;
use super::{key, sysroot};
use crate::base::error::Result;
use crate::base::files;
use crate::base::process::{self, Finished};
use crate::model::Download;
use crate::request::Context;

const LOCK_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// How apt names one version of a package.
pub fn spec(package: &Download) -> String {
    format!("{}={}", package.name, package.version)
}

/// The [`spec`] of each installed package.
pub fn installed(context: &Context) -> Vec<String> {
    let database = sysroot::path("var/lib/dpkg", context);
    let arguments = [
        &format!("--admindir={}", database.display()),
        "-W",
        "-f=${db:Status-Abbrev}${Package}=${Version}\n",
    ];
    let list = process::output_of("dpkg-query", &arguments, context.vars).unwrap_or_default();
    let mut specs = Vec::new();
    for line in list.lines() {
        // `ii` is installed, and `hi` is installed and held.
        if let Some(("ii" | "hi", spec)) = line.split_once(' ') {
            specs.push(spec.to_owned());
        }
    }
    specs
}

pub fn install(
    specs: &[String],
    distribution: &Distribution,
    context: &Context,
) -> Result<Finished> {
    add_repository(distribution, context)?;
    let config = write_config_for_other_root(context)?;
    // Another repository's failure to update need not stop this install.
    let update = apt_get(&["update"], config.as_deref(), context)?;

    let mut arguments = vec![
        "install",
        "-y",
        "--no-install-recommends",
        "--allow-downgrades",
    ];
    arguments.extend(specs.iter().map(String::as_str));
    let mut install = apt_get(&arguments, config.as_deref(), context)?;
    if !update.succeeded() {
        install.output += &update.output;
    }
    Ok(install)
}

fn add_repository(distribution: &Distribution, context: &Context) -> Result<()> {
    let url = distribution.url_for_manager(context)?;
    let lists = sysroot::path("etc/apt/sources.list.d", context);
    let our_list = lists.join("setup-cuda.list");
    // apt refuses one repository with two keyrings, and NVIDIA's containers have it already.
    for list in files::children(&lists) {
        if list != our_list && names_repository(&list, &url) {
            debug!("{} already names the repository", list.display());
            return Ok(());
        }
    }
    let key = key::fetch(distribution, context)?;
    let keyring = sysroot::path("usr/share/keyrings/setup-cuda-nvidia.gpg", context);
    sysroot::write_as_root(&keyring, &key.binary, context)?;
    let line = format!("deb [signed-by={}] {url} /\n", keyring.display());
    sysroot::write_as_root(&our_list, line.as_bytes(), context)
}

/// Whether apt reads `file`, and finds the repository at `url` in it.
fn names_repository(file: &Path, url: &str) -> bool {
    let extension = file.extension().unwrap_or_default();
    if extension != "list" && extension != "sources" {
        return false;
    }
    let url = url.trim_end_matches('/');
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .any(|line| !line.starts_with('#') && line.contains(url))
}

/// apt reads this machine's settings and hooks before it applies `-o`, so another root has to be
/// named in a file. Returns that file, if there is another root.
fn write_config_for_other_root(context: &Context) -> Result<Option<PathBuf>> {
    let Some(root) = sysroot::other_root(context) else {
        return Ok(None);
    };
    let config = format!(
        "Dir \"{root}/\";\n\
         Dir::State::status \"{root}/var/lib/dpkg/status\";\n\
         DPkg::Options {{ \"--root={root}\"; \"--log={root}/var/log/dpkg.log\"; }};\n"
    );
    let file = sysroot::path("etc/apt/setup-cuda.conf", context);
    sysroot::write_as_root(&file, config.as_bytes(), context)?;
    Ok(Some(file))
}

/// Waits for a lock that another process holds, as unattended-upgrades does after a boot.
fn apt_get(arguments: &[&str], config: Option<&Path>, context: &Context) -> Result<Finished> {
    let start = Instant::now();
    let mut has_waited = false;
    loop {
        let finished = apt_get_once(arguments, config, context)?;
        let is_out_of_time = start.elapsed() > context.settings.installer_timeout;
        if outcome_of(&finished) != Outcome::Locked || is_out_of_time {
            return Ok(finished);
        }
        if !has_waited {
            let notice = "Waiting for another process to release apt's lock";
            context.reporter.info(notice);
            has_waited = true;
        }
        thread::sleep(LOCK_POLL_INTERVAL);
    }
}

fn apt_get_once(arguments: &[&str], config: Option<&Path>, context: &Context) -> Result<Finished> {
    let limit = context.settings.installer_timeout;
    // sudo clears the environment, so `env` sets the variables.
    let mut command = process::as_root("env", limit, context.vars)?;
    if let Some(file) = config {
        command.arg(format!("APT_CONFIG={}", file.display()));
    }
    command.args(["DEBIAN_FRONTEND=noninteractive", "LC_ALL=C"]);
    command.args(["apt-get", "-q"]).args(arguments);
    process::run(command, limit)
}

#[derive(PartialEq)]
enum Outcome {
    Succeeded,
    Locked,
    Failed,
}

/// apt-get has one exit code for every failure, so only its output shows a held lock.
fn outcome_of(finished: &Finished) -> Outcome {
    if finished.succeeded() {
        Outcome::Succeeded
    } else if finished.output.contains("Could not get lock") {
        Outcome::Locked
    } else {
        Outcome::Failed
    }
}
