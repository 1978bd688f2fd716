//! Which versions the user accepts.

use std::cmp::Ordering;
use std::{fmt, iter};

use lazy_regex::regex;
use serde::Deserialize;

use super::Version;
use crate::base::error::{Error, Result};
use crate::base::text;

/// A version matches if it is within all the bounds. `latest` has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Spec {
    bounds: Vec<Bound>,
}

/// A bound compares only as many numbers as it has, so `12.6` and `<=12.6` both accept 12.6.3,
/// and `>12.6` does not.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Bound {
    op: Op,
    version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Is,
    Not,
    AtLeast,
    AtMost,
    Above,
    Below,
}

impl Spec {
    pub fn of(op: Op, version: Version) -> Self {
        Self {
            bounds: vec![Bound { op, version }],
        }
    }

    /// `what` names the thing whose version this is, for the error.
    pub fn parse(typed: &str, what: &str) -> Result<Self> {
        // As in `7.6.5.32-1+cuda10.2`, the version of an apt or dnf package.
        let with_revision = regex!(r"^(\d+(?:\.[\d*]+){2,})-\d+(?:[+.]cuda[\d.]+|ubuntu\d+)?$");
        let plain = text::unquoted(typed).to_lowercase();
        let plain = text::find(with_revision, &plain).unwrap_or(plain);
        let Some(bounds) = parse_bounds(&plain) else {
            let message = format!("`{}` is not a {what} version", typed.trim());
            return Err(Error::request(message).hint(
                "write a version such as 12.6.3, 12.6 or 12, a range such as `>=12.4 <13`, \
                 or `latest`",
            ));
        };
        Ok(Self { bounds })
    }

    /// Like [`Self::parse`], and also takes the CUDA from a version of PyTorch, `2.8.0+cu128`, or
    /// as the names of NVIDIA's packages and variables spell it: `12-4` and `V12_4`.
    pub fn parse_cuda(typed: &str) -> Result<Self> {
        // The minor version has one digit, since `11-12` more likely means a range.
        let without_dots = regex!(r"(?i)^(?:cuda[-_ ]?(?:toolkit-)?|v)?(\d+[-_]\d(?:[-_]\d+)?)$");
        if let Some(numbers) = text::find::<String>(without_dots, text::unquoted(typed)) {
            return Self::parse(&numbers.replace(['-', '_'], "."), "CUDA");
        }
        let wheel_version =
            regex!(r"(?i)^(?:[a-z_-]+ *==? *)?v?\d[a-z\d.]*\+(cu\d+)(?:\.[a-z].*)?$");
        match text::find::<String>(wheel_version, text::unquoted(typed)) {
            Some(tag) => Self::parse(&tag, "CUDA"),
            None => Self::parse(typed, "CUDA"),
        }
    }

    pub fn matches(&self, version: &Version) -> bool {
        self.bounds.iter().all(|bound| bound.accepts(version))
    }

    /// The newest of `versions` that matches.
    pub fn newest<'a>(
        &self,
        versions: impl IntoIterator<Item = &'a Version>,
    ) -> Option<&'a Version> {
        versions
            .into_iter()
            .filter(|version| self.matches(version))
            .max()
    }

    /// Whether `version`, or some version above it, would match.
    pub fn reaches(&self, version: &Version) -> bool {
        self.matches(version) || self.reaches_above(version)
    }

    /// Whether some version above `version` would match.
    pub fn reaches_above(&self, version: &Version) -> bool {
        self.bounds.iter().all(|bound| bound.reaches_above(version))
    }

    /// The version, if the spec is nothing but one: `12`, `12.6` or `12.6.3`.
    pub fn prefix(&self) -> Option<&Version> {
        match self.bounds.as_slice() {
            [only] if only.op == Op::Is => Some(&only.version),
            _ => None,
        }
    }

    /// How many numbers [`Self::prefix`] has; 0 for a range.
    pub fn precision(&self) -> usize {
        self.prefix().map_or(0, |version| version.numbers().len())
    }

    /// The releases on either side of what was asked for. `known` is sorted, oldest first.
    pub fn neighbours<'a>(&self, known: &'a [Version]) -> &'a [Version] {
        let first_above = match self.bounds.first() {
            Some(bound) => known.partition_point(|version| *version < bound.version),
            None => known.len(),
        };
        let start = first_above.saturating_sub(1);
        let end = known.len().min(first_above + 1);
        &known[start..end]
    }
}

