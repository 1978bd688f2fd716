//! Has the machine's package manager install exactly the planned versions.

use tracing::debug;

use super::distribution::Distribution;
use super::error::suggest_redist;
use super::{apt, dnf};
use crate::base::error::Result;
use crate::machine::PackageManager;
use crate::model::{PackageOrder, Platform};
use crate::request::Context;

/// Returns whether anything had to be installed.
pub fn install(order: &PackageOrder, platform: Platform, context: &Context) -> Result<bool> {
    let distribution = Distribution::detect(platform, context)?;
    // The separator goes between a package's name and its version.
    let (separator, installed) = match distribution.manager {
        PackageManager::Apt => ('=', apt::installed(&context.system)),
        PackageManager::Dnf => ('-', dnf::installed(&context.system)),
    };
    let mut specs = Vec::new();
    for package in &order.packages {
        specs.push(format!("{}{separator}{}", package.name, package.version));
    }
    if specs.iter().all(|spec| installed.contains(spec)) {
        debug!("every planned package is already installed");
        return Ok(false);
    }
    let notice = format!("Installing {}", specs.join(" "));
    context.reporter.info(&notice);
    let finished = match distribution.manager {
        PackageManager::Apt => apt::install(&specs, &distribution, context)?,
        PackageManager::Dnf => dnf::install(&specs, &distribution, context)?,
    };
    finished
        .require_success("the package manager could not install CUDA")
        .map_err(suggest_redist)?;
    Ok(true)
}
