//! Holds the machine's compilers to the limits in the toolkit's own crt/host_config.h.

use std::path::{Path, PathBuf};

use super::Toolkit;
use super::readiness::Finding;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::vars::Vars;
use crate::catalog::compatibility;
use crate::machine::{Compiler, Family, VisualStudio};
use crate::request::HostCompiler;

const CHECK: &str = "host-compiler";

/// The newest GCC and Clang, and the range of `_MSC_VER`, that nvcc accepts.
#[derive(Debug, Default, PartialEq)]
struct Limits {
    gcc: Option<u32>,
    clang: Option<u32>,
    msvc: Option<(u32, u32)>,
}

impl Limits {
    /// Where a compiler has several checks, the last is the general one.
    fn parse(header: &str) -> Self {
        let newest = |found: Vec<[&str; 2]>| {
            let [inclusive, number] = found.last()?;
            number
                .parse::<u32>()
                .ok()?
                .checked_sub(inclusive.len() as u32)
        };
        let oldest_msvc = text::find(r"#if _MSC_VER < (\d+) \|\|", header);
        let newest_msvc = newest(text::matches(
            r"#if _MSC_VER < \d+ \|\| _MSC_VER >(=?) (\d+)",
            header,
        ));
        Self {
            gcc: newest(text::matches(
                r"(?m)^#if __GNUC__ >(=?) (\d+)\s*#error",
                header,
            )),
            clang: newest(text::matches(r"__clang_major__ >(=?) (\d+)", header)),
            msvc: oldest_msvc.zip(newest_msvc),
        }
    }

    fn admit(&self, compiler: &Compiler) -> bool {
        (if compiler.family == Family::Gcc {
            self.gcc
        } else {
            self.clang
        })
        .is_none_or(|newest| compiler.major <= newest)
    }
}

/// The compiler to export, if the default will not do, and what there is to say about it.
pub fn choose(
    toolkit: &Toolkit,
    requested: &HostCompiler,
    vars: &Vars,
) -> Result<(Option<PathBuf>, Option<Finding>)> {
    let header = std::fs::read_to_string(toolkit.dir().join("include/crt/host_config.h"));
    let limits = Limits::parse(&header.unwrap_or_default());
    let named = match requested {
        HostCompiler::Unchanged => return Ok((None, None)),
        HostCompiler::Named(name) => Some(locate(name, vars)?),
        HostCompiler::Auto => None,
    };
    if toolkit.plan.platform.is_windows() {
        let finding = named
            .is_none()
            .then(|| check_msvc(toolkit, &limits, vars))
            .flatten();
        return Ok((named, finding));
    }
    if !toolkit.plan.platform.is_host() {
        return Ok((named, None));
    }
    let prefix = toolkit
        .plan
        .target
        .map_or(String::new(), |target| format!("{}-", target.triple()));
    let from_variable = ["NVCC_CCBIN", "CUDAHOSTCXX"]
        .into_iter()
        .find_map(|name| vars.which(vars.get(name)?));
    let is_chosen = named.is_some() || from_variable.is_some();
    let default = named
        .clone()
        .or(from_variable)
        .or_else(|| vars.which(&format!("{prefix}g++")));
    let default = default.and_then(|path| Compiler::identify(&path, vars));
    let cuda = toolkit.plan.release.major_minor();

    if let Some(compiler) = default.as_ref().filter(|compiler| limits.admit(compiler)) {
        let export = named.or(toolkit.plan.target.map(|_| compiler.path.clone()));
        return Ok((
            export,
            Some(Finding::ok(
                CHECK,
                format!("{compiler} works with CUDA {cuda}"),
            )),
        ));
    }
    let problem = match &default {
        Some(compiler) => format!("{compiler} is too new for CUDA {cuda}"),
        None if is_chosen => return Ok((named, None)),
        None => format!("nvcc needs a C++ compiler, and {prefix}g++ is not on PATH"),
    };
    let others = if is_chosen {
        Vec::new()
    } else {
        Compiler::all(&prefix, vars)
    };
    Ok(
        match others
            .into_iter()
            .rev()
            .filter(|other| limits.admit(other))
            .max_by_key(|other| (other.family, other.major))
        {
            Some(other) if toolkit.plan.release.at_least(&[11, 5]) => (
                Some(other.path.clone()),
                Some(Finding::note(
                    CHECK,
                    format!("{problem}; nvcc and CMake will use {other}"),
                )),
            ),
            Some(other) => {
                let remedy = "CMake will use it; this nvcc reads no variable, so give it `-ccbin \"$CUDAHOSTCXX\"`";
                (
                    Some(other.path.clone()),
                    Some(Finding::warning(
                        CHECK,
                        format!("{problem}; {other} works"),
                        remedy,
                    )),
                )
            }
            None => {
                let version = limits
                    .gcc
                    .filter(|_| default.is_some())
                    .map_or(String::new(), |gcc| format!("-{gcc}"));
                let cross = toolkit.plan.target.map_or(String::new(), |target| {
                    format!("-{}", target.triple().replace('_', "-"))
                });
                let remedy = format!(
                    "install one before this step (`apt-get install g++{version}{cross}`), use a runner image that has it, or set `host-compiler`"
                );
                (named, Some(Finding::failure(CHECK, problem, remedy)))
            }
        },
    )
}

fn locate(name: &str, vars: &Vars) -> Result<PathBuf> {
    let path = crate::base::files::user_path("host-compiler", name)
        .ok()
        .filter(|path| name.contains(['/', '\\']) && Path::is_file(path));
    path.or_else(|| vars.which(name)).ok_or_else(|| {
        Error::request(format!("the `host-compiler` {name} does not exist"))
            .hint("install it before this step, or write `auto`")
    })
}

fn check_msvc(toolkit: &Toolkit, limits: &Limits, vars: &Vars) -> Option<Finding> {
    let active = vars.get("VCToolsVersion").and_then(VisualStudio::msc_ver);
    let Some(found) = active.or_else(|| {
        VisualStudio::all(vars)
            .iter()
            .filter_map(VisualStudio::compiler)
            .max()
    }) else {
        let remedy = "install Visual Studio's C++ build tools";
        return toolkit
            .plan
            .platform
            .is_host()
            .then(|| Finding::warning(CHECK, "nvcc needs MSVC, and none was found", remedy));
    };
    let ((oldest, newest), cuda) = (limits.msvc?, toolkit.plan.release.major_minor());
    let advice = compatibility()
        .msvc
        .iter()
        .find(|era| era.below > newest)
        .map_or("a newer CUDA", |era| &era.advice);
    Some(match found {
        _ if found > newest => Finding::failure(
            CHECK,
            format!("MSVC {found} is too new for CUDA {cuda}, which takes up to {newest}"),
            format!("use {advice}"),
        ),
        _ if found < oldest => Finding::failure(
            CHECK,
            format!("MSVC {found} is too old for CUDA {cuda}"),
            "use a newer Visual Studio",
        ),
        _ => Finding::ok(CHECK, format!("MSVC {found} works with CUDA {cuda}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_general_checks_are_read() {
        let header = "#if __GNUC__ > 4 || x\n#define y\n#if __GNUC__ > 13\n\n#error no\n#if (__clang_major__ >= 18)\n\
            #if (__clang_major__ >= 19) || (__clang_major__ < 3)\n#if _MSC_VER < 1910 || _MSC_VER >= 1950\n";
        assert_eq!(
            Limits::parse(header),
            Limits {
                gcc: Some(13),
                clang: Some(18),
                msvc: Some((1910, 1949))
            }
        );
        assert_eq!(Limits::parse(""), Limits::default());
    }
}
