//! Hides the kernel's 128-bit types from releases that turn them into invalid C++.

use std::path::Path;

use bstr::ByteSlice;

use super::add_in_front;
use crate::base::files;
use crate::catalog::compatibility;
use crate::model::Plan;
use crate::toolkit::Toolkit;
use crate::toolkit::finding::Finding;
use crate::toolkit::layout::Layout;

const CHECK: &str = "kernel-headers";
const HEADER: &str = "include/linux/types.h";
const TEXT: &str = r#"/* Added by setup-cuda. This nvcc cannot pass on the 128-bit types in the header of this name. */
#pragma GCC system_header
#pragma push_macro("__SIZEOF_INT128__")
#ifdef __CUDACC__
#undef __SIZEOF_INT128__
#endif
#include_next <linux/types.h>
#pragma pop_macro("__SIZEOF_INT128__")
"#;

fn is_affected(plan: &Plan) -> bool {
    !plan.platform.is_windows() && compatibility().kernel_types.matches(&plan.release)
}

pub fn needs_patch(plan: &Plan, sysroot: &Path) -> bool {
    let has_types = |header: Vec<u8>| header.contains_str("__s128");
    is_affected(plan)
        && plan.platform.is_host()
        && std::fs::read(files::join(&sysroot.join("usr"), HEADER)).is_ok_and(has_types)
}

pub fn patch(layout: &mut Layout, plan: &Plan) {
    if is_affected(plan) {
        add_in_front(layout, plan, HEADER, TEXT);
    }
}

pub fn check(toolkit: &Toolkit, sysroot: &Path) -> Option<Finding> {
    if !needs_patch(&toolkit.plan, sysroot) || toolkit.nvcc().is_none() {
        return None;
    }
    if files::join(toolkit.dir(), HEADER).exists() {
        let message = format!(
            "For this machine's kernel headers, the toolkit has its own {HEADER}. \
             `patch-headers: false` turns this off."
        );
        return Some(Finding::note(CHECK, message));
    }
    let cuda = toolkit.plan.release.major_minor();
    Some(Finding::warning(
        CHECK,
        format!("this machine's <linux/types.h> can break CUDA {cuda}"),
        super::REMEDY,
    ))
}
