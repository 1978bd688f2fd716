//! A script that runs the chosen host compiler, for a toolkit that can have no launcher.
//!
//! Before CUDA 12.6, only `NVCC_PREPEND_FLAGS` can then name the compiler, and that takes no path
//! with a space.

use std::path::Path;

use super::Toolkit;
use super::environment::is_plain_word;
use super::layout::{Item, Layout};
use crate::base::files;
use crate::launcher::{READS_FLAG_VARIABLES, READS_NVCC_CCBIN};
use crate::machine::Compiler;
use crate::model::Plan;

pub const COMPILER_WRAPPER: &str = "host-compiler/g++";

pub fn add(layout: &mut Layout, compiler: &Path, plan: &Plan) {
    let wrapper = Item::program(script(compiler, plan));
    layout.items.insert(COMPILER_WRAPPER.to_owned(), wrapper);
}

/// Whether variables can name this compiler to the toolkit's nvcc. `None` is nvcc's own default.
pub fn can_use(toolkit: &Toolkit, compiler: Option<&Path>) -> bool {
    let plan = &toolkit.plan;
    let wrapper = std::fs::read_to_string(files::join(&toolkit.own_dir, COMPILER_WRAPPER)).ok();
    let Some(compiler) = compiler else {
        return wrapper.is_none();
    };
    let fits_in_flags = is_plain_word(&compiler.to_string_lossy());
    plan.platform.is_windows()
        || plan.release.at_least(&READS_NVCC_CCBIN)
        || (plan.release.at_least(&READS_FLAG_VARIABLES) && fits_in_flags)
        || wrapper == Some(script(compiler, plan))
}

fn script(compiler: &Path, plan: &Plan) -> String {
    let compiler = compiler.to_string_lossy().replace('\'', r"'\''");
    let fallback = Compiler::default_name(plan.target);
    format!(
        r#"#!/bin/sh
# Written by setup-cuda. It runs the host compiler that was chosen for this toolkit.
compiler='{compiler}'
[ -x "$compiler" ] || compiler={fallback}
exec "$compiler" "$@"
"#
    )
}
