//! Visual Studio's folders, with empty programs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::write;

pub const MSVC_14_29: &str = "14.29.30133";
pub const MSVC_14_44: &str = "14.44.35207";
pub const MSVC_14_51: &str = "14.51.36231";

pub struct VisualStudio(pub PathBuf);

impl VisualStudio {
    /// With the toolsets of `windows-2022`.
    pub fn of_2022(dir: &Path) -> Self {
        let studio = Self::new(dir, "v170", MSVC_14_44);
        studio.add_toolset(MSVC_14_29, [10, 1]);
        studio.add_toolset(MSVC_14_44, [12, 4]);
        studio
    }

    /// With the toolsets of `windows-latest`.
    pub fn of_2026(dir: &Path) -> Self {
        let studio = Self::new(dir, "v180", MSVC_14_51);
        studio.add_toolset(MSVC_14_29, [10, 1]);
        studio.add_toolset(MSVC_14_44, [12, 4]);
        studio.add_toolset(MSVC_14_51, [13, 2]);
        write(dir.join("VC/Auxiliary/Build/14.44.17.14/props"), "");
        studio
    }

    pub fn new(dir: &Path, msbuild: &str, default_toolset: &str) -> Self {
        for folder in ["v160", msbuild] {
            fs::create_dir_all(dir.join("MSBuild/Microsoft/VC").join(folder)).unwrap();
        }
        write(
            dir.join("VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt"),
            format!("{default_toolset}\r\n"),
        );
        Self(dir.to_owned())
    }

    /// Its standard library refuses a CUDA before `major.minor`.
    pub fn add_toolset(&self, version: &str, [major, minor]: [u32; 2]) {
        let check = format!(
            "#if __CUDACC_VER_MAJOR__ < {major} || \
             (__CUDACC_VER_MAJOR__ == {major} && __CUDACC_VER_MINOR__ < {minor})\r\n\
             #error STL1002\r\n#endif\r\n"
        );
        write(self.in_toolset(version, "include/yvals_core.h"), check);
        self.add_compiler(version, "Hostx64", "x64");
        self.add_compiler(version, "Hostx64", "x86");
    }

    pub fn add_compiler(&self, version: &str, host: &str, target: &str) -> PathBuf {
        let compiler = self.in_toolset(version, &format!("bin/{host}/{target}/cl.exe"));
        write(&compiler, "");
        write(
            self.in_toolset(version, &format!("lib/{target}/libcmt.lib")),
            "",
        );
        compiler
    }

    pub fn compiler(&self, version: &str) -> PathBuf {
        self.in_toolset(version, "bin/Hostx64/x64/cl.exe")
    }

    pub fn in_toolset(&self, version: &str, relative: &str) -> PathBuf {
        let mut path = self.0.clone();
        path.extend(["VC", "Tools", "MSVC", version]);
        path.extend(relative.split('/'));
        path
    }
}
