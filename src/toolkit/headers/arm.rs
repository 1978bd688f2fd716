//! Hides glibc's vector functions for Arm from releases that do not know their types.

use std::path::Path;

use super::add_in_front;
use crate::base::files;
use crate::base::vars::Vars;
use crate::catalog::compatibility;
use crate::machine::{self, Family};
use crate::model::{Plan, Platform};
use crate::toolkit::Toolkit;
use crate::toolkit::finding::Finding;
use crate::toolkit::host_compiler::HostChoice;
use crate::toolkit::layout::Layout;

const CHECK: &str = "glibc";
const HEADER: &str = "include/bits/math-vector.h";
const TEXT: &str = "\
/* Added by setup-cuda. This nvcc does not know the vector types in glibc's header of this name. */
#pragma GCC system_header
#if defined(__CUDACC__) && defined(__aarch64__)
#include <bits/libm-simd-decl-stubs.h>
#else
#include_next <bits/math-vector.h>
#endif
";

fn is_for_arm(plan: &Plan) -> bool {
    matches!(
        plan.built_for(),
        Platform::LinuxSbsa | Platform::LinuxJetson
    )
}

/// This machine's glibc does not count, since a cross compiler has its own.
pub fn needs_patch(plan: &Plan) -> bool {
    is_for_arm(plan) && compatibility().arm_vectors.cuda.matches(&plan.release)
}

pub fn patch(layout: &mut Layout, plan: &Plan) {
    if needs_patch(plan) {
        add_in_front(layout, plan, HEADER, TEXT);
    }
}

pub fn check(toolkit: &Toolkit, sysroot: &Path, vars: &Vars) -> Option<Finding> {
    if !needs_patch(&toolkit.plan) || toolkit.nvcc().is_none() {
        return None;
    }
    let since = &compatibility().arm_vectors.since;
    if files::join(toolkit.dir(), HEADER).exists() {
        let message = format!(
            "For glibc {since} and later on Arm, the toolkit has its own {HEADER}. \
             `patch-headers: false` turns this off."
        );
        return Some(Finding::note(CHECK, message));
    }
    let glibc = machine::glibc(sysroot, vars).filter(|glibc| glibc >= since)?;
    let cuda = toolkit.plan.release.major_minor();
    Some(Finding::warning(
        CHECK,
        format!("on Arm, the headers of glibc {glibc} are known to break CUDA {cuda}"),
        super::REMEDY,
    ))
}

/// It is no warning, since few CUDA files include that header and nothing could silence one.
pub fn check_neon(plan: &Plan, choice: &HostChoice) -> Option<Finding> {
    let gcc = choice
        .compiler
        .as_ref()
        .filter(|one| one.family == Family::Gcc)?;
    let neon = &compatibility().neon;
    if !is_for_arm(plan) || !neon.breaks(&plan.release, gcc.major) {
        return None;
    }
    let message = format!(
        "CUDA {} cannot parse <arm_neon.h> of {gcc}. Include it only in C and C++ files, \
         or use CUDA {} or later.",
        plan.release.major_minor(),
        neon.works_from
    );
    Some(Finding::note("intrinsics", message))
}
