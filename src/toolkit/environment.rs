//! The variables for a toolkit: a function of the toolkit and the current variables.
//!
//! What we export is also noted in one more variable, so that the next toolkit can take it back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Toolkit;
use super::layout::{LINK_STUBS, RUNTIME_STUBS};
use super::readiness::Readiness;
use crate::base::files;
use crate::base::vars::{LIST_SEPARATOR, Vars};
use crate::catalog::libraries;
use crate::model::Product;
use crate::request::Exports;

const NOTE: &str = "SETUP_CUDA_EXPORTED";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Exported {
    /// The variables that were set whole, and the folder that they point into.
    set: BTreeMap<String, String>,
    listed: BTreeMap<String, Vec<String>>,
    flags: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Environment {
    /// Every variable that changes, `PATH` included. An empty value takes one back.
    pub variables: BTreeMap<String, String>,
    /// What goes in front of `PATH`, in order.
    pub path: Vec<String>,
}

/// The variables as they were before an earlier toolkit was exported.
pub fn without_earlier(vars: &Vars) -> Vars {
    let mut clean = vars.clone();
    taken_back(vars)
        .into_iter()
        .for_each(|(name, value)| clean.set(&name, value));
    clean
}

fn taken_back(vars: &Vars) -> BTreeMap<String, String> {
    let earlier: Exported = vars
        .get(NOTE)
        .and_then(|note| serde_json::from_str(note).ok())
        .unwrap_or_default();
    let current = |name: &str| vars.get(name).unwrap_or_default();
    // A variable that the user has changed since is theirs.
    let set = earlier
        .set
        .into_iter()
        .filter(|(name, value)| current(name) == value)
        .map(|(name, _)| (name, String::new()));
    let listed = earlier.listed.into_iter().map(|(name, ours)| {
        let kept = joined(
            current(&name)
                .split(LIST_SEPARATOR)
                .filter(|entry| !ours.iter().any(|our| our == entry)),
        );
        (name, kept)
    });
    let flags = earlier
        .flags
        .into_iter()
        .map(|(name, ours)| (current(&name).replace(&ours, "").trim().to_owned(), name));
    let all = set
        .chain(listed)
        .chain(flags.map(|(kept, name)| (name, kept)));
    all.filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        .collect()
}

/// Without empty elements, which mean the current folder, and without repeats.
fn joined<'a>(entries: impl Iterator<Item = &'a str>) -> String {
    let mut kept: Vec<&str> = Vec::new();
    entries
        .filter(|entry| !entry.is_empty())
        .for_each(|entry| kept.extend((!kept.contains(&entry)).then_some(entry)));
    kept.join(&LIST_SEPARATOR.to_string())
}

struct Builder<'a> {
    vars: Vars,
    exports: &'a Exports,
    /// Where this machine's root is, for a container that sees the toolkit below it.
    prefix: Option<&'a str>,
    exported: Exported,
    environment: Environment,
}

pub fn of(
    toolkit: &Toolkit,
    readiness: &Readiness,
    exports: &Exports,
    prefix: Option<&str>,
    vars: &Vars,
) -> Environment {
    let mut environment = Environment {
        variables: taken_back(vars),
        path: Vec::new(),
    };
    environment.variables.retain(|name, _| exports.allows(name));
    let mut builder = Builder {
        vars: without_earlier(vars),
        exports,
        prefix,
        exported: Exported::default(),
        environment,
    };
    builder.toolkit(toolkit);
    builder.libraries(toolkit);
    builder.compilers(toolkit, readiness);
    if !toolkit.plan.platform.is_windows() {
        builder.stubs(toolkit, readiness);
    }
    builder.fill_gaps(toolkit);
    let Builder {
        exported,
        mut environment,
        ..
    } = builder;
    if exports.allows(NOTE) {
        environment.variables.insert(
            NOTE.to_owned(),
            serde_json::to_string(&exported).unwrap_or_default(),
        );
    }
    environment
}

