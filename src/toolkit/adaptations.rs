//! What is changed in a toolkit to suit one machine. The store and the cache never see it.
//!
//! Each set of adaptations makes a toolkit of its own, so one user's never reach another's build.

use std::path::{Path, PathBuf};

use super::glibc;
use super::host_compiler::HostChoice;
use super::layout::{Item, Layout};
use crate::base::error::Result;
use crate::base::text;
use crate::base::vars::Vars;
use crate::machine::Compiler;
use crate::model::Plan;
use crate::request::Request;

/// Raise this when the same adaptations would now give other files.
const REVISION: u32 = 1;
/// A script that runs the chosen host compiler.
pub const COMPILER_WRAPPER: &str = "host-compiler/g++";
/// nvcc.profile can name only a folder. nvcc compiles with the `gcc` in it, and links with `g++`.
const WRAPPER_FOLDER: &str = "host-compiler";
const NVCC_PROFILE: &str = "bin/nvcc.profile";

#[derive(Clone, Default, PartialEq)]
pub struct Adaptations {
    /// The compiler that becomes nvcc's default.
    host_compiler: Option<PathBuf>,
    patch_headers: bool,
}

impl Adaptations {
    pub fn new(plan: &Plan, host_compiler: &HostChoice, request: &Request, vars: &Vars) -> Self {
        if plan.platform.is_windows() {
            return Self::default();
        }
        let may_patch = request.build.patch_headers() && plan.external.is_none();
        Self {
            host_compiler: host_compiler.replacement().map(Path::to_owned),
            patch_headers: may_patch && glibc::needs_patch(plan, &request.settings.sysroot, vars),
        }
    }

    /// What they add to the toolkit's name. Without any, that is nothing.
    pub fn name_suffix(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let compiler = self.host_compiler.clone().unwrap_or_default();
        let facts = format!("{REVISION}\n{}\n{}", compiler.display(), self.patch_headers);
        format!("-{}", &text::fingerprint(&facts)[..12])
    }

    pub fn apply(&self, layout: &mut Layout, plan: &Plan) -> Result<()> {
        if self.patch_headers {
            // There is one for this machine, and perhaps one for a target.
            let mut headers: Vec<_> = layout.items.keys().cloned().collect();
            headers.retain(|path| path.ends_with(glibc::HEADER));
            for path in headers {
                layout.edit_text(&path, |header| glibc::patched(header, &plan.release))?;
            }
        }
        if let Some(compiler) = &self.host_compiler {
            let wrapper = Item::program(compiler_wrapper(compiler, plan));
            layout
                .items
                .insert(format!("{WRAPPER_FOLDER}/gcc"), wrapper.clone());
            layout.items.insert(COMPILER_WRAPPER.to_owned(), wrapper);
            layout.edit_text(NVCC_PROFILE, |profile| {
                format!("{profile}\ncompiler-bindir = $(_HERE_)/../{WRAPPER_FOLDER}\n")
            })?;
        }
        Ok(())
    }
}

/// The profile names this script and not the compiler, so that the toolkit still works in a
/// container that lacks that compiler.
fn compiler_wrapper(compiler: &Path, plan: &Plan) -> String {
    let quoted = compiler.to_string_lossy().replace('\'', r"'\''");
    let fallback = Compiler::default_name(plan.target);
    format!(
        "#!/bin/sh\n\
         # Written by setup-cuda. {NVCC_PROFILE} makes this nvcc's default host compiler.\n\
         compiler='{quoted}'\n\
         [ -x \"$compiler\" ] || compiler={fallback}\n\
         exec \"$compiler\" \"$@\"\n"
    )
}
