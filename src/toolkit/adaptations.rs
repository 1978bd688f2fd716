//! What is changed in a toolkit to suit one machine. The store and the cache never see it.
//!
//! Each set of adaptations makes a toolkit of its own, so one user's never reach another's build.

use std::path::{Path, PathBuf};

use super::host_compiler::HostChoice;
use super::layout::Layout;
use super::{Toolkit, compiler_wrapper, headers, launcher};
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::launcher::Tasks;
use crate::model::Plan;
use crate::request::{BuildOptions, Request};
use crate::store::{Owner, Place};

/// Raise this when the same adaptations would now give other files.
const REVISION: u32 = 2;

#[derive(Clone, Default, PartialEq)]
pub struct Adaptations {
    /// The compiler that takes the place of nvcc's default.
    host_compiler: Option<PathBuf>,
    launcher: Option<Tasks>,
    patch_headers: bool,
}

impl Adaptations {
    pub fn new(
        plan: &Plan,
        host_compiler: &HostChoice,
        request: &Request,
        place: &Place,
        vars: &Vars,
    ) -> Self {
        let may_patch = request.build.patch_headers() && plan.external.is_none();
        Self {
            host_compiler: host_compiler.replacement().map(Path::to_owned),
            launcher: launcher::tasks(plan, host_compiler, request, place),
            patch_headers: may_patch
                && headers::need_patch(plan, host_compiler, &request.settings.sysroot, vars),
        }
    }

    /// What they add to the toolkit's name. Without any, that is nothing.
    pub fn name_suffix(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let compiler = self.host_compiler.clone().unwrap_or_default();
        let launcher = self.launcher.as_ref().map(launcher::identity);
        let facts = format!(
            "{REVISION}\n{}\n{launcher:?}\n{}",
            compiler.display(),
            self.patch_headers
        );
        format!("-{}", &text::fingerprint(&facts)[..12])
    }

    /// Each set of them makes a shared toolkit of its own.
    pub fn rename(&self, place: &mut Place) {
        if place.owner == Owner::Shared {
            let name = files::name_of(&place.dir) + &self.name_suffix();
            place.dir.set_file_name(name);
        }
    }

    /// The option in `asked` that needs these adaptations, if `toolkit` has others and variables
    /// cannot make up for that.
    pub fn lacking_in(&self, toolkit: &Toolkit, asked: &BuildOptions) -> Option<&'static str> {
        if asked.patch_headers.is_some() && self.patch_headers != headers::is_patched(toolkit) {
            return Some("patch-headers");
        }
        if asked.host_compiler.is_some() && !self.has_compiler_in(toolkit) {
            return Some("host-compiler");
        }
        let has_cache = self
            .launcher
            .as_ref()
            .is_some_and(|tasks| tasks.cache.is_some());
        if asked.compiler_cache.is_some() && has_cache != toolkit.compiler_cache().is_some() {
            return Some("compiler-cache");
        }
        None
    }

    fn has_compiler_in(&self, toolkit: &Toolkit) -> bool {
        let compiler = self.host_compiler.as_deref();
        match toolkit.launcher_tasks() {
            // A launcher takes any other compiler from `NVCC_CCBIN`.
            Some(tasks) => compiler.is_some() || tasks.compiler.is_none(),
            None => compiler_wrapper::can_use(toolkit, compiler),
        }
    }

    pub fn apply(&self, layout: &mut Layout, plan: &Plan) -> Result<()> {
        if self.patch_headers {
            headers::patch(layout, plan)?;
        }
        if let Some(tasks) = &self.launcher {
            launcher::add(layout, tasks, plan)?;
        } else if let Some(compiler) = &self.host_compiler
            && !plan.platform.is_windows()
        {
            compiler_wrapper::add(layout, compiler, plan);
        }
        Ok(())
    }
}
