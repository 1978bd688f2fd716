//! Drives apt. The repository's key is trusted for that repository alone.

use tracing::debug;
use url::Url;

use super::distribution::Distribution;
use super::key;
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::fetch;
use crate::machine::PackageManager::Apt;
use crate::machine::{APT_CONFIG, System};
use crate::request::Context;

/// Each installed package, as `name=version`.
pub fn installed(system: &System) -> Vec<String> {
    let database = system.path("var/lib/dpkg");
    let arguments = [
        &format!("--admindir={}", database.display()),
        "-W",
        "-f=${db:Status-Abbrev}${Package}=${Version}\n",
    ];
    let list = process::output_of("dpkg-query", &arguments, system.vars).unwrap_or_default();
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
    let system = &context.system;
    write_config_for_other_root(system)?;
    let url = distribution.url_for_manager(context)?;
    add_repository(&url, distribution, context)?;
    lend_certificates(&url, system)?;
    // Another repository's failure to update need not stop this install.
    let update = Apt.run(&["update"], system)?;

    let mut arguments = vec!["--allow-downgrades"];
    arguments.extend(specs.iter().map(String::as_str));
    let mut install = Apt.install(&arguments, system)?;
    if !update.succeeded() {
        install.output += &update.output;
    }
    Ok(install)
}

/// apt refuses to run at all if one repository has entries with different keyrings. NVIDIA's images
/// and its `cuda-keyring` package have an entry already, which is then the one to use.
fn add_repository(url: &str, distribution: &Distribution, context: &Context) -> Result<()> {
    let system = &context.system;
    let our_list = system.path("etc/apt/sources.list.d/setup-cuda.list");
    // Another entry may have come since an earlier run wrote ours.
    if our_list.exists() {
        system.write_file(&our_list, b"")?;
    }
    if has_repository(url, system)? {
        debug!("apt already has the repository");
        return Ok(());
    }
    let key = key::fetch(distribution, context)?;
    let keyring = system.path("usr/share/keyrings/setup-cuda-nvidia.gpg");
    system.write_file(&keyring, &key.binary)?;
    // `./` is the same folder as the `/` in NVIDIA's entry, but apt counts it as another
    // repository. So a later step can still add that entry, with any keyring or none.
    let line = format!("deb [signed-by={}] {url} ./\n", keyring.display());
    system.write_file(&our_list, line.as_bytes())
}

/// Only apt knows which of its files and entries count.
fn has_repository(url: &str, system: &System) -> Result<bool> {
    let arguments = [
        "indextargets",
        "--no-release-info",
        "--format",
        "$(BASE_URI)",
    ];
    let listed = Apt.run(&arguments, system)?;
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
fn lend_certificates(url: &str, system: &System) -> Result<()> {
    let file = system.path("etc/apt/apt.conf.d/50setup-cuda");
    // An earlier run's loan may no longer be needed.
    if file.exists() {
        system.write_file(&file, b"")?;
    }
    let Ok(url) = Url::parse(url) else {
        return Ok(());
    };
    if url.scheme() != "https" || has_certificates(system) {
        return Ok(());
    }
    let host = url.host_str().unwrap_or_default();
    let roots = system.path("etc/apt/setup-cuda-roots.pem");
    system.write_file(&roots, &fetch::trusted_roots(system.vars))?;
    let setting = format!("Acquire::https::{host}::CaInfo \"{}\";\n", roots.display());
    system.write_file(&file, setting.as_bytes())?;
    let notice = format!("This machine has no ca-certificates, so apt gets ours for {host}.");
    system.reporter.info(&notice);
    Ok(())
}

/// Whether the system has certificates, or apt's settings name some.
fn has_certificates(system: &System) -> bool {
    if system.path("etc/ssl/certs/ca-certificates.crt").exists() {
        return true;
    }
    let mut command = process::command("apt-config", system.vars);
    command.args(["dump", "Acquire::https"]);
    if system.other_root().is_some() {
        command.env("APT_CONFIG", system.path(APT_CONFIG));
    }
    let settings = process::run(command, system.install_limit);
    settings.is_ok_and(|settings| settings.output.to_lowercase().contains("::cainfo "))
}

/// apt reads this machine's settings and hooks before it applies `-o`, so another root has to be
/// named in a file.
fn write_config_for_other_root(system: &System) -> Result<()> {
    let Some(root) = system.other_root() else {
        return Ok(());
    };
    let config = format!(
        "Dir \"{root}/\";\n\
         Dir::State::status \"{root}/var/lib/dpkg/status\";\n\
         DPkg::Options {{ \"--root={root}\"; \"--log={root}/var/log/dpkg.log\"; }};\n"
    );
    system.write_file(&system.path(APT_CONFIG), config.as_bytes())
}
