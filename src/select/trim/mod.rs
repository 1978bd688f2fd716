//! What `link-only` and `static-libraries` mean: for a new plan, a locked one, one that is
//! installed, and one that a second step adds to.

mod package;

use std::collections::BTreeSet;

pub use self::package::{Trim, key_of};
use super::contents::components_of;
use super::satisfies::Mismatch;
use crate::catalog::{component_id, has_static_math, link_only};
use crate::model::{Package, Plan, Product};
use crate::request::{LinkOnly, Request};

pub fn apply(plan: &mut Plan, request: &Request) {
    let asked = request.link_only.as_ref().unwrap_or(&LinkOnly::Off);
    mark_packages(plan, asked, request.keeps_static_libraries());
}

/// `link-only` changes no download, so one lockfile serves a job that links and one that runs.
pub(super) fn apply_to_locked(plan: &mut Plan, has_static_libraries: bool, request: &Request) {
    if let Some(asked) = &request.link_only {
        let keeps_static = plan.has_link_only() || request.keeps_static_libraries();
        mark_packages(plan, asked, has_static_libraries && keeps_static);
    }
}

fn mark_packages(plan: &mut Plan, asked: &LinkOnly, keeps_static_libraries: bool) {
    let stubbed = link_only_ids(plan, asked);
    let in_installer = components_of(plan);
    for package in &mut plan.packages {
        let ids = ids_in(package, &in_installer);
        package.link_only = ids.intersection(&stubbed).cloned().collect();
        package.without_static = !keeps_static_libraries && has_static_libraries(package);
    }
}

/// An input that was not given asks for nothing, and a whole library serves in place of a stub.
pub(super) fn check(plan: &Plan, request: &Request) -> Result<(), Mismatch> {
    let allowed = request
        .link_only
        .as_ref()
        .map(|asked| link_only_ids(plan, asked));
    for package in &plan.packages {
        let has_them = !package.without_static;
        if request.static_libraries == Some(!has_them) && has_static_libraries(package) {
            return Err(Mismatch::new("static-libraries", !has_them, has_them));
        }
        if let Some(allowed) = &allowed
            && let Some(id) = package.link_only.iter().find(|id| !allowed.contains(*id))
        {
            return Err(Mismatch::new(
                "link-only",
                format!("the whole of {id}"),
                "its stubs",
            ));
        }
    }
    Ok(())
}

/// Trims `known`, a package of the `earlier` plan, so that it also serves as `added`, one of the
/// `later`. Whatever either wants whole is whole. An error says why it cannot serve.
pub(super) fn add(
    known: &mut Package,
    added: &Package,
    [earlier, later]: [&Plan; 2],
    request: &Request,
) -> Result<(), String> {
    let stubbed_before = known.link_only.clone();
    let mut ids = BTreeSet::from_iter([&stubbed_before[..], &added.link_only].concat());
    for (stubbed, plan) in [(&stubbed_before, earlier), (&added.link_only, later)] {
        // An installer's package holds only the components that its step brings.
        let brought = components_of(plan);
        ids.retain(|id| stubbed.contains(id) || (added.is_installer() && !brought.contains(id)));
    }
    if stubbed_before.iter().any(|id| !ids.contains(id)) {
        known.without_static &= added.without_static;
    }
    known.link_only = ids.into_iter().collect();
    let differs = known.without_static != added.without_static
        && (known.without_static || has_static_math(known));
    if differs && request.static_libraries.is_some() {
        return Err(format!(
            "it has {} with another `static-libraries`",
            known.name
        ));
    }
    Ok(())
}

/// The `link-only` that gives this plan.
pub(super) fn link_only_input(plan: &Plan) -> String {
    let mut typed = plan.has_link_only().to_string();
    for id in link_only_ids(plan, &LinkOnly::Except(Vec::new())) {
        let is_stubbed = plan
            .packages
            .iter()
            .any(|package| package.link_only.contains(&id));
        if plan.has_link_only() && !is_stubbed {
            typed += &format!(" -{id}");
        }
    }
    typed
}

/// Whether the package's files depend on `static-libraries`.
fn has_static_libraries(package: &Package) -> bool {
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
    BTreeSet::from([id_of(package)])
}

/// Its component, or its product if that is not CUDA.
pub fn id_of(package: &Package) -> String {
    match &package.product {
        Product::Cuda => component_id(package),
        product => product.name().to_owned(),
    }
}
