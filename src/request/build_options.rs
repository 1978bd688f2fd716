//! The inputs that say how builds use a toolkit.
//!
//! An install saves them with the toolkit, so that `env`, `exec` and `doctor` need not repeat them.
//! Each is `None` where it was not given.

use serde::{Deserialize, Serialize};

use super::settings::is_hosted;
use super::values::{non_empty, optional_boolean};
use super::{Architectures, Inputs, Selection, ToolsetName};
use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text::as_boolean;
use crate::base::vars::Vars;
use crate::model::Platform;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct BuildOptions {
    pub host_compiler: Option<HostCompiler>,
    pub patch_headers: Option<bool>,
    pub runtime_stubs: Option<bool>,
    pub cuda_architectures: Option<Architectures>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler_cache: Option<bool>,
    /// Whether the components include the group `pytorch`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub for_pytorch: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostCompiler {
    Auto,
    /// Like `Auto`, and installs a compiler if none fits.
    Install,
    /// `none`.
    Unchanged,
    /// An absolute path, or a name on `PATH`.
    Named(String),
    Toolset(ToolsetName),
}

impl BuildOptions {
    pub fn new(inputs: &Inputs, selection: &Selection, vars: &Vars) -> Result<Self> {
        Ok(Self {
            host_compiler: non_empty(&inputs.host_compiler)
                .map(HostCompiler::parse)
                .transpose()?,
            patch_headers: optional_boolean("patch-headers", &inputs.patch_headers)?,
            runtime_stubs: optional_boolean("runtime-stubs", &inputs.runtime_stubs)?,
            cuda_architectures: non_empty(&inputs.cuda_architectures)
                .map(|typed| Architectures::new(typed, vars))
                .transpose()?,
            compiler_cache: optional_boolean("compiler-cache", &inputs.compiler_cache)?,
            for_pytorch: selection.wants_pytorch(),
        })
    }

    /// These options, with `saved` in place of each that was not given.
    pub fn or(self, saved: Self) -> Self {
        Self {
            host_compiler: self.host_compiler.or(saved.host_compiler),
            patch_headers: self.patch_headers.or(saved.patch_headers),
            runtime_stubs: self.runtime_stubs.or(saved.runtime_stubs),
            cuda_architectures: self.cuda_architectures.or(saved.cuda_architectures),
            compiler_cache: self.compiler_cache.or(saved.compiler_cache),
            for_pytorch: self.for_pytorch || saved.for_pytorch,
        }
    }

    pub fn host_compiler(&self) -> &HostCompiler {
        self.host_compiler.as_ref().unwrap_or(&HostCompiler::Auto)
    }

    /// A hosted runner is thrown away after the job, so `auto` may change it.
    pub fn may_install_compiler(&self, vars: &Vars) -> bool {
        match self.host_compiler() {
            HostCompiler::Install => true,
            HostCompiler::Auto => is_hosted(vars),
            HostCompiler::Unchanged | HostCompiler::Named(_) | HostCompiler::Toolset(_) => false,
        }
    }

    pub(super) fn check_platform(&self, platform: Platform) -> Result<()> {
        if let HostCompiler::Toolset(name) = self.host_compiler()
            && !platform.is_windows()
        {
            let message = format!("`host-compiler: {name}` is an MSVC toolset, not for {platform}");
            let hint = "name it only on Windows; here, write `auto` or a compiler such as g++-12";
            return Err(Error::request(message).hint(hint));
        }
        Ok(())
    }

    pub fn patch_headers(&self) -> bool {
        self.patch_headers.unwrap_or(true)
    }

    pub fn compiler_cache(&self) -> bool {
        self.compiler_cache.unwrap_or(false)
    }

    pub fn runtime_stubs(&self) -> bool {
        self.runtime_stubs.unwrap_or(false)
    }
}

impl HostCompiler {
    fn parse(typed: &str) -> Result<Self> {
        if as_boolean(typed) == Some(true) || typed.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        if as_boolean(typed) == Some(false) || typed.eq_ignore_ascii_case("none") {
            return Ok(Self::Unchanged);
        }
        if typed.eq_ignore_ascii_case("install") {
            return Ok(Self::Install);
        }
        if let Some(name) = ToolsetName::parse(typed) {
            return Ok(Self::Toolset(name));
        }
        if typed.contains(['/', '\\']) {
            let path = user_path("host-compiler", typed)?;
            return Ok(Self::Named(path.display().to_string()));
        }
        Ok(Self::Named(typed.to_owned()))
    }
}
