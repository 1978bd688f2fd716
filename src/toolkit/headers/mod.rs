//! Corrections to a toolkit's headers, for systems that are newer than its release.
//!
//! Each tests for the system that needs it, so a corrected toolkit still works with any other. If
//! the machine needs one of them, the toolkit gets all that are known for its release.

mod arm;
mod glibc;
mod half;
mod intrinsics;
mod kernel;

use std::path::Path;

pub use self::glibc::is_patched;
use super::Toolkit;
use super::finding::Finding;
use super::host_compiler::HostChoice;
use super::host_config;
use super::layout::{Item, Layout};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::model::Plan;

const REMEDY: &str =
    "install it with `source: auto` and `patch-headers: true`, which are the defaults";

pub fn need_patch(plan: &Plan, choice: &HostChoice, sysroot: &Path, vars: &Vars) -> bool {
    glibc::needs_patch(plan, sysroot, vars)
        || arm::needs_patch(plan)
        || half::needs_patch(plan, choice)
        || kernel::needs_patch(plan, sysroot)
        || !intrinsics::clashing_headers(plan, choice).is_empty()
}

pub fn patch(layout: &mut Layout, plan: &Plan) -> Result<()> {
    glibc::patch(layout, &plan.release)?;
    intrinsics::patch(layout, plan)?;
    arm::patch(layout, plan);
    half::patch(layout, plan);
    kernel::patch(layout, plan);
    Ok(())
}

/// Says what was corrected, or else what will break.
pub fn check(toolkit: &Toolkit, choice: &HostChoice, sysroot: &Path, vars: &Vars) -> Vec<Finding> {
    let findings = [
        glibc::check(toolkit, sysroot, vars),
        arm::check(toolkit, sysroot, vars),
        kernel::check(toolkit, sysroot),
        half::check(toolkit, choice),
        arm::check_neon(&toolkit.plan, choice),
        intrinsics::check(toolkit, choice),
    ];
    findings.into_iter().flatten().collect()
}

/// Edits the header for this machine, and the one for a target.
fn edit_each(layout: &mut Layout, header: &str, edit: impl Fn(&str) -> String) -> Result<()> {
    let mut paths: Vec<_> = layout.items.keys().cloned().collect();
    paths.retain(|path| path.ends_with(header));
    for path in paths {
        layout.edit_text(&path, &edit)?;
    }
    Ok(())
}

/// Gives nvcc a header in place of the system's, since it searches the toolkit's folder first.
fn add_in_front(layout: &mut Layout, plan: &Plan, header: &str, text: &str) {
    let target = format!("targets/{}", plan.built_for().folder());
    if layout
        .items
        .contains_key(&format!("{target}/{}", host_config::PATH))
    {
        layout
            .items
            .insert(format!("{target}/{header}"), Item::file(text));
    }
}
