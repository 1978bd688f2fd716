//! Drives dnf or yum, with signatures checked.

use super::distribution::Distribution;
use super::error::unavailable;
use super::key;
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::machine::{PackageManager, System};
use crate::model::Download;
use crate::request::Context;

/// How dnf names one version of a package.
pub fn spec(package: &Download) -> String {
    format!("{}-{}", package.name, package.version)
}

/// The [`spec`] of each installed package.
pub fn installed(system: &System) -> Vec<String> {
    let root = format!("--root={}", system.top.display());
    let arguments = [&root, "-qa", "--qf=%{NAME}-%{VERSION}-%{RELEASE}\n"];
    let list = process::output_of("rpm", &arguments, system.vars).unwrap_or_default();
    list.lines().map(str::to_owned).collect()
}

pub fn install(
    specs: &[String],
    distribution: &Distribution,
    context: &Context,
) -> Result<Finished> {
    if context
        .vars
        .which(PackageManager::Dnf.program(context.vars))
        .is_none()
    {
        return Err(unavailable("this machine has neither dnf nor yum"));
    }
    add_repository(distribution, context)?;

    let mut arguments = specs.to_vec();
    if let Some(root) = context.system.other_root() {
        let repository = &distribution.repository;
        let major = repository.trim_start_matches(char::is_alphabetic);
        arguments.push(format!("--installroot={root}"));
        arguments.push(format!("--releasever={major}"));
    }
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    PackageManager::Dnf.install(&arguments, &context.system)
}

fn add_repository(distribution: &Distribution, context: &Context) -> Result<()> {
    let key = key::fetch(distribution, context)?;
    let key_file = context.system.path("etc/pki/rpm-gpg/setup-cuda-nvidia");
    context
        .system
        .write_file(&key_file, key.armoured.as_bytes())?;
    let definition = format!(
        "[setup-cuda]\nname=CUDA\nbaseurl={}\ngpgcheck=1\ngpgkey=file://{}\n",
        distribution.url_for_manager(context)?,
        key_file.display()
    );
    let file = context.system.path("etc/yum.repos.d/setup-cuda.repo");
    context.system.write_file(&file, definition.as_bytes())
}
