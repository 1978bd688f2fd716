//! The variables for a toolkit: a function of the toolkit and the current variables.

mod architectures;
mod builder;
mod compiler;
mod exported;
mod libraries;
mod msvc;
mod nvtx;
mod pytorch;

use std::path::{Path, PathBuf};

use self::builder::{Builder, quoted};
pub use self::builder::{Environment, is_plain_word, without_earlier};
pub use self::exported::VARIABLE as RECORD;
use super::Toolkit;
use super::layout::{LIBRARY_STUBS, LINK_STUBS, LINKABLE, NEWEST_LIBRARIES, RUNTIME_STUBS};
use super::readiness::Readiness;
use crate::base::files;
use crate::base::vars::Vars;
use crate::catalog::file_rules;
use crate::request::Exports;

/// `prefix` is where a container sees this machine's files.
pub fn of(
    toolkit: &Toolkit,
    readiness: &Readiness,
    exports: &Exports,
    prefix: Option<&str>,
    vars: &Vars,
) -> Environment {
    let mut builder = Builder::new(vars, exports, prefix);
    add_locations(&mut builder, toolkit);
    let launcher = toolkit.launcher_tasks();
    let choice = &readiness.host_compiler;
    msvc::add(
        &mut builder,
        &toolkit.plan,
        choice.msvc.as_ref(),
        launcher.as_ref(),
    );
    nvtx::add(&mut builder, toolkit);
    if readiness.runtime_stubs {
        add_runtime_stubs(&mut builder, toolkit);
    }
    add_search_paths(&mut builder, toolkit);
    if let Some(dir) = &readiness.forward_compatibility {
        builder.prepend("LD_LIBRARY_PATH", std::slice::from_ref(dir));
    }
    libraries::add(&mut builder, toolkit);
    if let Some(asked) = &readiness.architectures {
        architectures::add(&mut builder, asked, &toolkit.plan.release);
    }
    compiler::add(&mut builder, toolkit, choice, launcher.as_ref());
    if readiness.for_pytorch {
        pytorch::add(&mut builder, &toolkit.plan, choice);
    }
    if !toolkit.plan.platform.is_windows() {
        add_link_stubs(&mut builder, toolkit);
    }
    // A runner cannot unset a variable, and GCC takes an empty one for the current folder.
    if builder.is_emptied("LIBRARY_PATH") {
        builder.prepend("LIBRARY_PATH", std::slice::from_ref(&toolkit.own_dir));
    }
    // make takes an empty one for the compiler's name.
    if builder.is_emptied("CXX") {
        builder.set("CXX", "c++");
    }
    builder.finish()
}

fn add_locations(builder: &mut Builder, toolkit: &Toolkit) {
    let dir = builder.path_text(toolkit.dir());
    for name in ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDAToolkit_ROOT"] {
        builder.set(name, &dir);
    }
    if cfg!(windows) {
        // CMake's FindCUDA reads a backslash as an escape.
        builder.set("CUDA_TOOLKIT_ROOT_DIR", dir.replace('\\', "/"));
    } else {
        builder.set("CUDA_TOOLKIT_ROOT_DIR", &dir);
    }
    if !toolkit.plan.platform.is_windows() {
        builder.set("CUDA_LIBRARY_PATH", &dir);
    }
    if let Some(nvcc) = toolkit.nvcc() {
        builder.set_path("CUDACXX", &nvcc);
    }
    // A job with two toolkits tells them apart by this one.
    let release = &toolkit.plan.release;
    builder.set_for_good(
        &format!("CUDA_PATH_V{}_{}", release.major(), release.minor()),
        dir,
    );
}

fn add_search_paths(builder: &mut Builder, toolkit: &Toolkit) {
    let platform = toolkit.plan.platform;
    if platform.is_windows() {
        let nvvm = format!("nvvm/bin/{}", platform.folder());
        builder.prepend("PATH", &in_each_prefix(toolkit, &["nvvm/bin", &nvvm]));
        builder.prepend("PATH", &program_folders(toolkit));
        let dlls = format!("bin/{}", platform.folder());
        builder.prepend("PATH", &in_each_prefix(toolkit, &["bin", &dlls]));
    } else {
        builder.prepend("PATH", &in_each_prefix(toolkit, &["bin"]));
        let mut libraries = vec![toolkit.own_dir.join(NEWEST_LIBRARIES)];
        for prefix in prefixes(toolkit) {
            libraries.push(toolkit.loader_folder(prefix));
        }
        libraries.push(files::join(toolkit.dir(), "nvvm/lib64"));
        builder.prepend("LD_LIBRARY_PATH", &libraries);
        builder.prepend("PKG_CONFIG_PATH", &in_each_prefix(toolkit, &["pkgconfig"]));
    }
}

/// The folders of programs that cannot run from `bin`. On Linux, `bin` has links to them.
fn program_folders(toolkit: &Toolkit) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for package in &toolkit.plan.packages {
        for program in file_rules(package).programs(package) {
            let path = files::join(&toolkit.own_dir, &program);
            dirs.extend(path.parent().map(Path::to_owned));
        }
    }
    dirs
}

/// The toolkit, and then its side prefix if it has one.
fn prefixes(toolkit: &Toolkit) -> Vec<&Path> {
    let mut prefixes = vec![toolkit.dir(), &toolkit.own_dir];
    prefixes.dedup();
    prefixes
}

fn in_each_prefix(toolkit: &Toolkit, folders: &[&str]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for prefix in prefixes(toolkit) {
        paths.extend(folders.iter().map(|folder| files::join(prefix, folder)));
    }
    paths
}

fn add_link_stubs(builder: &mut Builder, toolkit: &Toolkit) {
    // Not lib64 itself: CMake leaves a folder in this list out of its RUNPATH.
    let mut to_link = Vec::from_iter(toolkit.stubs());
    to_link.push(files::join(&toolkit.own_dir, LINKABLE));
    builder.prepend("LIBRARY_PATH", &to_link);
    let link_stubs = files::join(&toolkit.own_dir, LINK_STUBS);
    if link_stubs.exists() {
        let rpath_link = format!("-rpath-link={}", builder.path_text(&link_stubs));
        // Both GCC and nvcc take -Xlinker, and nvcc refuses -Wl.
        let flags = format!("-Xlinker {}", quoted(&rpath_link));
        builder.add_flags("LDFLAGS", &flags);
        // nvcc does not understand quotes in its variables.
        if !flags.contains('"') {
            builder.add_flags("NVCC_APPEND_FLAGS", &flags);
        }
    }
}

fn add_runtime_stubs(builder: &mut Builder, toolkit: &Toolkit) {
    let stubs = files::join(&toolkit.own_dir, RUNTIME_STUBS);
    if toolkit.plan.platform.is_windows() {
        builder.prepend("PATH", &[stubs]);
        return;
    }
    let libraries = files::join(&toolkit.own_dir, LIBRARY_STUBS);
    if libraries.exists() {
        builder.append("LD_LIBRARY_PATH", &libraries.join("$LIB"));
    }
    if stubs.exists() {
        builder.append("LD_LIBRARY_PATH", &stubs);
    }
}
