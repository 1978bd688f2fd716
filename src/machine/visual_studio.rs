//! The Visual Studio installations that vswhere finds.

use std::path::PathBuf;

use crate::base::vars::Vars;
use crate::base::{files, process};
use crate::model::Version;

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

    /// The `_MSC_VER` of its default toolset.
    pub fn compiler(&self) -> Option<u32> {
        let stated = std::fs::read_to_string(files::join(
            &self.0,
            "VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt",
        ));
        Self::msc_ver(&stated.ok()?)
    }

    /// Toolset 14.44 is `_MSC_VER` 1944.
    pub fn msc_ver(toolset: &str) -> Option<u32> {
        Version::leading(crate::base::text::unquoted(toolset))
            .filter(|toolset| toolset.major() == 14)
            .map(|toolset| 1900 + toolset.minor() % 100)
    }
}