impl Bound {
    fn new(op: Op, version: Version) -> Self {
        Self { op, version }
    }

    fn accepts(&self, version: &Version) -> bool {
        let order = compare_prefix(version, &self.version);
        match self.op {
            Op::Is => order.is_eq(),
            Op::Not => order.is_ne(),
            Op::AtLeast => order.is_ge(),
            Op::AtMost => order.is_le(),
            Op::Above => order.is_gt(),
            Op::Below => order.is_lt(),
        }
    }

    fn reaches_above(&self, version: &Version) -> bool {
        let limit = &self.version;
        match self.op {
            Op::Is | Op::AtMost => {
                version != limit && version.truncated(limit.numbers().len()) <= *limit
            }
            Op::Below => version < limit,
            Op::Not | Op::AtLeast | Op::Above => true,
        }
    }
}

/// Compares as many numbers as `prefix` has. A number that `version` lacks counts as 0.
fn compare_prefix(version: &Version, prefix: &Version) -> Ordering {
    let padded = version.numbers().iter().chain(iter::repeat(&0));
    padded.take(prefix.numbers().len()).cmp(prefix.numbers())
}

impl Op {
    fn parse(symbol: &str) -> Option<Self> {
        match symbol {
            "" | "=" | "==" => Some(Self::Is),
            "!=" => Some(Self::Not),
            ">=" => Some(Self::AtLeast),
            "<=" => Some(Self::AtMost),
            ">" => Some(Self::Above),
            "<" => Some(Self::Below),
            _ => None,
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Is => "==",
            Self::Not => "!=",
            Self::AtLeast => ">=",
            Self::AtMost => "<=",
            Self::Above => ">",
            Self::Below => "<",
        }
    }
}

/// `typed` is in lower case.
fn parse_bounds(typed: &str) -> Option<Vec<Bound>> {
    if matches!(typed, "latest" | "*" | "x") {
        return Some(Vec::new());
    }
    let rest = match typed.strip_prefix("cuda") {
        Some(rest) => rest.trim_start_matches(['-', '_', ' ']),
        None => typed,
    };
    // Pasted text may have other kinds of space.
    let rest = rest.replace(char::is_whitespace, " ");
    let mut bounds = Vec::new();
    // Every part may be empty, so the pattern skips nothing.
    for found in regex!(r"([<>=!^~]*) *([^ ,]*)[ ,]*").captures_iter(&rest) {
        let (_, [symbol, word]) = found.extract();
        // A bare version after another is a typing error, such as `12,6`, and not a range.
        if symbol.is_empty() && !bounds.is_empty() {
            return None;
        }
        bounds.extend(bounds_for(symbol, parse_version(word)?)?);
    }
    Some(bounds)
}

/// npm's `^` and `~`, and pip's `~=`, mean "at least this version, with the same first numbers".
fn bounds_for(symbol: &str, version: Version) -> Option<Vec<Bound>> {
    let fixed_numbers = match symbol {
        "^" => 1,
        "~" => 2,
        "~=" => version.numbers().len().saturating_sub(1).max(1),
        _ => return Some(vec![Bound::new(Op::parse(symbol)?, version)]),
    };
    Some(vec![
        Bound::new(Op::Is, version.truncated(fixed_numbers)),
        Bound::new(Op::AtLeast, version),
    ])
}

/// Reads `12.6`, `v12.6`, `cu12.6`, `cu126`, `12.6.x` or `12.6.*`.
fn parse_version(word: &str) -> Option<Version> {
    let mut numbers = word.strip_prefix('v').unwrap_or(word);
    if let Some(after_cu) = word.strip_prefix("cu") {
        if !after_cu.contains('.') {
            return parse_without_dot(after_cu);
        }
        numbers = after_cu;
    }
    while let Some(shorter) = numbers.strip_suffix(".x").or(numbers.strip_suffix(".*")) {
        numbers = shorter;
    }
    numbers.parse().ok()
}

/// Reads the digits of a wheel's tag: `cu126` is 12.6 and `cu92` is 9.2, but `cu12` is 12.
fn parse_without_dot(digits: &str) -> Option<Version> {
    let is_major_only = digits.len() == 2 && digits.starts_with('1');
    if is_major_only {
        return digits.parse().ok();
    }
    let last_digit = digits.len().checked_sub(1)?;
    let (major, minor) = digits.split_at_checked(last_digit)?;
    format!("{major}.{minor}").parse().ok()
}

