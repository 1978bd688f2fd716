//! Drives dnf or yum, with signatures checked.

use super::distribution::Distribution;
use super::error::unavailable;
use super::key;
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::machine::PackageManager::Dnf;
use crate::machine::System;
use crate::request::Context;

/// Each installed package, as `name-version`.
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
    let system = &context.system;
    if system.vars.which(Dnf.program(system.vars)).is_none() {
        return Err(unavailable("this machine has neither dnf nor yum"));
    }
    add_repository(distribution, context)?;

    let mut arguments = specs.to_vec();
    if let Some(root) = system.other_root() {
        let repository = &distribution.repository;
        let major = repository.trim_start_matches(char::is_alphabetic);
        arguments.push(format!("--installroot={root}"));
        arguments.push(format!("--releasever={major}"));
    }
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    Dnf.install(&arguments, system)
}

fn add_repository(distribution: &Distribution, context: &Context) -> Result<()> {
    let system = &context.system;
    let key = key::fetch(distribution, context)?;
    let key_file = system.path("etc/pki/rpm-gpg/setup-cuda-nvidia");
    system.write_file(&key_file, key.armoured.as_bytes())?;
    let definition = format!(
        "[setup-cuda]\nname=CUDA\nbaseurl={}\ngpgcheck=1\ngpgkey=file://{}\n",
        distribution.url_for_manager(context)?,
        key_file.display()
    );
    let file = system.path("etc/yum.repos.d/setup-cuda.repo");
    system.write_file(&file, definition.as_bytes())
}
