//! Chooses the C++ compiler that nvcc runs, within the limits in the toolkit's own header.

mod install;
mod linux;
mod windows;

use std::path::{Path, PathBuf};

pub use self::windows::MsvcChoice;
use super::finding::Finding;
use crate::base::error::{Error, Result};
use crate::base::vars::Vars;
use crate::machine::{Compiler, CompilerLimits, System};
use crate::model::Plan;
use crate::request::{HostCompiler, Request};

const CHECK: &str = "host-compiler";

#[derive(Default)]
pub struct HostChoice {
    /// The compiler that builds will use, where one is known.
    pub path: Option<PathBuf>,
    /// What that compiler said of itself, if it is GCC or Clang.
    pub compiler: Option<Compiler>,
    pub chosen_by: ChosenBy,
    pub findings: Vec<Finding>,
    pub msvc: Option<MsvcChoice>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ChosenBy {
    /// It is nvcc's default: g++, or the cl.exe on `PATH`.
    #[default]
    Default,
    /// The `host-compiler` input names it.
    Input,
    /// The user's `NVCC_CCBIN` or `CUDAHOSTCXX` names it, and nvcc's default will not do.
    Variable,
    /// nvcc's default will not do, and this is the best other one.
    Search,
}

impl HostChoice {
    fn new(path: PathBuf, chosen_by: ChosenBy) -> Self {
        Self {
            path: Some(path),
            chosen_by,
            ..Self::default()
        }
    }

    fn of(compiler: Compiler, chosen_by: ChosenBy, finding: Finding) -> Self {
        let path = compiler.path.clone();
        Self {
            compiler: Some(compiler),
            findings: vec![finding],
            ..Self::new(path, chosen_by)
        }
    }

    /// No compiler, and why.
    fn none(finding: Finding) -> Self {
        Self {
            findings: vec![finding],
            ..Self::default()
        }
    }

    /// The compiler that must take the place of nvcc's default, if any.
    pub fn replacement(&self) -> Option<&Path> {
        match self.chosen_by {
            ChosenBy::Default => None,
            ChosenBy::Input | ChosenBy::Variable | ChosenBy::Search => self.path.as_deref(),
        }
    }

    /// Whether builds find the compiler only with the variables that we export.
    pub fn needs_variables(&self) -> bool {
        self.replacement().is_some() || self.sets_up_msvc()
    }

    pub fn sets_up_msvc(&self) -> bool {
        self.msvc
            .as_ref()
            .is_some_and(|msvc| msvc.folders.is_some())
    }

    /// What `cmake -T` takes.
    pub fn msvc_toolset(&self) -> Option<String> {
        self.msvc.as_ref()?.toolset.cmake_name()
    }
}

/// All that a choice depends on.
struct Chooser<'a> {
    plan: &'a Plan,
    limits: CompilerLimits,
    /// Whose limits those are, for messages.
    wanted_by: &'static str,
    request: &'a Request,
    vars: &'a Vars,
    /// `None` if no compiler may be installed.
    system: Option<&'a System<'a>>,
}

/// `host_config` is the text of the toolkit's crt/host_config.h.
pub fn choose(
    plan: &Plan,
    host_config: &str,
    request: &Request,
    vars: &Vars,
    system: Option<&System>,
) -> Result<HostChoice> {
    if *request.build.host_compiler() == HostCompiler::Unchanged {
        return Ok(HostChoice::default());
    }
    let chooser = Chooser {
        plan,
        limits: CompilerLimits::of(&plan.release, host_config),
        wanted_by: "CUDA",
        request,
        vars,
        system,
    };
    let choice = if plan.platform.is_windows() {
        windows::choose(&chooser)?
    } else {
        linux::choose(&chooser)?
    };
    if let Some(path) = &choice.path {
        tracing::debug!(
            "the host compiler is {}, chosen by: {:?}",
            path.display(),
            choice.chosen_by
        );
    }
    Ok(choice)
}

/// The program that the `host-compiler` input names.
fn locate(name: &str, vars: &Vars) -> Result<PathBuf> {
    let path = Path::new(name);
    if path.is_absolute() && path.is_file() {
        return Ok(path.to_owned());
    }
    vars.which(name).ok_or_else(|| {
        Error::request(format!("the `host-compiler` {name} does not exist"))
            .hint("install it before this step, or write `auto`")
    })
}
