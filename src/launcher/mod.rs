//! This program, when it stands in a toolkit as `bin/nvcc`.
//!
//! It adjusts the call, and hands over to NVIDIA's nvcc, which lies beside it unchanged. Whatever it
//! does not understand is passed on.

mod cached;
pub mod call;
mod gcc;
mod hand_over;
mod msvc;
mod native;
mod settings;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use self::call::READS_FLAG_VARIABLES;
use self::call::{CCBIN, NvccCall};
pub use self::settings::{CacheTask, DefaultCompiler, Launcher, ReadyMsvc, Tasks};
use crate::base::error::Error;
use crate::base::vars::Vars;

/// The name of NVIDIA's file. It stays in `bin`, since nvcc finds the toolkit from its own folder.
pub const NVIDIAS_NVCC: &str = if cfg!(windows) {
    "nvcc-setup-cuda-original.exe"
} else {
    "nvcc-setup-cuda-original"
};
/// The first release whose nvcc reads `NVCC_CCBIN`.
pub const READS_NVCC_CCBIN: [u32; 2] = [12, 6];
/// With only this argument, the launcher shows that it can be loaded on this system.
pub const PROBE: &str = "--setup-cuda-probe";
/// What a shell returns for a program that it cannot run.
const CANNOT_RUN: u8 = 127;

/// `None` unless this program's file is a launcher.
pub fn main(vars: &Vars) -> Option<ExitCode> {
    let mut words = env::args_os();
    let called_as = PathBuf::from(words.next()?);
    let program = own_file(&called_as, vars)?;
    let launcher = Launcher::read(&program)?;
    let arguments: Vec<OsString> = words.collect();
    if arguments == [PROBE] {
        return Some(ExitCode::SUCCESS);
    }
    let bin = bin_folder(&called_as, &program);
    let mut call = NvccCall::new(arguments, &launcher.release, vars);
    adjust(&mut call, &launcher, &bin);

    let nvcc = bin.join(NVIDIAS_NVCC);
    let cause = match &launcher.tasks.cache {
        Some(task) => cached::run(&call, &nvcc, task),
        None => hand_over::run(call.command(&nvcc)),
    };
    let hint = "keep the files of the toolkit's `bin` together, or run `setup-cuda install` again";
    for line in Error::io("run", &nvcc, cause).hint(hint).lines() {
        eprintln!("nvcc: {line}");
    }
    Some(ExitCode::from(CANNOT_RUN))
}

/// Only /proc knows for certain, and a build's chroot may lack that.
fn own_file(called_as: &Path, vars: &Vars) -> Option<PathBuf> {
    let known = env::current_exe().ok();
    known.or_else(|| vars.which(called_as.to_str()?))
}

/// nvcc prints paths as it was called, and CMake keeps them, so a linked folder is not resolved.
fn bin_folder(called_as: &Path, program: &Path) -> PathBuf {
    if let Some(dir) = called_as.parent()
        && !dir.as_os_str().is_empty()
        && dir.join(NVIDIAS_NVCC).exists()
    {
        return dir.to_owned();
    }
    let mut dir = dunce::canonicalize(program).unwrap_or(program.to_owned());
    dir.pop();
    dir
}

fn adjust(call: &mut NvccCall, launcher: &Launcher, bin: &Path) {
    let tasks = &launcher.tasks;
    let is_named_in_call = call.has(CCBIN);
    if !is_named_in_call {
        add_default_compiler(call, launcher);
    }
    if cfg!(windows) {
        msvc::adjust(call, launcher);
    } else if is_named_in_call && tasks.replaces_refused_compiler {
        gcc::replace_if_refused(call, launcher);
    }
    native::resolve(call, &tasks.architectures, bin);
}

/// `compiler-bindir` in nvcc.profile cannot do this. nvcc asks the `gcc` on `PATH` for its version
/// before it reads the profile, and then parses one compiler's headers in the other's dialect.
fn add_default_compiler(call: &mut NvccCall, launcher: &Launcher) {
    if let Some(users) = call.vars.path("NVCC_CCBIN") {
        if !launcher.release.at_least(&READS_NVCC_CCBIN) {
            call.set(CCBIN, users);
        }
    } else if let Some(compiler) = &launcher.tasks.compiler
        // A container that mounts the toolkit may lack it, and has a compiler of its own.
        && compiler.path.exists()
    {
        call.set(CCBIN, &compiler.path);
    }
}
