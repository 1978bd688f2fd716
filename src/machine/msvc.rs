//! MSVC toolsets: the folders in a Visual Studio's `VC\Tools\MSVC`.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use find_msvc_tools::{Env, EnvGetter};
use lazy_regex::regex;
use serde::{Deserialize, Serialize};

use super::VisualStudio;
use crate::base::vars::Vars;
use crate::base::{files, text};
use crate::catalog::compatibility;
use crate::model::{Platform, Version};

const TOOLSETS: &str = "VC/Tools/MSVC";

#[derive(Clone)]
pub struct Toolset {
    pub studio: VisualStudio,
    /// Its folder's name, such as 14.44.35207.
    pub version: Version,
    /// Its cl.exe for one host and one target.
    pub compiler: PathBuf,
}

/// What a toolset needs in `PATH`, `INCLUDE` and `LIB`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ToolsetFolders {
    pub path: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub lib: Vec<PathBuf>,
    pub has_sdk: bool,
}

/// Whether vcvars has run.
pub fn in_developer_shell(vars: &Vars) -> bool {
    vars.get("VSCMD_VER").is_some() || vars.get("VCINSTALLDIR").is_some()
}

/// Toolset 14.44 is `_MSC_VER` 1944.
pub fn msc_ver(toolset: &Version) -> u32 {
    1900 + toolset.minor() % 100
}

impl Toolset {
    /// Those of every Visual Studio that run on `host` and build for `target`, the newest first.
    pub fn all(host: Platform, target: Platform, vars: &Vars) -> Vec<Self> {
        let mut toolsets = Vec::new();
        for studio in VisualStudio::all(vars) {
            for dir in files::children(&files::join(&studio.0, TOOLSETS)) {
                let compiler = compiler_in(&dir, host, target);
                toolsets.extend(compiler.as_deref().and_then(Self::of_compiler));
            }
        }
        // Of two copies, the newer Visual Studio's comes first, since setuptools looks only there.
        toolsets.sort_by_cached_key(|toolset| {
            let studio = toolset.studio.generation();
            (toolset.version.clone(), studio.map(|studio| &studio.since))
        });
        toolsets.reverse();
        toolsets
    }

    /// The one that build tools take by themselves: the newest Visual Studio's default.
    pub fn default_among(toolsets: &[Self]) -> Option<&Self> {
        toolsets.iter().find(|toolset| toolset.is_studios_default())
    }

    /// The path must end in `VC\Tools\MSVC\<version>\bin\<host>\<target>\cl.exe`.
    pub fn of_compiler(compiler: &Path) -> Option<Self> {
        let dir = compiler.ancestors().nth(4)?;
        Some(Self {
            version: files::name_of(dir).parse().ok()?,
            studio: VisualStudio(dir.ancestors().nth(4)?.to_owned()),
            compiler: compiler.to_owned(),
        })
    }

    fn dir(&self) -> PathBuf {
        files::join(&self.studio.0, TOOLSETS).join(self.version.to_string())
    }

    fn compiler_folder(&self) -> &Path {
        self.compiler.parent().unwrap_or(&self.compiler)
    }

    /// The architecture that its compiler builds for: `x64`, `x86` or `arm64`.
    pub fn target(&self) -> String {
        files::name_of(self.compiler_folder()).to_lowercase()
    }

    fn is_studios_default(&self) -> bool {
        self.studio.default_toolset().as_ref() == Some(&self.version)
    }

    /// The oldest CUDA that its standard library accepts, if it has such a check.
    pub fn oldest_cuda(&self) -> Option<Version> {
        let header = fs::read(files::join(&self.dir(), "include/yvals_core.h")).ok()?;
        oldest_cuda_in(&String::from_utf8_lossy(&header))
    }

    /// What `cmake -T` takes.
    pub fn cmake_name(&self) -> Option<String> {
        let name = &compatibility().msvc.generation_of(&self.version)?.toolset;
        if self.is_studios_default() {
            return Some(name.clone());
        }
        // CMake looks `version` up among these folders, and refuses none or several.
        let short = self.version.major_minor();
        let mut folders = files::children(&self.studio.build_scripts());
        folders.retain(|dir| files::name_of(dir).starts_with(&short.to_string()));
        Some(match folders.len() {
            0 => name.clone(),
            1 => format!("{name},version={short}"),
            _ => format!("{name},version={}", self.version),
        })
    }

