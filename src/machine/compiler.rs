//! The GCC and Clang installations that nvcc could use.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::base::vars::Vars;
use crate::base::{files, process, text};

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
}

impl Compiler {
    pub fn identify(path: &Path, vars: &Vars) -> Option<Self> {
        let banner = process::output_of(path, &["--version"], vars)?;
        let (family, major) = match text::find(r"clang version (\d+)", &banner) {
            Some(major) => (Family::Clang, major),
            None => (Family::Gcc, text::find(r"\) (\d+)\.\d", &banner)?),
        };
        Some(Self {
            path: path.to_owned(),
            family,
            major,
        })
    }

    /// Every C++ compiler whose name starts with `prefix`, which is empty for native ones.
    pub fn all(prefix: &str, vars: &Vars) -> Vec<Self> {
        // Red Hat's toolsets are not on PATH.
        let toolsets = files::children(Path::new("/opt/rh"))
            .into_iter()
            .map(|dir| dir.join("root/usr/bin"));
        let programs = vars
            .paths("PATH")
            .into_iter()
            .chain(toolsets)
            .flat_map(|dir| files::children(&dir));
        let compilers = programs.filter(|program| {
            let name = files::name_of(program);
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
            matches!(stem.strip_prefix(prefix), Some("g++" | "clang++"))
        });
        compilers
            .filter_map(|program| Self::identify(&program, vars))
            .collect()
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = if self.family == Family::Gcc {
            "GCC"
        } else {
            "Clang"
        };
        write!(f, "{family} {} ({})", self.major, self.path.display())
    }
}
