//! The variables that steer nvcc and CMake to the host compiler.

use std::path::Path;

use super::builder::{Builder, is_plain_word};
use crate::base::files;
use crate::toolkit::Toolkit;
use crate::toolkit::default_compiler::{COMPILER_WRAPPER, READS_NVCC_CCBIN};
use crate::toolkit::host_compiler::{ChosenBy, HostChoice};

pub fn add(builder: &mut Builder, toolkit: &Toolkit, choice: &HostChoice) {
    // A container has compilers of its own.
    if let Some(compiler) = choice.replacement()
        && !builder.is_for_container()
    {
        for name in ["CUDAHOSTCXX", "NVCC_CCBIN"] {
            let is_the_users = choice.chosen_by == ChosenBy::Variable && builder.is_set(name);
            if !is_the_users {
                builder.set(name, compiler.display().to_string());
            }
        }
        if !toolkit.plan.release.at_least(&READS_NVCC_CCBIN) {
            add_ccbin_flag(builder, toolkit, compiler);
        }
    }
    if let Some(target) = toolkit.plan.target
        && !target.is_windows()
    {
        builder.add_flags(
            "NVCC_APPEND_FLAGS",
            &format!("-target-dir {}", target.folder()),
        );
    }
    // A runner cannot unset a variable, and nvcc fails on an empty one.
    if builder.is_emptied("NVCC_CCBIN") {
        builder.set("NVCC_CCBIN", if cfg!(windows) { "cl.exe" } else { "g++" });
    }
}

/// nvcc splits this variable at spaces and keeps any quotes, so only a plain path can go in it.
fn add_ccbin_flag(builder: &mut Builder, toolkit: &Toolkit, compiler: &Path) {
    let wrapper = files::join(&toolkit.own_dir, COMPILER_WRAPPER);
    for program in [compiler, &wrapper] {
        let text = program.to_string_lossy();
        if is_plain_word(&text) && program.exists() {
            builder.add_flags("NVCC_PREPEND_FLAGS", &format!("-ccbin {text}"));
            return;
        }
    }
    // Without the flag, nvcc on Windows runs the first cl.exe on PATH.
    if toolkit.plan.platform.is_windows()
        && let Some(dir) = compiler.parent()
        && !builder.has_msvc_folder(dir)
    {
        builder.prepend("PATH", &[dir.to_owned()]);
    }
}
