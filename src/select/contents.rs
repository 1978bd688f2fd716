//! Which components a plan gives, whatever its source.

use std::collections::BTreeSet;
use std::path::Path;

use super::published;
use crate::base::files;
use crate::catalog::{component_id, components, native};
use crate::model::{Plan, Platform, Product, Recipe};

/// For a toolkit that is not ours, this looks at the disk.
pub fn components_of(plan: &Plan) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for package in &plan.packages {
        if package.product != Product::Cuda {
            continue;
        }
        match &package.recipe {
            Recipe::Runfile => ids.extend(published::in_installer(&plan.release, plan.platform)),
            Recipe::WindowsInstaller(names) => ids.extend(in_subpackages(names, plan)),
            Recipe::Archive | Recipe::Deb | Recipe::Wheel(_) => {
                ids.insert(component_id(package));
            }
        }
    }
    if let Some(external) = &plan.external {
        ids.extend(on_disk(&external.dir, plan.platform));
        if let Some(order) = &external.order {
            ids.extend(
                order
                    .packages
                    .iter()
                    .map(|package| in_system_package(&package.name)),
            );
        }
    }
    ids
}

/// Whether the plan's source installs more than was asked for, so that nothing can be left out.
pub fn is_indivisible(plan: &Plan) -> bool {
    let has_runfile = plan
        .packages
        .iter()
        .any(|package| package.recipe == Recipe::Runfile);
    has_runfile || plan.external.is_some()
}

fn in_subpackages(names: &[String], plan: &Plan) -> Vec<String> {
    let suffix = format!("_{}", plan.release.major_minor());
    let mut ids = Vec::new();
    for subpackage in &native().subpackages {
        if subpackage
            .names
            .iter()
            .any(|name| names.contains(&format!("{name}{suffix}")))
        {
            ids.push(subpackage.component.clone());
        }
    }
    ids
}

/// The name of an apt or dnf package ends in a version: `libcublas-12-6`, `libcublas10`.
fn in_system_package(name: &str) -> String {
    components().id_of(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
}

fn on_disk(dir: &Path, platform: Platform) -> Vec<String> {
    let mut ids = Vec::new();
    for (id, component) in &components().components {
        let is_there = component.shows.iter().any(|path| {
            files::join(dir, path).exists() || files::join(dir, &platform.executable(path)).exists()
        });
        if is_there {
            ids.push(id.clone());
        }
    }
    ids
}
