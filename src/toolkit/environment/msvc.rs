//! The variables that make an MSVC toolset usable, with no developer shell.
//!
//! A shell's own variables are not set. With `VCINSTALLDIR`, cargo would take the first link.exe on
//! `PATH`, which under bash is Git's. With `VSCMD_ARG_TGT_ARCH`, PyTorch would refuse to build.

use super::builder::Builder;
use crate::launcher::Tasks;
use crate::machine::Toolset;
use crate::model::Plan;
use crate::toolkit::host_compiler::MsvcChoice;

pub const VERSION: &str = "VCToolsVersion";

pub fn add(
    builder: &mut Builder,
    plan: &Plan,
    choice: Option<&MsvcChoice>,
    launcher: Option<&Tasks>,
) {
    if builder.is_for_container() {
        return;
    }
    if let Some(choice) = choice
        && let Some(folders) = &choice.folders
    {
        builder.prepend_msvc("PATH", &folders.path);
        builder.prepend_msvc("INCLUDE", &folders.include);
        builder.prepend_msvc("LIB", &folders.lib);
        // Those variables reach every build, and stop some, so the launcher is preferred.
        let in_launcher = launcher.and_then(|tasks| tasks.msvc.as_ref());
        let is_left_to_launcher = !choice.is_named
            && in_launcher.is_some_and(|msvc| msvc.compiler == choice.toolset.compiler);
        if !choice.is_default && !is_left_to_launcher && !builder.is_set(VERSION) {
            select(builder, &choice.toolset);
        }
    }
    // A runner cannot unset a variable, and cargo finds no toolset with an empty one.
    if builder.is_emptied(VERSION) {
        let installed = Toolset::all(plan.platform, plan.built_for(), builder.vars());
        if let Some(default) = Toolset::default_among(&installed) {
            select(builder, default);
        }
    }
}

/// Steers the tools that look for MSVC by themselves: vcvars, which nvcc and setuptools run, cargo,
/// and CMake's default generator.
fn select(builder: &mut Builder, toolset: &Toolset) {
    builder.set(VERSION, toolset.version.to_string());
    let Some(generator) = toolset.studio.cmake_generator() else {
        return;
    };
    // CMake reads the toolset's variable only with the generator's, and Ninja refuses it.
    let users_generator = builder.vars().get("CMAKE_GENERATOR");
    if users_generator.is_some_and(|users| users != generator)
        || builder.is_set("CMAKE_GENERATOR_TOOLSET")
    {
        return;
    }
    if let Some(name) = toolset.cmake_name() {
        if !builder.is_set("CMAKE_GENERATOR") {
            builder.set("CMAKE_GENERATOR", generator);
        }
        builder.set("CMAKE_GENERATOR_TOOLSET", name);
    }
}
