//! Drives apt. The repository's key is trusted for that repository alone.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use tracing::debug;
use url::Url;

use super::distribution::Distribution;
use super::{key, sysroot};
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::fetch;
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
    let config = write_config_for_other_root(context)?;
    let url = distribution.url_for_manager(context)?;
    add_repository(&url, distribution, config.as_deref(), context)?;
    lend_certificates(&url, config.as_deref(), context)?;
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

/// apt refuses to run at all if one repository has entries with different keyrings. NVIDIA's images
/// and its `cuda-keyring` package have an entry already, which is then the one to use.
fn add_repository(
    url: &str,
    distribution: &Distribution,
    config: Option<&Path>,
    context: &Context,
) -> Result<()> {
    let our_list = sysroot::path("etc/apt/sources.list.d/setup-cuda.list", context);
    // Another entry may have come since an earlier run wrote ours.
    if our_list.exists() {
        sysroot::write_as_root(&our_list, b"", context)?;
    }
    if has_repository(url, config, context)? {
        debug!("apt already has the repository");
        return Ok(());
    }
    let key = key::fetch(distribution, context)?;
    let keyring = sysroot::path("usr/share/keyrings/setup-cuda-nvidia.gpg", context);
    sysroot::write_as_root(&keyring, &key.binary, context)?;
    let line = format!("deb [signed-by={}] {url} /\n", keyring.display());
    sysroot::write_as_root(&our_list, line.as_bytes(), context)
}

/// Only apt knows which of its files and entries count.
fn has_repository(url: &str, config: Option<&Path>, context: &Context) -> Result<bool> {
    let arguments = [
        "indextargets",
        "--no-release-info",
        "--format",
        "$(BASE_URI)",
    ];
    let listed = apt_get(&arguments, config, context)?;
    Ok(listed
        .output
        .lines()
        .any(|line| address_in(line) == address_in(url)))
}

/// apt tells repositories apart by neither scheme nor user.
fn address_in(url: &str) -> &str {
    let without_scheme = url.split_once(':').map_or(url, |(_, rest)| rest);
    let without_user = without_scheme.rsplit('@').next().unwrap_or(without_scheme);
    without_user
        .trim()
        .trim_start_matches('/')
        .trim_end_matches(['/', '.'])
}

/// A bare container has no `ca-certificates`. apt then gets the roots that we trust, for this host.
fn lend_certificates(url: &str, config: Option<&Path>, context: &Context) -> Result<()> {
    let file = sysroot::path("etc/apt/apt.conf.d/50setup-cuda", context);
    // An earlier run's loan may no longer be needed.
    if file.exists() {
        sysroot::write_as_root(&file, b"", context)?;
    }
    let Ok(url) = Url::parse(url) else {
        return Ok(());
    };
    if url.scheme() != "https" || has_certificates(config, context) {
        return Ok(());
    }
    let host = url.host_str().unwrap_or_default();
    let roots = sysroot::path("etc/apt/setup-cuda-roots.pem", context);
    sysroot::write_as_root(&roots, &fetch::trusted_roots(context.vars), context)?;
    let setting = format!("Acquire::https::{host}::CaInfo \"{}\";\n", roots.display());
    sysroot::write_as_root(&file, setting.as_bytes(), context)?;
    let notice = format!("This machine has no ca-certificates, so apt gets ours for {host}.");
    context.reporter.info(&notice);
    Ok(())
}

/// Whether the system has certificates, or apt's settings name some.
fn has_certificates(config: Option<&Path>, context: &Context) -> bool {
    if sysroot::path("etc/ssl/certs/ca-certificates.crt", context).exists() {
        return true;
    }
    let mut command = process::command("apt-config", context.vars);
    command.args(["dump", "Acquire::https"]);
    if let Some(file) = config {
        command.env("APT_CONFIG", file);
    }
    let settings = process::run(command, context.settings.timeout);
    settings.is_ok_and(|settings| settings.output.to_lowercase().contains("::cainfo "))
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
