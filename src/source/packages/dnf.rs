//! Drives dnf or yum, with signatures checked. Both wait for their lock by themselves.

use super::distribution::Distribution;
use super::error::unavailable;
use super::{key, sysroot};
use crate::base::error::Result;
use crate::base::process::{self, Finished};
use crate::model::Download;
use crate::request::Context;

/// How dnf names one version of a package.
pub fn spec(package: &Download) -> String {
    format!("{}-{}", package.name, package.version)
}

/// The [`spec`] of each installed package.
pub fn installed(context: &Context) -> Vec<String> {
    let root = format!("--root={}", sysroot::path("", context).display());
    let arguments = [&root, "-qa", "--qf=%{NAME}-%{VERSION}-%{RELEASE}\n"];
    let list = process::output_of("rpm", &arguments, context.vars).unwrap_or_default();
    list.lines().map(str::to_owned).collect()
}

pub fn install(
    specs: &[String],
    distribution: &Distribution,
    context: &Context,
) -> Result<Finished> {
    let program = ["dnf", "yum"]
        .into_iter()
        .find(|program| context.vars.which(program).is_some())
        .ok_or_else(|| unavailable("this machine has neither dnf nor yum"))?;
    add_repository(distribution, context)?;

    let limit = context.settings.installer_timeout;
    let mut command = process::as_root(program, limit, context.vars)?;
    if let Some(root) = sysroot::other_root(context) {
        let repository = &distribution.repository;
        let major = repository.trim_start_matches(char::is_alphabetic);
        command.arg(format!("--installroot={root}"));
        command.arg(format!("--releasever={major}"));
    }
    command.args(["install", "-y", "--setopt=install_weak_deps=False"]);
    command.args(specs);
    process::run(command, limit)
}

fn add_repository(distribution: &Distribution, context: &Context) -> Result<()> {
    let key = key::fetch(distribution, context)?;
    let key_file = sysroot::path("etc/pki/rpm-gpg/setup-cuda-nvidia", context);
    sysroot::write_as_root(&key_file, key.armoured.as_bytes(), context)?;
    let definition = format!(
        "[setup-cuda]\nname=CUDA\nbaseurl={}\ngpgcheck=1\ngpgkey=file://{}\n",
        distribution.url_for_manager(context)?,
        key_file.display()
    );
    let file = sysroot::path("etc/yum.repos.d/setup-cuda.repo", context);
    sysroot::write_as_root(&file, definition.as_bytes(), context)
}
