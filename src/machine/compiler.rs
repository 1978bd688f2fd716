//! The GCC and Clang installations that nvcc could use.

use std::fmt;
use std::path::{Path, PathBuf};

use lazy_regex::{regex, regex_captures};

use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::model::Platform;

/// In rising order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Clang,
    Gcc,
}

#[derive(Clone)]
pub struct Compiler {
    pub path: PathBuf,
    pub family: Family,
    pub major: u32,
    pub minor: u32,
    /// Its own line about its version.
    pub version: String,
    /// What it builds for, such as `aarch64`.
    pub processor: Option<String>,
}

impl Compiler {
    /// `None` for any other compiler, even one that imitates GCC.
    pub fn identify(path: &Path, vars: &Vars) -> Option<Self> {
        let banner = process::output_of(path, &["-v"], vars)?;
        let (version, name, major, minor) =
            regex_captures!(r"(?m)^(gcc|.*clang) version (\d+)\.?(\d*).*", &banner)?;
        Some(Self {
            path: path.to_owned(),
            family: if name == "gcc" {
                Family::Gcc
            } else {
                Family::Clang
            },
            major: major.parse().ok()?,
            minor: minor.parse().unwrap_or(0),
            version: version.to_owned(),
            processor: text::find(regex!(r"(?m)^Target: (\w+)"), &banner),
        })
    }

    /// `g++`, or the cross compiler for `target`.
    pub fn default_name(target: Option<Platform>) -> String {
        format!("{}g++", name_prefix(target))
    }

    /// Every C++ compiler for `target`, or for this machine.
    pub fn all(target: Option<Platform>, sysroot: &Path, vars: &Vars) -> Vec<Self> {
        let mut dirs = vars.paths("PATH");
        // Red Hat's toolsets are not on PATH.
        for toolset in files::children(&sysroot.join("opt/rh")) {
            dirs.push(toolset.join("root/usr/bin"));
        }
        let prefix = name_prefix(target);
        let mut compilers = Vec::new();
        for program in dirs.iter().flat_map(|dir| files::children(dir)) {
            let name = files::name_of(&program);
            let versionless =
                name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
            if matches!(versionless.strip_prefix(&prefix), Some("g++" | "clang++")) {
                compilers.extend(Self::identify(&program, vars));
            }
        }
        compilers
    }
}

fn name_prefix(target: Option<Platform>) -> String {
    match target {
        Some(target) => format!("{}-", target.triple()),
        None => String::new(),
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = match self.family {
            Family::Gcc => "GCC",
            Family::Clang => "Clang",
        };
        write!(f, "{family} {} ({})", self.major, self.path.display())
    }
}
