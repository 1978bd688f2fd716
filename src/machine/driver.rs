//! The installed NVIDIA driver, and the newest CUDA that it runs.

use std::path::PathBuf;

use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::catalog::compatibility;
use crate::model::Version;

pub struct Driver {
    pub version: Version,
    /// `X.Y`.
    pub runs: Version,
}

impl Driver {
    /// Asks nvidia-smi, which is exact but takes a moment.
    pub fn detect(vars: &Vars) -> Option<Self> {
        let from_banner = || {
            let banner = process::output_of(vars.which("nvidia-smi")?, &[], vars)?;
            let version = text::find(r"(?:Driver|KMD) Version\s*: *([\d.]+)", &banner)?;
            Some(Self {
                version,
                runs: text::find(r"CUDA (?:UMD )?Version\s*: *([\d.]+)", &banner)?,
            })
        };
        from_banner().or_else(|| Self::from_library(vars))
    }

    /// The driver, if it is too old for `cuda`. One whose library is new enough is not asked.
    pub fn too_old_for(cuda: &Version, vars: &Vars) -> Option<Self> {
        let is_enough = |driver: &Self| driver.runs >= cuda.major_minor();
        if Self::from_library(vars).is_some_and(|driver| is_enough(&driver)) {
            return None;
        }
        Self::detect(vars).filter(|driver| !is_enough(driver))
    }

    fn from_library(vars: &Vars) -> Option<Self> {
        let version =
            Version::leading(files::name_of(&Self::library(vars)?).strip_prefix("libcuda.so.")?)?;
        let runs = compatibility()
            .drivers
            .iter()
            .rfind(|paired| paired.linux <= version)?
            .cuda
            .clone();
        Some(Self { version, runs })
    }

    /// The libcuda.so.1 that a program would load, unless it is a stub.
    pub fn library(vars: &Vars) -> Option<PathBuf> {
        let sysroot = vars.path("SETUP_CUDA_SYSROOT").unwrap_or("/".into());
        let configured = files::children(&sysroot.join("etc/ld.so.conf.d"))
            .into_iter()
            .flat_map(std::fs::read_to_string);
        let configured: String = configured.map(|list| list + "\n").collect();
        let system = configured
            .lines()
            .filter(|line| line.starts_with('/'))
            .chain(["/usr/lib64", "/usr/lib"]);
        let dirs = vars
            .paths("LD_LIBRARY_PATH")
            .into_iter()
            .chain(system.map(|dir| files::join(&sysroot, dir.trim())));
        let mut libraries = dirs.filter_map(|dir| dir.join("libcuda.so.1").canonicalize().ok());
        libraries.find(|library| !library.iter().any(|part| part == "stubs"))
    }

    /// The first driver that runs all of `cuda`.
    pub fn needed_for(cuda: &Version) -> Option<&'static Version> {
        let paired = compatibility()
            .drivers
            .iter()
            .find(|paired| paired.cuda == cuda.major_minor())?;
        Some(
            paired
                .windows
                .as_ref()
                .filter(|_| cfg!(windows))
                .unwrap_or(&paired.linux),
        )
    }
}
