//! Linux: the compiler that the user names, else the default, else the newest other one that fits.

use std::cmp::Reverse;
use std::path::PathBuf;

use tracing::debug;

use super::install::CompilerPackages;
use super::{CHECK, Chooser, ChosenBy, HostChoice, locate};
use crate::base::error::Result;
use crate::catalog::compatibility;
use crate::machine::{Compiler, CompilerLimits};
use crate::request::HostCompiler;
use crate::toolkit::finding::Finding;

pub fn choose(chooser: &Chooser) -> Result<HostChoice> {
    if let HostCompiler::Named(name) = chooser.request.build.host_compiler() {
        return Ok(chooser.check_named(locate(name, chooser.vars)?, ChosenBy::Input));
    }
    if !chooser.plan.platform.is_host() {
        return Ok(HostChoice::default());
    }
    if let Some(path) = chooser.named_in_variable() {
        return Ok(chooser.follow_variable(path));
    }
    if chooser.request.build.for_pytorch && chooser.plan.target.is_none() {
        return Ok(search_for_pytorch(chooser));
    }
    Ok(chooser.search())
}

/// PyTorch checks the C++ compiler against a table of its own, which knows only GCC by its path.
fn search_for_pytorch(chooser: &Chooser) -> HostChoice {
    let newest = compatibility().newest_gcc_for_pytorch(&chooser.plan.release);
    let stricter = Chooser {
        limits: CompilerLimits {
            newest_clang: Some(0),
            ..chooser.limits.clone().with_gcc_up_to(newest)
        },
        wanted_by: "PyTorch with CUDA",
        ..*chooser
    };
    let for_both = stricter.search();
    if for_both.path.is_some() {
        return for_both;
    }
    // nvcc may still have one, and older releases of PyTorch do not check.
    let without_install = Chooser {
        limits: chooser.limits.clone(),
        system: None,
        ..*chooser
    };
    HostChoice {
        findings: for_both.findings,
        ..without_install.search()
    }
}

impl Chooser<'_> {
    fn default_compiler(&self) -> Option<Compiler> {
        let path = self.vars.which(&Compiler::default_name(self.plan.target))?;
        Compiler::identify(&path, self.vars)
    }

    fn named_in_variable(&self) -> Option<PathBuf> {
        let names = ["NVCC_CCBIN", "CUDAHOSTCXX"];
        names
            .into_iter()
            .find_map(|name| self.vars.which(self.vars.get(name)?))
    }

    /// A compiler that the user names is never replaced, even if it is unfit or unknown to us.
    fn check_named(&self, path: PathBuf, chosen_by: ChosenBy) -> HostChoice {
        if self.plan.platform.is_host()
            && let Some(compiler) = Compiler::identify(&path, self.vars)
        {
            let finding = self.judge(&compiler);
            return HostChoice::of(compiler, chosen_by, finding);
        }
        HostChoice::new(path, chosen_by)
    }

    /// nvcc does not read `CUDAHOSTCXX`, nor `NVCC_CCBIN` before 12.6, so it may need our help.
    fn follow_variable(&self, path: PathBuf) -> HostChoice {
        let default_fits = self
            .default_compiler()
            .is_some_and(|default| self.limits.accept(&default));
        if default_fits && self.plan.target.is_none() {
            self.check_named(path, ChosenBy::Default)
        } else {
            self.check_named(path, ChosenBy::Variable)
        }
    }

    fn judge(&self, compiler: &Compiler) -> Finding {
        let cuda = self.plan.release.major_minor();
        if self.limits.accept(compiler) {
            return Finding::ok(CHECK, format!("{compiler} works with CUDA {cuda}"));
        }
        let remedy = "name an older compiler, or leave the choice to `host-compiler: auto`";
        let message = format!("{compiler} is too new for {} {cuda}", self.wanted_by);
        Finding::failure(CHECK, message, remedy)
    }

    fn search(&self) -> HostChoice {
        let default = self.default_compiler();
        let problem = match &default {
            Some(compiler) if self.limits.accept(compiler) => return self.keep_default(compiler),
            Some(compiler) => self.judge(compiler).message,
            None => {
                let name = Compiler::default_name(self.plan.target);
                format!("nvcc needs a C++ compiler, and {name} is not on PATH")
            }
        };
        match self.find_or_install(&problem) {
            Ok(other) => {
                let note =
                    Finding::note(CHECK, format!("{problem}; nvcc and CMake will use {other}"));
                HostChoice::of(other, ChosenBy::Search, note)
            }
            Err(remedy) => HostChoice::none(Finding::failure(CHECK, problem, remedy)),
        }
    }

    fn keep_default(&self, compiler: &Compiler) -> HostChoice {
        // nvcc does not find a cross compiler by itself.
        let chosen_by = if self.plan.target.is_some() {
            ChosenBy::Search
        } else {
            ChosenBy::Default
        };
        HostChoice::of(compiler.clone(), chosen_by, self.judge(compiler))
    }

    /// An error is what the user can do about it.
    fn find_or_install(&self, problem: &str) -> Result<Compiler, String> {
        if let Some(compiler) = self.best_installed() {
            return Ok(compiler);
        }
        let packages = CompilerPackages::new(self.limits.newest_gcc, self.plan.target, self.vars);
        let by_hand = packages.command_for_user(self.vars);
        let from_conda = packages.without_package_manager();
        let Some(system) = self.system else {
            return Err(format!(
                "set `host-compiler: install`, or install one before this step (`{by_hand}`). \
                 If this distribution has none, {from_conda}"
            ));
        };
        system
            .reporter
            .info(&format!("{problem}. Installing a compiler that fits."));
        let why = match packages.install(system) {
            Ok(package) => match self.best_installed() {
                Some(compiler) => return Ok(compiler),
                None => format!("{package} put no compiler that fits on PATH"),
            },
            Err(error) => error.to_string(),
        };
        Err(format!("none could be installed ({why}), so {from_conda}"))
    }

    /// GCC before Clang, then the newest, then the first on `PATH`.
    fn best_installed(&self) -> Option<Compiler> {
        let mut fitting = Vec::new();
        for compiler in Compiler::all(self.plan.target, &self.request.settings.sysroot, self.vars) {
            if self.limits.accept(&compiler) {
                fitting.push(compiler);
            } else {
                debug!("passing over {compiler}, which is too new");
            }
        }
        let rank = |compiler: &Compiler| Reverse((compiler.family, compiler.major));
        fitting.into_iter().min_by_key(rank)
    }
}
