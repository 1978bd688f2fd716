//! The compilers that nvcc accepts, as the toolkit's own crt/host_config.h states them.

use std::ops::RangeInclusive;

use lazy_regex::{Regex, regex};
use serde::{Deserialize, Serialize};

use super::msvc::msc_ver;
use super::{Compiler, Family};
use crate::base::text;
use crate::catalog::compatibility;
use crate::model::Version;

/// `None` where the header sets no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CompilerLimits {
    pub newest_gcc: Option<u32>,
    pub newest_clang: Option<u32>,
    /// Values of `_MSC_VER`.
    pub msvc: Option<RangeInclusive<u32>>,
}

impl CompilerLimits {
    /// The header's limits, and the catalog's where a compiler passes those and still fails.
    pub fn of(release: &Version, header: &str) -> Self {
        Self::parse(header).with_gcc_up_to(compatibility().newest_working_gcc(release))
    }

    pub fn with_gcc_up_to(mut self, newest: Option<u32>) -> Self {
        self.newest_gcc = self.newest_gcc.into_iter().chain(newest).min();
        self
    }

    fn parse(header: &str) -> Self {
        Self {
            newest_gcc: newest_accepted(regex!(r"(?m)^#if __GNUC__ (>=?) (\d+)\s*#error"), header),
            newest_clang: newest_accepted(regex!(r"__clang_major__ (>=?) (\d+)"), header),
            msvc: msvc_range(header),
        }
    }

    pub fn accept(&self, compiler: &Compiler) -> bool {
        self.accept_version(compiler.family, compiler.major)
    }

    pub fn accept_version(&self, family: Family, major: u32) -> bool {
        let newest = match family {
            Family::Gcc => self.newest_gcc,
            Family::Clang => self.newest_clang,
        };
        newest.is_none_or(|newest| major <= newest)
    }

    /// CUDA checks MSVC's version, and MSVC's standard library checks CUDA's.
    pub fn why_refused(
        &self,
        release: &Version,
        toolset: &Version,
        oldest_cuda: Option<&Version>,
    ) -> Option<String> {
        let cuda = release.major_minor();
        if let Some(accepted) = &self.msvc {
            if msc_ver(toolset) < *accepted.start() {
                return Some(format!("is too old for CUDA {cuda}"));
            }
            if msc_ver(toolset) > *accepted.end() {
                let newest = accepted.end().saturating_sub(1900);
                return Some(format!(
                    "is too new for CUDA {cuda}, which takes up to 14.{newest}"
                ));
            }
        }
        let oldest = oldest_cuda.filter(|oldest| release < *oldest)?;
        Some(format!(
            "is too new for CUDA {cuda}, since its standard library needs CUDA {oldest}"
        ))
    }
}

/// `pattern` captures the comparison that raises the error, and its number. Where a compiler has
/// several checks, the last is the general one.
fn newest_accepted(pattern: &Regex, header: &str) -> Option<u32> {
    let (_, [comparison, number]) = pattern.captures_iter(header).last()?.extract();
    let number: u32 = number.parse().ok()?;
    if comparison == ">=" {
        number.checked_sub(1)
    } else {
        Some(number)
    }
}

fn msvc_range(header: &str) -> Option<RangeInclusive<u32>> {
    let oldest = text::find(regex!(r"#if _MSC_VER < (\d+) \|\|"), header)?;
    let newest = newest_accepted(
        regex!(r"#if _MSC_VER < \d+ \|\| _MSC_VER (>=?) (\d+)"),
        header,
    )?;
    Some(oldest..=newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_general_checks_are_read() {
        let header = "#if __GNUC__ > 4 || x\n#define y\n\
                      #if __GNUC__ > 13\n\n#error no\n\
                      #if (__clang_major__ >= 18)\n\
                      #if (__clang_major__ >= 19) || (__clang_major__ < 3)\n\
                      #if _MSC_VER < 1910 || _MSC_VER >= 1950\n";
        let expected = CompilerLimits {
            newest_gcc: Some(13),
            newest_clang: Some(18),
            msvc: Some(1910..=1949),
        };
        assert_eq!(CompilerLimits::parse(header), expected);
        assert_eq!(CompilerLimits::parse(""), CompilerLimits::default());
    }
}
