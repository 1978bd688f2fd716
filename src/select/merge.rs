//! Adds one plan to another, for a job that uses the action twice for one release.

use super::satisfies::check_left_out;
use super::trim::{self, key_of};
use crate::model::{External, Package, Plan, Product, Recipe};
use crate::request::Request;

/// The plan with all that either has. `later` is the plan for `request`. An error says why one
/// toolkit cannot hold both.
pub fn merge(earlier: &Plan, later: &Plan, request: &Request) -> Result<Plan, String> {
    if earlier.release != later.release || earlier.platform != later.platform {
        return Err(format!(
            "it is CUDA {} for {}",
            earlier.release, earlier.platform
        ));
    }
    if earlier.source != later.source {
        return Err(format!("it is from `{}`", earlier.source));
    }
    if earlier.target != later.target {
        return Err(format!("it builds for {}", earlier.built_for()));
    }
    let mut merged = earlier.clone();
    merged.external = merge_external(earlier.external.as_ref(), later.external.as_ref())?;
    for package in &later.packages {
        add_package(&mut merged, earlier, later, package, request)?;
    }
    match check_left_out(&merged, None, request) {
        Ok(()) => Ok(merged),
        Err(mismatch) => Err(format!(
            "this step asks for {}, and it has that",
            mismatch.asked
        )),
    }
}

fn add_package(
    merged: &mut Plan,
    earlier: &Plan,
    later: &Plan,
    package: &Package,
    request: &Request,
) -> Result<(), String> {
    // A library may come as several packages, which must all be of one version.
    if let Some(version) = earlier.version_of(&package.product)
        && package.product != Product::Cuda
        && !earlier
            .packages
            .iter()
            .any(|known| has_same_downloads(known, package))
    {
        return Err(format!("it has {} {version}", package.product));
    }
    let is_counterpart =
        |known: &&mut Package| known.name == package.name && known.platform == package.platform;
    let Some(known) = merged.packages.iter_mut().find(is_counterpart) else {
        merged.packages.push(package.clone());
        return Ok(());
    };
    if let (Recipe::WindowsInstaller(known), Recipe::WindowsInstaller(added)) =
        (&mut known.recipe, &package.recipe)
    {
        for subpackage in added {
            if !known.contains(subpackage) {
                known.push(subpackage.clone());
            }
        }
    } else if !has_same_downloads(known, package) {
        return Err(format!("it has another build of {}", known.name));
    }
    trim::add(known, package, [earlier, later], request)
}

fn has_same_downloads(known: &Package, package: &Package) -> bool {
    key_of(&known.whole()) == key_of(&package.whole())
}

fn merge_external(
    earlier: Option<&External>,
    later: Option<&External>,
) -> Result<Option<External>, String> {
    let (Some(earlier), Some(later)) = (earlier, later) else {
        return Ok(None);
    };
    if earlier.dir != later.dir {
        return Err(format!("it goes with {}", earlier.dir.display()));
    }
    // What the package manager installed for the earlier step is on the machine by now.
    let mut merged = later.clone();
    for library in &earlier.libraries {
        if merged
            .libraries
            .iter()
            .all(|known| known.product != library.product)
        {
            merged.libraries.push(library.clone());
        }
    }
    Ok(Some(merged))
}
