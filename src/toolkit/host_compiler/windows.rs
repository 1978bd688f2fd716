//! Windows: the MSVC toolset that the user names or has set up, else the default, else the newest
//! other one that fits.

use std::path::{Path, PathBuf};

use tracing::debug;

use super::{CHECK, Chooser, ChosenBy, HostChoice, locate};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::compatibility;
use crate::machine::{Toolset, ToolsetFolders, in_developer_shell};
use crate::model::Version;
use crate::request::{HostCompiler, ToolsetName};
use crate::toolkit::finding::Finding;

pub struct MsvcChoice {
    pub toolset: Toolset,
    /// `None` where the user has set the toolset up.
    pub folders: Option<ToolsetFolders>,
    /// Whether build tools take this toolset by themselves.
    pub is_default: bool,
    /// Whether the user asked for it, and so wants it for every build.
    pub is_named: bool,
}

struct MsvcChooser<'a> {
    chooser: &'a Chooser<'a>,
    /// The newest first.
    installed: Vec<Toolset>,
}

pub fn choose(chooser: &Chooser) -> Result<HostChoice> {
    let plan = chooser.plan;
    let msvc = MsvcChooser {
        chooser,
        installed: Toolset::all(plan.platform, plan.built_for(), chooser.vars),
    };
    match chooser.request.build.host_compiler() {
        HostCompiler::Named(name) => Ok(HostChoice {
            chosen_by: ChosenBy::Input,
            ..msvc.follow_path(locate(name, chooser.vars)?)
        }),
        HostCompiler::Toolset(name) => msvc.follow_input(name),
        _ => Ok(msvc.follow_environment().unwrap_or_else(|| msvc.search())),
    }
}

