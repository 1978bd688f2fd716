//! The Visual Studio installations that vswhere finds.

use std::path::PathBuf;

use crate::base::vars::Vars;
use crate::base::{files, process, text};
use crate::catalog::{MsvcGeneration, compatibility};
use crate::model::Version;

#[derive(Clone)]
pub struct VisualStudio(pub PathBuf);

impl VisualStudio {
    pub fn all(vars: &Vars) -> Vec<Self> {
        let standard = vars
            .path("ProgramFiles(x86)")
            .map(|dir| files::join(&dir, "Microsoft Visual Studio/Installer/vswhere.exe"));
        let vswhere = standard
            .filter(|program| program.is_file())
            .or_else(|| vars.which("vswhere"));
        let arguments = [
            "-all",
            "-prerelease",
            "-products",
            "*",
            "-property",
            "installationPath",
            "-utf8",
        ];
        let listing = vswhere
            .and_then(|program| process::output_of(program, &arguments, vars))
            .unwrap_or_default();
        listing
            .lines()
            .map(|line| PathBuf::from(line.trim()))
            .filter(|dir| dir.is_dir())
            .map(Self)
            .collect()
    }

    /// Where MSBuild looks for extensions: a folder for each toolset from 2019, and 2017's one.
    pub fn extension_folders(&self) -> Vec<PathBuf> {
        let mut toolsets = files::children(&files::join(&self.0, "MSBuild/Microsoft/VC"));
        toolsets.push(files::join(&self.0, "Common7/IDE/VC/VCTargets"));
        toolsets
            .into_iter()
            .filter(|dir| dir.is_dir())
            .map(|dir| dir.join("BuildCustomizations"))
            .collect()
    }

    pub(super) fn build_scripts(&self) -> PathBuf {
        files::join(&self.0, "VC/Auxiliary/Build")
    }

    pub(super) fn default_toolset(&self) -> Option<Version> {
        let file = self
            .build_scripts()
            .join("Microsoft.VCToolsVersion.default.txt");
        Version::leading(text::unquoted(&std::fs::read_to_string(file).ok()?))
    }

    /// Its own is the newest of MSBuild's folders, since it also has those of older generations.
    pub(super) fn generation(&self) -> Option<&'static MsvcGeneration> {
        let mut generations = compatibility().msvc.generations.iter().rev();
        generations.find(|generation| files::join(&self.0, &generation.msbuild).is_dir())
    }

    pub fn cmake_generator(&self) -> Option<&'static str> {
        Some(&self.generation()?.cmake_generator)
    }
}
