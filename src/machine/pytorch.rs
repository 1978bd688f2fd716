//! The PyTorch that this machine's Python would import.

use std::path::PathBuf;

use lazy_regex::regex;

use crate::base::vars::Vars;
use crate::base::{process, text};
use crate::model::Version;

/// Importing PyTorch takes seconds and can fail, so this only finds it. It first drops the current
/// folder from the search path, since nothing in a checkout may run.
const FIND_FOLDER: &str = "\
import sys
sys.path[:] = filter(None, sys.path)
import importlib.util
print('folder:', importlib.util.find_spec('torch').submodule_search_locations[0])";

pub struct PyTorch {
    pub dir: PathBuf,
    /// `X.Y`. `None` for a build without CUDA.
    pub cuda: Option<Version>,
}

impl PyTorch {
    pub fn detect(vars: &Vars) -> Option<Self> {
        let mut pythons = ["python", "python3"].into_iter();
        pythons.find_map(|name| Self::of_python(name, vars))
    }

    fn of_python(name: &str, vars: &Vars) -> Option<Self> {
        let arguments = ["-X", "utf8", "-c", FIND_FOLDER];
        let output = process::output_of(vars.which(name)?, &arguments, vars)?;
        let dir: PathBuf = text::find(regex!(r"(?m)^folder: ([^\r\n]+)"), &output)?;
        let source = std::fs::read_to_string(dir.join("version.py")).ok()?;
        let assignment = regex!(r#"(?m)^cuda\b[^=\n]*= *['"](\d+\.\d+)"#);
        Some(Self {
            cuda: text::find(assignment, &source),
            dir,
        })
    }
}