    pub fn folders(&self, vars: &Vars) -> ToolsetFolders {
        let mut folders = ToolsetFolders {
            path: vec![self.compiler_folder().to_owned()],
            include: vec![self.dir().join("include")],
            lib: vec![self.dir().join("lib").join(self.target())],
            has_sdk: false,
        };
        let query = Query {
            toolset: self,
            vars,
        };
        // This fails without a Windows SDK, and so on every other system.
        let Some(tool) = find_msvc_tools::find_tool_with_env(&self.target(), "cl.exe", &query)
        else {
            return folders;
        };
        folders.has_sdk = true;
        for (name, value) in tool.env() {
            match name.to_str() {
                Some("PATH") => add_new(&mut folders.path, env::split_paths(value)),
                Some("INCLUDE") => add_new(&mut folders.include, env::split_paths(value)),
                Some("LIB") => add_new(&mut folders.lib, env::split_paths(value)),
                _ => {}
            }
        }
        folders
    }
}

impl fmt::Display for Toolset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MSVC {}", self.version)
    }
}

fn compiler_in(toolset: &Path, host: Platform, target: Platform) -> Option<PathBuf> {
    // Older toolsets have no compiler for Arm hosts, where Windows emulates the others.
    let hosts: &[&str] = match host {
        Platform::WindowsArm64 => &["Hostarm64", "Hostx64", "Hostx86"],
        _ => &["Hostx64"],
    };
    hosts
        .iter()
        .map(|host| files::join(toolset, &format!("bin/{host}/{}/cl.exe", target.folder())))
        .find(|compiler| compiler.is_file())
}

/// Reads the condition of error STL1002, since its message may say "10.1 Update 2".
fn oldest_cuda_in(header: &str) -> Option<Version> {
    let condition: String = text::find(
        regex!(r"#if (__CUDACC_VER_MAJOR__[^#]*)#?[^#]*STL1002"),
        header,
    )?;
    let mut numbers = Vec::new();
    for found in regex!(r"__CUDACC_VER_[A-Z]+__ < (\d+)").captures_iter(&condition) {
        numbers.push(found[1].parse().ok()?);
    }
    Some(Version::new(&numbers))
}

fn add_new(list: &mut Vec<PathBuf>, dirs: impl Iterator<Item = PathBuf>) {
    for dir in dirs {
        let is_listed = list
            .iter()
            .any(|listed| listed.as_os_str().eq_ignore_ascii_case(&dir));
        if !is_listed && dir.is_dir() {
            list.push(dir);
        }
    }
}

/// The variables that make find-msvc-tools describe one toolset. It looks into a given Visual
/// Studio only from that one's developer shell, and only when the shell is for another target.
struct Query<'a> {
    toolset: &'a Toolset,
    vars: &'a Vars,
}

impl EnvGetter for Query<'_> {
    fn get_env(&self, name: &'static str) -> Option<Env> {
        let studio = &self.toolset.studio.0;
        let value = match name {
            "VSINSTALLDIR" => studio.into(),
            "VCINSTALLDIR" => studio.join("VC").into(),
            "VSCMD_ARG_TGT_ARCH" => "none".into(),
            "VCToolsVersion" => self.toolset.version.to_string().into(),
            "WindowsSdkDir" | "WindowsSDKVersion" => self.vars.get(name)?.into(),
            _ => return None,
        };
        Some(Env::Owned(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_the_standard_librarys_check_is_read() {
        let with_a_build = "#ifdef __CUDACC__\r\n\
            #if __CUDACC_VER_MAJOR__ < 10 \\\r\n || (__CUDACC_VER_MAJOR__ == 10 \\\r\n \
            && (__CUDACC_VER_MINOR__ < 1 || (__CUDACC_VER_MINOR__ == 1 \
            && __CUDACC_VER_BUILD__ < 243)))\r\n\
            #error STL1002: CUDA 10.1 Update 2\r\n#endif\r\n";
        let with_a_macro = "#if __CUDACC_VER_MAJOR__ < 99\n#define OTHER\n#endif\n\
            #if __CUDACC_VER_MAJOR__ < 12 || (__CUDACC_VER_MAJOR__ == 12 \
            && __CUDACC_VER_MINOR__ < 4)\n\
            _EMIT_STL_ERROR(STL1002, \"CUDA 12.4\");\n#endif\n";
        assert_eq!(oldest_cuda_in(with_a_build), "10.1.243".parse().ok());
        assert_eq!(oldest_cuda_in(with_a_macro), "12.4".parse().ok());
        assert_eq!(oldest_cuda_in("#pragma once\n"), None);
    }
}
