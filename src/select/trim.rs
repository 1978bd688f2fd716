//! What the packages of a plan leave out: static libraries, and the code of link-only libraries.

use std::collections::BTreeSet;

use super::contents::components_of;
use crate::catalog::{component_id, has_static_math, link_only};
use crate::model::{Package, Plan, Product};
use crate::request::LinkOnly;

pub fn trim(plan: &mut Plan, asked: &LinkOnly, keeps_static_libraries: bool) {
    let stubbed = link_only_ids(plan, asked);
    let in_installer = components_of(plan);
    for package in &mut plan.packages {
        let ids = ids_in(package, &in_installer);
        package.link_only = ids.intersection(&stubbed).cloned().collect();
        package.without_static = !keeps_static_libraries && has_static_libraries(package);
    }
}

/// Whether the package's files depend on `static-libraries`.
pub fn has_static_libraries(package: &Package) -> bool {
    has_static_math(package) || (package.is_link_only() && !package.is_wheel())
}

/// The components and products of the plan that are to be stubs.
pub fn link_only_ids(plan: &Plan, asked: &LinkOnly) -> BTreeSet<String> {
    let LinkOnly::Except(exceptions) = asked else {
        return BTreeSet::new();
    };
    let in_installer = components_of(plan);
    let mut ids = BTreeSet::new();
    for package in &plan.packages {
        ids.extend(ids_in(package, &in_installer));
    }
    // What stays whole may be run, and so may all that it needs.
    let mut whole: Vec<_> = ids
        .extract_if(.., |id| {
            exceptions.contains(id) || !link_only::applies_to(id)
        })
        .collect();
    while let Some(id) = whole.pop() {
        for needed in link_only::needs(&id) {
            whole.extend(ids.take(needed));
        }
    }
    ids
}

fn ids_in(package: &Package, in_installer: &BTreeSet<String>) -> BTreeSet<String> {
    if package.is_installer() {
        return in_installer.clone();
    }
    let id = match &package.product {
        Product::Cuda => component_id(package),
        product => product.name().to_owned(),
    };
    BTreeSet::from([id])
}
