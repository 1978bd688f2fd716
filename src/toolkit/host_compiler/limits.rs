//! The compilers that nvcc accepts, as the toolkit's own crt/host_config.h states them.

use std::ops::RangeInclusive;

use lazy_regex::{Regex, regex};

use crate::base::text;
use crate::machine::{Compiler, Family};

/// `None` where the header sets no limit.
#[derive(Debug, Default, PartialEq)]
pub struct CompilerLimits {
    pub newest_gcc: Option<u32>,
    pub newest_clang: Option<u32>,
    /// Values of `_MSC_VER`.
    pub msvc: Option<RangeInclusive<u32>>,
}

impl CompilerLimits {
    pub fn parse(header: &str) -> Self {
        Self {
            newest_gcc: newest_accepted(regex!(r"(?m)^#if __GNUC__ (>=?) (\d+)\s*#error"), header),
            newest_clang: newest_accepted(regex!(r"__clang_major__ (>=?) (\d+)"), header),
            msvc: msvc_range(header),
        }
    }

    pub fn accept(&self, compiler: &Compiler) -> bool {
        let newest = match compiler.family {
            Family::Gcc => self.newest_gcc,
            Family::Clang => self.newest_clang,
        };
        newest.is_none_or(|newest| compiler.major <= newest)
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