impl TryFrom<String> for Spec {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text, "valid")
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.bounds.is_empty() {
            return f.write_str("latest");
        }
        if let Some(version) = self.prefix() {
            return version.fmt(f);
        }
        let bounds: Vec<String> = self.bounds.iter().map(Bound::to_string).collect();
        f.write_str(&bounds.join(" "))
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.op.symbol(), self.version)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Asserts that the newest match of each spelling is `expected`.
    #[track_caller]
    fn assert_picks(expected: &str, spellings: &[&str]) {
        let newest_first = [
            "13.0.2", "12.9.1", "12.6.3", "12.6.0", "12.4.1", "12.1.1", "10.2.89", "9.2.148",
        ];
        for typed in spellings {
            let spec = Spec::parse_cuda(typed).unwrap();
            let picked = newest_first
                .into_iter()
                .find(|version| spec.matches(&version.parse().unwrap()));
            assert_eq!(picked.unwrap_or("none"), expected, "{typed}");
        }
    }

    #[test]
    fn every_spelling_picks_its_release() {
        assert_picks("12.6.3", &["12.6.3", "12.6", "12.6.x", "12.6.*"]);
        assert_picks("12.6.3", &["v12.6", "V12.6", "cu126", "cu12.6"]);
        assert_picks("12.6.3", &["CUDA 12.6", "cuda-12.6", " '12.6' ", "12.6,"]);
        assert_picks("12.6.3", &["~12.6", "~=12.6.0", "==12.6.*"]);
        assert_picks("12.6.3", &["<=12.6", "<12.9"]);
        assert_picks("12.9.1", &["12", "12.x", "12.X.x", "cu12"]);
        assert_picks("12.9.1", &[">=12.4 <13", ">= 12.4, < 13", "^12.4", "!=13"]);
        assert_picks("13.0.2", &["latest", "LATEST", "*", ">12.9", "13", "cu130"]);
        assert_picks("12.6.3", &["2.8.0+cu126", "'torch==2.8.0+CU126'"]);
        assert_picks(
            "12.1.1",
            &["2.1.0.dev1+cu121", "2.1.0+cu121.with.pypi.cudnn"],
        );
        assert_picks("12.4.1", &["12-4", " '12-4' ", "12_4", "V12_4"]);
        assert_picks("12.4.1", &["cuda-12-4", "cuda-toolkit-12-4"]);
        assert_picks("12.6.0", &["12.6.0", "12-6-0"]);
        assert_picks("10.2.89", &["10.2.89", "cu102"]);
        assert_picks("9.2.148", &["cu92"]);
        assert_picks("none", &["12.10", ">13.0", "1"]);
    }

    #[test]
    fn what_is_no_version_is_refused() {
        for typed in [
            "",
            "twelve",
            "12.",
            ".6",
            "12..6",
            "12,6",
            ">=",
            "=>12",
            "12.x.3",
            "cu",
            "cué",
            "+12",
            "12 13",
            "12-",
            "11-12",
            "12.4-12.6",
            "2.8.0+cpu",
            "2.8.0+rocm6.4",
            "2.8.0+cu",
        ] {
            assert!(Spec::parse_cuda(typed).is_err(), "{typed}");
        }
    }

    /// Up to three bounds, not all of them valid, or any short text.
    const TYPED: &str = r"([<>=!^~]{0,2} ?(v|cu)?[0-9]{1,3}(\.[0-9x]){0,3}[ ,]?){1,3}|\PC{0,12}";

    proptest! {
        #[test]
        fn a_spec_reads_back_as_it_prints(typed in TYPED) {
            if let Ok(spec) = Spec::parse(&typed, "CUDA") {
                prop_assert_eq!(Spec::parse(&spec.to_string(), "CUDA").unwrap(), spec);
            }
        }

        #[test]
        fn a_version_matches_its_prefixes(
            numbers in prop::collection::vec(0..200u32, 1..5),
            length in 1..5usize,
        ) {
            let version = Version::new(&numbers);
            prop_assert!(Spec::of(Op::Is, version.truncated(length)).matches(&version));
            prop_assert!(!Spec::of(Op::Above, version.truncated(length)).matches(&version));
        }
    }
}
