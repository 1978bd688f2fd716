//! The variables that steer nvcc and CMake to the host compiler, where no launcher does that.

use std::path::Path;

use super::builder::{Builder, is_plain_word};
use crate::base::files;
use crate::catalog::compatibility;
use crate::launcher::{READS_NVCC_CCBIN, Tasks};
use crate::toolkit::Toolkit;
use crate::toolkit::compiler_wrapper::COMPILER_WRAPPER;
use crate::toolkit::host_compiler::{ChosenBy, HostChoice};

pub fn add(
    builder: &mut Builder,
    toolkit: &Toolkit,
    choice: &HostChoice,
    launcher: Option<&Tasks>,
) {
    // A container has compilers of its own.
    if let Some(compiler) = choice.replacement()
        && !builder.is_for_container()
    {
        match launcher {
            Some(tasks) => steer_launcher(builder, tasks, choice, compiler),
            None => name_compiler(builder, toolkit, choice, compiler),
        }
    }
    if launcher.is_none() && choice.msvc.is_some() {
        for option in compatibility().msvc.options_for(&toolkit.plan.release) {
            builder.add_flags("NVCC_PREPEND_FLAGS", &format!("-Xcompiler {option}"));
        }
    }
    if let Some(target) = toolkit.plan.target
        && !target.is_windows()
    {
        // When it cross-compiles, CMake's FindCUDA reads only this one.
        builder.set_path("CUDA_TOOLKIT_ROOT", toolkit.dir());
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

/// A launcher needs a variable only for another compiler than its own, as `exec` may name, or where
/// an earlier value would beat it.
fn steer_launcher(builder: &mut Builder, tasks: &Tasks, choice: &HostChoice, compiler: &Path) {
    let is_its_own = tasks
        .compiler
        .as_ref()
        .is_some_and(|own| own.path == compiler);
    if !is_its_own || builder.is_set("NVCC_CCBIN") || builder.is_emptied("NVCC_CCBIN") {
        set_unless_users(builder, "NVCC_CCBIN", choice, compiler);
    }
    if builder.is_set("CUDAHOSTCXX") {
        set_unless_users(builder, "CUDAHOSTCXX", choice, compiler);
    }
}

fn name_compiler(builder: &mut Builder, toolkit: &Toolkit, choice: &HostChoice, compiler: &Path) {
    set_unless_users(builder, "CUDAHOSTCXX", choice, compiler);
    set_unless_users(builder, "NVCC_CCBIN", choice, compiler);
    if !toolkit.plan.release.at_least(&READS_NVCC_CCBIN) {
        add_ccbin_flag(builder, toolkit, compiler);
    }
}

fn set_unless_users(builder: &mut Builder, name: &str, choice: &HostChoice, compiler: &Path) {
    let is_the_users = choice.chosen_by == ChosenBy::Variable && builder.is_set(name);
    if !is_the_users {
        builder.set(name, compiler.display().to_string());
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
