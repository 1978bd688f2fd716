//! Linux: replaces a `-ccbin` that nvcc would refuse. The `cc` crate, for one, always passes `c++`.

use std::path::{Path, PathBuf};

use lazy_regex::regex;

use super::Launcher;
use super::call::{ALLOW_UNSUPPORTED, CCBIN, NvccCall};
use crate::base::text;
use crate::base::vars::Vars;
use crate::machine::{Compiler, Family};

pub fn replace_if_refused(call: &mut NvccCall, launcher: &Launcher) {
    if !call.has(ALLOW_UNSUPPORTED)
        && let Some(asked) = call.value(CCBIN)
        && let Some(other) = replacement(Path::new(&asked), launcher, call.vars)
    {
        call.set(CCBIN, other);
    }
}

fn replacement(asked: &Path, launcher: &Launcher, vars: &Vars) -> Option<PathBuf> {
    let asked = locate(asked, vars)?;
    let ours = match &launcher.tasks.compiler {
        Some(compiler) if compiler.path.exists() => compiler.path.clone(),
        _ => vars.which("g++")?,
    };
    if asked == ours || is_fitting_clang(&asked, launcher) {
        return None;
    }
    let asked = Compiler::identify(&asked, vars)?;
    if launcher.limits.accept(&asked) {
        return None;
    }
    let ours = Compiler::identify(&ours, vars)?;
    // A cross compiler's stand-in would build for the wrong processor.
    let fits = launcher.limits.accept(&ours) && ours.processor == asked.processor;
    fits.then_some(ours.path)
}

/// nvcc also takes the folder that has `gcc`.
fn locate(ccbin: &Path, vars: &Vars) -> Option<PathBuf> {
    if ccbin.is_dir() {
        return Some(ccbin.join("gcc"));
    }
    vars.which(ccbin.to_str()?)
}

/// Clang takes 20 ms to say its version, but distributions put that in its path.
fn is_fitting_clang(program: &Path, launcher: &Launcher) -> bool {
    let file = program.canonicalize().unwrap_or_default();
    let pattern = regex!(r"/(?:llvm-|clang-)(\d+)(?:/bin/clang)?$");
    text::find(pattern, &file.to_string_lossy())
        .is_some_and(|major| launcher.limits.accept_version(Family::Clang, major))
}
