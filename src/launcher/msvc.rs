//! Windows: gives nvcc a toolset that it accepts, ready for use.
//!
//! Only nvcc's own variables change, so the job's other builds keep Visual Studio's default.

use std::env;
use std::path::{Path, PathBuf};

use super::call::{ALLOW_UNSUPPORTED, CCBIN, NvccCall, NvccOption};
use super::{Launcher, ReadyMsvc};
use crate::base::{files, text};
use crate::machine::Toolset;

/// Without this, nvcc runs vcvars64.bat at every call.
const USE_LOCAL_ENV: NvccOption = NvccOption::flag("-use-local-env", "--use-local-env");

pub fn adjust(call: &mut NvccCall, launcher: &Launcher) {
    for option in &launcher.tasks.msvc_options {
        // cl.exe takes `-` for `/`, and `/Zc:preprocessor-` is the caller's refusal.
        if !call.mentions(option.trim_start_matches('/')) {
            call.add(&["-Xcompiler", option]);
        }
    }
    let ours = launcher.tasks.msvc.as_ref();
    let Some(ours) = ours.filter(|ours| ours.compiler.is_file()) else {
        return;
    };
    let is_named = call.has(CCBIN) || call.vars.get("NVCC_CCBIN").is_some();
    let Some(asked) = compiler_of(call) else {
        if !is_named {
            use_toolset(call, ours);
        }
        return;
    };
    if files::is_same(&asked, &ours.compiler) {
        return use_toolset(call, ours);
    }
    let Some(toolset) = Toolset::of_compiler(&asked) else {
        return;
    };
    if should_replace(&toolset, ours, call, launcher) {
        call.set(CCBIN, &ours.compiler);
        use_toolset(call, ours);
    } else if is_named {
        // vcvars would give it the headers of the default toolset.
        call.set_variable("VCToolsVersion", toolset.version.to_string());
    }
}

/// The cl.exe that nvcc would run. `None` if there is none, or it cannot be told.
fn compiler_of(call: &NvccCall) -> Option<PathBuf> {
    let named = if call.has(CCBIN) {
        call.value(CCBIN)?.to_string_lossy().into_owned()
    } else {
        call.vars.get("NVCC_CCBIN").unwrap_or("cl.exe").to_owned()
    };
    let named = text::unquoted(&named);
    if Path::new(named).is_dir() {
        return Some(Path::new(named).join("cl.exe"));
    }
    call.vars.which(named)
}

fn should_replace(asked: &Toolset, ours: &ReadyMsvc, call: &NvccCall, launcher: &Launcher) -> bool {
    let is_refused = |toolset: &Toolset| {
        let (limits, release) = (&launcher.limits, &launcher.release);
        let oldest_cuda = toolset.oldest_cuda();
        let why = limits.why_refused(release, &toolset.version, oldest_cuda.as_ref());
        why.is_some()
    };
    let Some(ours) = Toolset::of_compiler(&ours.compiler) else {
        return false;
    };
    !call.has(ALLOW_UNSUPPORTED)
        && ours.target() == asked.target()
        && is_refused(asked)
        && !is_refused(&ours)
}

fn use_toolset(call: &mut NvccCall, msvc: &ReadyMsvc) {
    put_first(call, "PATH", &msvc.folders.path);
    put_first(call, "INCLUDE", &msvc.folders.include);
    put_first(call, "LIB", &msvc.folders.lib);
    if !call.has(USE_LOCAL_ENV) {
        call.add(&["--use-local-env"]);
    }
}

fn put_first(call: &mut NvccCall, name: &'static str, dirs: &[PathBuf]) {
    let mut rest = call.vars.paths(name);
    rest.retain(|dir| !dirs.contains(dir));
    if let Ok(list) = env::join_paths(dirs.iter().chain(&rest)) {
        call.set_variable(name, list);
    }
}