impl Builder<'_> {
    fn toolkit(&mut self, toolkit: &Toolkit) {
        let (dir, release) = (toolkit.dir(), &toolkit.plan.release);
        let text = self.spell(dir);
        for name in ["CUDA_PATH", "CUDA_HOME", "CUDA_ROOT", "CUDAToolkit_ROOT"] {
            self.set(name, text.clone());
        }
        // CMake's FindCUDA reads a backslash as an escape.
        self.set(
            "CUDA_TOOLKIT_ROOT_DIR",
            if cfg!(windows) {
                text.replace('\\', "/")
            } else {
                text.clone()
            },
        );
        // This one outlasts its toolkit's turn: it is how a job tells two toolkits apart.
        let versioned = format!("CUDA_PATH_V{}_{}", release.major(), release.minor());
        self.set(&versioned, text.clone());
        self.exported.set.remove(&versioned);
        if let Some(nvcc) = toolkit.nvcc() {
            self.set("CUDACXX", self.spell(&nvcc));
        }
        let mut prefixes = vec![dir, &toolkit.own_dir];
        prefixes.dedup();
        let below = |paths: &[&str]| -> Vec<_> {
            prefixes
                .iter()
                .flat_map(|dir| paths.iter().map(|path| files::join(dir, path)))
                .collect()
        };
        if toolkit.plan.platform.is_windows() {
            self.prepend(
                "PATH",
                &below(&["bin", &format!("bin/{}", toolkit.plan.platform.folder())]),
            );
        } else {
            self.prepend("PATH", &below(&["bin"]));
            self.prepend("LD_LIBRARY_PATH", &below(&["lib64"]));
            self.prepend("PKG_CONFIG_PATH", &below(&["pkgconfig"]));
            self.set("CUDA_LIBRARY_PATH", text);
        }
    }

    fn libraries(&mut self, toolkit: &Toolkit) {
        let (plan, own) = (&toolkit.plan, &toolkit.own_dir);
        let include = match plan.target.filter(|target| !target.is_windows()) {
            Some(target) => own.join("targets").join(target.folder()).join("include"),
            None => own.join("include"),
        };
        let lib = files::join(own, &toolkit.library_folder());
        for (id, library) in libraries() {
            let theirs = plan
                .external
                .iter()
                .flat_map(|external| &external.libraries)
                .find(|theirs| theirs.product == *id);
            let dirs = match theirs.map(|theirs| &theirs.prefix) {
                Some(prefix) => {
                    let libs = [
                        format!("lib/{}", plan.platform.triple()),
                        toolkit.library_folder(),
                    ]
                    .map(|dir| files::join(prefix, &dir));
                    let include =
                        crate::machine::header_folder(prefix, id).unwrap_or(prefix.join("include"));
                    [
                        prefix.clone(),
                        include,
                        libs.into_iter()
                            .find(|dir| dir.is_dir())
                            .unwrap_or(prefix.join("lib")),
                    ]
                }
                None if plan.packages.iter().any(|package| package.product == *id) => {
                    [own.clone(), include.clone(), lib.clone()]
                }
                None => continue,
            };
            let variables = &library.variables;
            for (names, dir) in [&variables.root, &variables.include, &variables.lib]
                .into_iter()
                .zip(dirs)
            {
                names
                    .iter()
                    .for_each(|name| self.set(name, self.spell(&dir)));
            }
        }
        // No compiler looks in a side prefix by itself.
        if plan.external.is_some() && include.exists() {
            let (headers, libraries) = if plan.platform.is_windows() {
                ("INCLUDE", "LIB")
            } else {
                ("CPATH", "LIBRARY_PATH")
            };
            self.prepend(headers, &[include]);
            self.prepend(libraries, &[lib]);
            self.prepend("CMAKE_PREFIX_PATH", std::slice::from_ref(own));
        }
        if plan
            .packages
            .iter()
            .any(|package| package.product == Product::Hip)
        {
            let rocm = own.join("rocm");
            self.set("HIP_PLATFORM", "nvidia".into());
            ["HIP_PATH", "ROCM_PATH"]
                .into_iter()
                .for_each(|name| self.set(name, self.spell(&rocm)));
            self.prepend("PATH", &[rocm.join("bin")]);
            self.prepend("CMAKE_PREFIX_PATH", &[rocm]);
        }
    }

    fn compilers(&mut self, toolkit: &Toolkit, readiness: &Readiness) {
        // A container has compilers of its own.
        if let Some(compiler) = readiness
            .host_compiler
            .as_ref()
            .filter(|_| self.prefix.is_none())
        {
            let compiler = compiler.display().to_string();
            self.set("CUDAHOSTCXX", compiler.clone());
            self.set("NVCC_CCBIN", compiler.clone());
            if !toolkit.plan.release.at_least(&[12, 6]) {
                self.add_flags(
                    "NVCC_PREPEND_FLAGS",
                    &format!("-ccbin {}", quoted(&compiler)),
                );
            }
        }
        if let Some(target) = toolkit.plan.target.filter(|target| !target.is_windows()) {
            self.add_flags(
                "NVCC_APPEND_FLAGS",
                &format!("-target-dir {}", target.folder()),
            );
        }
    }

    fn stubs(&mut self, toolkit: &Toolkit, readiness: &Readiness) {
        // Only the stubs: CMake leaves a folder in this list out of its RUNPATH.
        self.prepend("LIBRARY_PATH", toolkit.stubs().as_slice());
        let link_stubs = files::join(&toolkit.own_dir, LINK_STUBS);
        if link_stubs.exists() {
            // Both GCC and nvcc take -Xlinker, and nvcc refuses -Wl.
            let flags = format!(
                "-Xlinker {}",
                quoted(&format!("-rpath-link={}", self.spell(&link_stubs)))
            );
            self.add_flags("LDFLAGS", &flags);
            // nvcc passes its flags through a shell unquoted.
            if !flags.contains('"') {
                self.add_flags("NVCC_APPEND_FLAGS", &flags);
            }
        }
        if readiness.runtime_stubs {
            self.extend(
                "LD_LIBRARY_PATH",
                &[files::join(&toolkit.own_dir, RUNTIME_STUBS)],
                false,
            );
        }
    }

    /// A runner cannot unset a variable, and these two do harm when they are empty: nvcc fails,
    /// and GCC searches the current folder.
    fn fill_gaps(&mut self, toolkit: &Toolkit) {
        let is_emptied = |builder: &Self, name| {
            builder
                .environment
                .variables
                .get(name)
                .is_some_and(String::is_empty)
        };
        if is_emptied(self, "NVCC_CCBIN") {
            self.set(
                "NVCC_CCBIN",
                if cfg!(windows) { "cl.exe" } else { "g++" }.to_owned(),
            );
        }
        if is_emptied(self, "LIBRARY_PATH") {
            self.prepend("LIBRARY_PATH", std::slice::from_ref(&toolkit.own_dir));
        }
    }

    fn spell(&self, path: &Path) -> String {
        format!(
            "{}{}",
            self.prefix.unwrap_or_default().trim_end_matches('/'),
            path.display()
        )
    }

    fn assign(&mut self, name: &str, value: String) -> bool {
        let is_allowed = self.exports.allows(name);
        if is_allowed {
            self.vars.set(name, value.clone());
            self.environment.variables.insert(name.to_owned(), value);
        }
        is_allowed
    }

    fn set(&mut self, name: &str, value: String) {
        if self.assign(name, value.clone()) {
            self.exported.set.insert(name.to_owned(), value);
        }
    }

    fn prepend(&mut self, name: &str, dirs: &[PathBuf]) {
        self.extend(name, dirs, true);
    }

    fn extend(&mut self, name: &str, dirs: &[PathBuf], in_front: bool) {
        let ours: Vec<_> = dirs
            .iter()
            .filter(|dir| dir.exists())
            .map(|dir| self.spell(dir))
            .collect();
        let current = self.vars.get(name).unwrap_or_default().to_owned();
        let (theirs, added) = (
            current.split(LIST_SEPARATOR),
            ours.iter().map(String::as_str),
        );
        let value = if in_front {
            joined(added.chain(theirs.clone()))
        } else {
            joined(theirs.clone().chain(added))
        };
        if !ours.is_empty() && self.assign(name, value) {
            let new = ours
                .iter()
                .filter(|dir| !theirs.clone().any(|entry| entry == *dir))
                .cloned();
            self.exported
                .listed
                .entry(name.to_owned())
                .or_default()
                .extend(new);
            if name == "PATH" {
                self.environment.path.splice(0..0, ours);
            }
        }
    }

    fn add_flags(&mut self, name: &str, flags: &str) {
        let current = self.vars.get(name).unwrap_or_default();
        if !current.contains(flags)
            && self.assign(name, format!("{current} {flags}").trim().to_owned())
        {
            let noted = self.exported.flags.entry(name.to_owned()).or_default();
            *noted = format!("{noted} {flags}").trim().to_owned();
        }
    }
}

/// One word for a shell, as flags in variables reach one through make.
fn quoted(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_alphanumeric() || "/-_.+=@:".contains(c) || cfg!(windows) && c == '\\')
    {
        return word.to_owned();
    }
    let escaped = word.chars().flat_map(|c| {
        [
            "\"$`\\"
                .contains(c)
                .then_some('\\')
                .filter(|_| !cfg!(windows)),
            Some(c),
        ]
    });
    format!("\"{}\"", escaped.flatten().collect::<String>())
}

impl Environment {
    /// The variables as a later step sees them.
    pub fn applied_to(&self, vars: &Vars) -> Vars {
        let mut vars = vars.clone();
        for (name, value) in &self.variables {
            vars.set(name, value.clone());
        }
        vars
    }
}
