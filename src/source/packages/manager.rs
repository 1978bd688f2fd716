//! Has the machine's package manager install exactly the planned versions.

use tracing::debug;

use super::distribution::{Distribution, Manager};
use super::error::require_success;
use super::{apt, dnf};
use crate::base::error::Result;
use crate::model::{PackageOrder, Platform};
use crate::request::Context;

/// Returns whether anything had to be installed.
pub fn install(order: &PackageOrder, platform: Platform, context: &Context) -> Result<bool> {
    let distribution = Distribution::detect(platform, context)?;
    let specs: Vec<_> = match distribution.manager {
        Manager::Apt => order.packages.iter().map(apt::spec).collect(),
        Manager::Dnf => order.packages.iter().map(dnf::spec).collect(),
    };
    let installed = match distribution.manager {
        Manager::Apt => apt::installed(context),
        Manager::Dnf => dnf::installed(context),
    };
    if specs.iter().all(|spec| installed.contains(spec)) {
        debug!("every planned package is already installed");
        return Ok(false);
    }
    let notice = format!("Installing {}", specs.join(" "));
    context.reporter.info(&notice);
    let finished = match distribution.manager {
        Manager::Apt => apt::install(&specs, &distribution, context)?,
        Manager::Dnf => dnf::install(&specs, &distribution, context)?,
    };
    require_success(&finished, "the package manager could not install CUDA")?;
    Ok(true)
}
