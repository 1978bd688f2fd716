//! The installed NVIDIA driver, and the newest CUDA that it runs.

use std::path::{Path, PathBuf};

use lazy_regex::regex;

use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::catalog::compatibility;
use crate::model::Version;

pub struct Driver {
    pub version: Version,
    /// `X.Y`.
    pub newest_cuda: Version,
}

impl Driver {
    pub fn detect(vars: &Vars) -> Option<Self> {
        Self::from_nvidia_smi(vars).or_else(|| Self::from_library(vars))
    }

    /// The driver, if there is one and it is too old for `cuda`.
    pub fn too_old_for(cuda: &Version, vars: &Vars) -> Option<Self> {
        // This spares most machines the wait for nvidia-smi.
        if Self::from_library(vars).is_some_and(|driver| driver.runs(cuda)) {
            return None;
        }
        Self::detect(vars).filter(|driver| !driver.runs(cuda))
    }

    fn runs(&self, cuda: &Version) -> bool {
        self.newest_cuda >= cuda.major_minor()
    }

    /// This is exact, but takes a moment.
    fn from_nvidia_smi(vars: &Vars) -> Option<Self> {
        let banner = process::output_of(vars.which("nvidia-smi")?, &[], vars)?;
        Some(Self {
            version: text::find(regex!(r"(?:Driver|KMD) Version\s*: *([\d.]+)"), &banner)?,
            newest_cuda: text::find(regex!(r"CUDA (?:UMD )?Version\s*: *([\d.]+)"), &banner)?,
        })
    }

    fn from_library(vars: &Vars) -> Option<Self> {
        let name = files::name_of(&Self::library(vars)?);
        let version = Version::leading(name.strip_prefix("libcuda.so.")?)?;
        let known = compatibility()
            .drivers
            .iter()
            .rfind(|known| known.linux <= version)?;
        Some(Self {
            version,
            newest_cuda: known.cuda.clone(),
        })
    }

    /// The libcuda.so.1 or nvcuda.dll that a program would load, unless it is a stub.
    pub fn library(vars: &Vars) -> Option<PathBuf> {
        if cfg!(windows) {
            let library = files::join(&vars.path("SYSTEMROOT")?, "System32/nvcuda.dll");
            return library.exists().then_some(library);
        }
        let sysroot = vars.path("SETUP_CUDA_SYSROOT").unwrap_or("/".into());
        let mut dirs = vars.paths("LD_LIBRARY_PATH");
        dirs.extend(loader_folders(&sysroot));
        for dir in dirs {
            if let Ok(library) = dir.join("libcuda.so.1").canonicalize()
                && !library.iter().any(|part| part == "stubs")
            {
                return Some(library);
            }
        }
        None
    }

    /// The first driver that runs all of `cuda`.
    pub fn needed_for(cuda: &Version) -> Option<&'static Version> {
        let known = compatibility()
            .drivers
            .iter()
            .find(|known| known.cuda == cuda.major_minor())?;
        match &known.windows {
            Some(windows) if cfg!(windows) => Some(windows),
            _ => Some(&known.linux),
        }
    }
}

/// The folders that the system's loader searches.
fn loader_folders(sysroot: &Path) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for file in files::children(&sysroot.join("etc/ld.so.conf.d")) {
        let list = std::fs::read_to_string(file).unwrap_or_default();
        for line in list.lines().filter(|line| line.starts_with('/')) {
            dirs.push(files::join(sysroot, line.trim()));
        }
    }
    dirs.push(sysroot.join("usr/lib64"));
    dirs.push(sysroot.join("usr/lib"));
    dirs
}
