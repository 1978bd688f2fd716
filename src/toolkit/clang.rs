//! Whether the machine's clang can compile CUDA with this release, without nvcc.

use std::path::Path;

use super::finding::Finding;
use crate::base::vars::Vars;
use crate::catalog::compatibility;
use crate::machine::{Compiler, Family};
use crate::model::Plan;

pub fn check(plan: &Plan, sysroot: &Path, vars: &Vars) -> Option<Finding> {
    let needs = compatibility().clang_for(&plan.release)?;
    let default = Compiler::identify(&vars.which("clang++")?, vars)?;
    if default.major >= needs.oldest {
        return None;
    }
    let cuda = plan.release.major_minor();
    let message = format!("{default} cannot compile CUDA {cuda}");
    let mut installed = Compiler::all(None, sysroot, vars).into_iter();
    let newer = installed.find(|one| one.family == Family::Clang && one.major >= needs.oldest);
    let clang = match newer {
        Some(newer) => newer.to_string(),
        None => format!("Clang {} or later", needs.oldest),
    };
    let remedy = format!(
        "use {clang}, or keep this one and use CUDA {}",
        needs.otherwise
    );
    Some(Finding::warning("clang", message, remedy))
}
