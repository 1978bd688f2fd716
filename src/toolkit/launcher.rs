//! Puts the launcher at `bin/nvcc`, where it has something to do.

use std::{env, fs};

use super::Toolkit;
use super::host_compiler::HostChoice;
use super::host_config;
use super::layout::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::base::{files, text};
use crate::catalog::compatibility;
use crate::launcher::{
    CacheTask, DefaultCompiler, Launcher, NVIDIAS_NVCC, PROBE, ReadyMsvc, Tasks,
};
use crate::machine::CompilerLimits;
use crate::model::{Architecture, Plan};
use crate::request::{HostCompiler, Request};
use crate::select::{architectures, components_of};
use crate::store::Place;

/// The released binary needs no C library, and so runs in any container. One that is built from
/// source does, and then lies behind a script.
const RUNS_ANYWHERE: bool = cfg!(any(windows, target_feature = "crt-static"));
const BEHIND_SCRIPT: &str = "nvcc-setup-cuda-launcher";

/// `None` if the toolkit needs no launcher, or this program cannot be it.
pub fn tasks(plan: &Plan, choice: &HostChoice, request: &Request, place: &Place) -> Option<Tasks> {
    let build = &request.build;
    if plan.external.is_some() || !plan.platform.is_host() || !components_of(plan).contains("nvcc")
    {
        return None;
    }
    let may_change_compiler = *build.host_compiler() != HostCompiler::Unchanged;
    let mut tasks = Tasks {
        replaces_refused_compiler: may_change_compiler,
        ..Tasks::default()
    };
    if let Some(path) = choice.replacement() {
        tasks.compiler = Some(DefaultCompiler {
            path: path.to_owned(),
            version: choice.compiler.as_ref().map(|found| found.version.clone()),
        });
    }
    if let Some(msvc) = &choice.msvc
        && let Some(folders) = &msvc.folders
    {
        tasks.msvc = Some(ReadyMsvc {
            compiler: msvc.toolset.compiler.clone(),
            folders: folders.clone(),
        });
    }
    if plan.platform.is_windows() && may_change_compiler {
        tasks.msvc_options = compatibility().msvc.options_for(&plan.release);
    }
    if let Some(asked) = &build.cuda_architectures {
        let list = architectures::expand(asked, &plan.release);
        tasks.architectures = list.iter().map(Architecture::for_cmake).collect();
    }
    if let Some(task) = &request.outer_compiler_cache {
        tasks.cache = Some(task.clone());
    } else if build.compiler_cache() {
        tasks.cache = Some(CacheTask {
            root: request.settings.root.clone(),
            log: text::fingerprint(&place.dir.to_string_lossy()),
            uses_restored: request.settings.trusts_cache,
        });
    }
    tasks.need_launcher().then_some(tasks)
}

/// All that decides a launcher's file, besides the toolkit's packages.
pub fn identity(tasks: &Tasks) -> String {
    let tasks = serde_json::to_string(tasks).unwrap_or_default();
    format!("{} {RUNS_ANYWHERE} {tasks}", env!("CARGO_PKG_VERSION"))
}

pub fn add(layout: &mut Layout, tasks: &Tasks, plan: &Plan) -> Result<()> {
    let path = format!("bin/{}", plan.platform.executable("nvcc"));
    let Some(nvidias @ Item::Stored(_, info)) = layout.items.get(&path) else {
        return Ok(());
    };
    let launcher = Launcher {
        release: plan.release.clone(),
        nvcc: info.blake3,
        limits: CompilerLimits::of(&plan.release, &host_config::in_layout(layout)),
        tasks: tasks.clone(),
    };
    let nvidias = nvidias.clone();
    layout.items.insert(format!("bin/{NVIDIAS_NVCC}"), nvidias);

    let this = env::current_exe().cannot("find", "setup-cuda".as_ref())?;
    let settings = launcher.to_bytes().cannot("write", path.as_ref())?;
    let mut program = fs::read(&this).cannot("read", &this)?;
    program.extend(&settings);
    if RUNS_ANYWHERE {
        layout.items.insert(path, Item::program(program));
    } else {
        let behind = format!("bin/{BEHIND_SCRIPT}");
        layout.items.insert(behind, Item::program(program));
        layout.items.insert(path, Item::program(script(&settings)));
    }
    Ok(())
}

fn script(settings: &[u8]) -> String {
    let digest = text::fingerprint(&String::from_utf8_lossy(settings));
    format!(
        r#"#!/bin/sh
# Written by setup-cuda, for the launcher with the settings {digest}.
# Where that cannot be loaded, as in a container with an older glibc, NVIDIA's nvcc runs alone.
self=$0
[ -f "${{self%/*}}/{NVIDIAS_NVCC}" ] || self=$(readlink -f "$0")
if "${{self%/*}}/{BEHIND_SCRIPT}" {PROBE} 2>/dev/null; then
    exec "${{self%/*}}/{BEHIND_SCRIPT}" "$@"
fi
exec "${{self%/*}}/{NVIDIAS_NVCC}" "$@"
"#
    )
}

impl Toolkit {
    pub fn compiler_cache(&self) -> Option<CacheTask> {
        self.launcher_tasks()?.cache
    }

    /// What its launcher does, if it has one.
    pub fn launcher_tasks(&self) -> Option<Tasks> {
        let bin = files::join(&self.own_dir, "bin");
        let names = [&self.plan.platform.executable("nvcc"), BEHIND_SCRIPT];
        let launcher = names
            .iter()
            .find_map(|name| Launcher::read(&bin.join(name)));
        Some(launcher?.tasks)
    }
}