impl MsvcChooser<'_> {
    fn compiler_on_path(&self) -> Option<PathBuf> {
        let dirs = self.chooser.vars.paths("PATH");
        dirs.iter()
            .map(|dir| dir.join("cl.exe"))
            .find(|compiler| compiler.is_file())
    }

    fn is_set_up(&self) -> bool {
        in_developer_shell(self.chooser.vars) || self.compiler_on_path().is_some()
    }

    /// nvcc also takes the compiler's folder.
    fn compiler_in_variable(&self) -> Option<PathBuf> {
        for name in ["NVCC_CCBIN", "CUDAHOSTCXX"] {
            let Some(value) = self.chooser.vars.get(name) else {
                continue;
            };
            let path = Path::new(text::unquoted(value));
            for compiler in [path.to_owned(), path.join("cl.exe")] {
                if compiler.is_absolute() && compiler.is_file() {
                    return Some(compiler);
                }
            }
        }
        None
    }

    /// What the user has chosen is checked, and never replaced.
    fn follow_environment(&self) -> Option<HostChoice> {
        if let Some(compiler) = self.compiler_in_variable().or(self.compiler_on_path()) {
            return Some(self.follow_path(compiler));
        }
        if self.is_set_up() {
            return Some(HostChoice::none(Finding::warning(
                CHECK,
                "a developer shell is active, but cl.exe is not on PATH",
                "open it with Visual Studio's C++ build tools, or open none",
            )));
        }
        let version = self.chooser.vars.get("VCToolsVersion")?;
        let toolset = ToolsetName::parse(version).and_then(|name| self.find(&name));
        Some(match toolset {
            Some(toolset) => self.take(toolset),
            None => HostChoice::none(Finding::failure(
                CHECK,
                format!("VCToolsVersion is {version}, which is not installed"),
                format!("unset it, or name another; {}", self.describe_installed()),
            )),
        })
    }

    fn follow_path(&self, compiler: PathBuf) -> HostChoice {
        if let Some(toolset) = Toolset::of_compiler(&compiler) {
            return self.take(&toolset);
        }
        let shown = compiler.display();
        debug!("{shown} is in no toolset, so it is not checked");
        HostChoice::new(compiler, ChosenBy::Default)
    }

    fn follow_input(&self, name: &ToolsetName) -> Result<HostChoice> {
        let Some(toolset) = self.find(name) else {
            let message = format!("the `host-compiler` MSVC {name} is not installed");
            let hint = format!(
                "name another, or write `auto`; {}",
                self.describe_installed()
            );
            return Err(Error::request(message).hint(hint));
        };
        let Some(users) = self.follow_environment() else {
            return Ok(self.take(toolset));
        };
        let users_version = users.msvc.as_ref().map(|msvc| &msvc.toolset.version);
        if users_version.is_some_and(|version| name.matches(version)) {
            return Ok(users);
        }
        let message = format!("`host-compiler` is {name}, but another MSVC is set up already");
        let hint = "remove the developer shell, the cl.exe on PATH, or the VCToolsVersion, \
                    NVCC_CCBIN or CUDAHOSTCXX that chooses it; or write `auto` to keep it";
        Err(Error::request(message).hint(hint))
    }

    fn find(&self, name: &ToolsetName) -> Option<&Toolset> {
        let mut named: Vec<_> = self.installed.iter().collect();
        named.retain(|toolset| name.matches(&toolset.version));
        named.into_iter().min_by_key(|toolset| {
            let is_inexact = !name.matches_exactly(&toolset.version);
            (is_inexact, self.why_unfit(toolset).is_some())
        })
    }

    /// The default comes first, since any other takes more variables.
    fn best_installed(&self) -> Option<&Toolset> {
        let default = Toolset::default_among(&self.installed);
        let mut candidates = default.into_iter().chain(&self.installed);
        candidates.find(|toolset| self.why_unfit(toolset).is_none())
    }

    fn search(&self) -> HostChoice {
        let default = Toolset::default_among(&self.installed);
        // Where none fits, the default still serves `-allow-unsupported-compiler`.
        let Some(toolset) = self.best_installed().or(default).or(self.installed.first()) else {
            if !self.chooser.plan.platform.is_host() {
                return HostChoice::default();
            }
            let message = format!("nvcc needs MSVC, and {}", self.describe_installed());
            return HostChoice::none(Finding::warning(CHECK, message, self.how_to_get_one()));
        };
        let mut choice = self.take(toolset);
        if let Some(msvc) = &mut choice.msvc {
            msvc.is_named = false;
        }
        if let Some(default) = default
            && default.version != toolset.version
            && let Some(problem) = self.why_unfit(default)
        {
            let message = format!(
                "{problem}; nvcc will use {toolset}. \
                 `host-compiler: none` leaves the choice to the workflow."
            );
            choice.findings.insert(0, Finding::note(CHECK, message));
        }
        choice
    }

    fn take(&self, toolset: &Toolset) -> HostChoice {
        let mut findings = vec![self.judge(toolset)];
        let mut folders = None;
        if self.is_set_up() {
            debug!("MSVC is set up already, so its variables stay as they are");
        } else {
            folders = Some(toolset.folders(self.chooser.vars));
        }
        let lacks_sdk = folders.as_ref().is_some_and(|folders| !folders.has_sdk);
        if lacks_sdk && self.chooser.plan.platform.is_host() {
            findings.push(Finding::warning(
                CHECK,
                format!("{toolset} needs a Windows SDK, and none was found"),
                "add one with the Visual Studio Installer",
            ));
        }
        let default = Toolset::default_among(&self.installed);
        HostChoice {
            path: Some(toolset.compiler.clone()),
            compiler: None,
            chosen_by: ChosenBy::Default,
            findings,
            msvc: Some(MsvcChoice {
                toolset: toolset.clone(),
                folders,
                is_default: default.is_some_and(|default| default.version == toolset.version),
                is_named: true,
            }),
        }
    }

    fn judge(&self, toolset: &Toolset) -> Finding {
        let Some(problem) = self.why_unfit(toolset) else {
            let cuda = self.chooser.plan.release.major_minor();
            return Finding::ok(CHECK, format!("{toolset} works with CUDA {cuda}"));
        };
        let remedy = match self.best_installed() {
            Some(best) => format!("use {best}, which `host-compiler: auto` takes by itself"),
            None => format!("{}; {}", self.describe_installed(), self.how_to_get_one()),
        };
        Finding::failure(CHECK, problem, remedy)
    }

    fn why_unfit(&self, toolset: &Toolset) -> Option<String> {
        let target = toolset.target();
        let problem = if target == self.target() {
            self.why_refused(&toolset.version, toolset.oldest_cuda().as_ref())?
        } else {
            format!("is set up for {target}, and not for {}", self.target())
        };
        Some(format!("{toolset} {problem}"))
    }

    fn why_refused(&self, toolset: &Version, oldest_cuda: Option<&Version>) -> Option<String> {
        let Chooser { plan, limits, .. } = self.chooser;
        limits.why_refused(&plan.release, toolset, oldest_cuda)
    }

    fn target(&self) -> &'static str {
        self.chooser.plan.built_for().folder()
    }

    fn describe_installed(&self) -> String {
        if self.installed.is_empty() {
            return format!("this machine has no toolset for {}", self.target());
        }
        let mut versions: Vec<_> = self.installed.iter().map(|one| &one.version).collect();
        versions.dedup();
        format!("this machine has {}", text::list(versions))
    }

    fn how_to_get_one(&self) -> String {
        let mut known = compatibility().msvc.toolsets.iter().rev();
        let Some(toolset) = known.find(|toolset| {
            self.why_refused(&toolset.version, toolset.oldest_cuda.as_ref())
                .is_none()
        }) else {
            return "use a newer CUDA, since no hosted image has a toolset for this one".to_owned();
        };
        let install = format!(
            "add MSVC {} with the Visual Studio Installer",
            toolset.version
        );
        if toolset.images.is_empty() {
            return format!("{install}, or use a newer CUDA");
        }
        format!("{install}, or run on {}", toolset.images.join(" or "))
    }
}
