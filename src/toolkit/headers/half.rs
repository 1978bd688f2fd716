//! Hides libcu++'s macro `_Float16` from GCC's <immintrin.h>, which needs the real type.

use super::add_in_front;
use crate::base::files;
use crate::catalog::compatibility;
use crate::machine::Family;
use crate::model::{Plan, Platform};
use crate::toolkit::Toolkit;
use crate::toolkit::finding::Finding;
use crate::toolkit::host_compiler::HostChoice;
use crate::toolkit::layout::Layout;

const HEADER: &str = "include/immintrin.h";
const TEXT: &str = r#"/* Added by setup-cuda. It hides a macro of libcu++ from the compiler's header of this name. */
#pragma GCC system_header
#pragma push_macro("_Float16")
#undef _Float16
#include_next <immintrin.h>
#pragma pop_macro("_Float16")
"#;

fn breaks(plan: &Plan, gcc: u32) -> bool {
    plan.built_for() == Platform::LinuxX64 && compatibility().half_macro.breaks(&plan.release, gcc)
}

pub fn needs_patch(plan: &Plan, choice: &HostChoice) -> bool {
    let compiler = choice.compiler.as_ref();
    compiler.is_some_and(|one| one.family == Family::Gcc && breaks(plan, one.major))
}

pub fn patch(layout: &mut Layout, plan: &Plan) {
    if breaks(plan, u32::MAX) {
        add_in_front(layout, plan, HEADER, TEXT);
    }
}

pub fn check(toolkit: &Toolkit, choice: &HostChoice) -> Option<Finding> {
    if !needs_patch(&toolkit.plan, choice) {
        return None;
    }
    let remedy = if files::join(toolkit.dir(), HEADER).exists() {
        format!("so the toolkit has its own {HEADER}")
    } else {
        "so include that one first".to_owned()
    };
    let cuda = toolkit.plan.release.major_minor();
    let message = format!("Thrust in CUDA {cuda} breaks a later <immintrin.h>, {remedy}.");
    Some(Finding::note("intrinsics", message))
}
