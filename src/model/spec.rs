//! Which versions the user accepts.

use std::cmp::Ordering;
use std::fmt;

use super::Version;
use crate::base::error::{Error, Result};
use crate::base::text;

/// All of its bounds must hold; `latest` has none. A bound looks only at as many numbers as it
/// has, so `12.6` and `<=12.6` both take 12.6.3, and `>12.6` does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Spec(Vec<(Op, Version)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Is,
    Not,
    AtLeast,
    AtMost,
    Above,
    Below,
}

const OPERATORS: [(&str, Op); 7] = [
    (">=", Op::AtLeast),
    ("<=", Op::AtMost),
    ("==", Op::Is),
    ("!=", Op::Not),
    (">", Op::Above),
    ("<", Op::Below),
    ("=", Op::Is),
];

impl Spec {
    pub fn of(op: Op, version: Version) -> Self {
        Self(vec![(op, version)])
    }

    /// `what` names the thing whose version this is, for the error.
    pub fn parse(typed: &str, what: &str) -> Result<Self> {
        Self::read(&text::unquoted(typed).to_lowercase()).ok_or_else(|| {
            Error::request(format!("`{}` is not a {what} version", typed.trim()))
                .hint("write a version such as 12.6.3, 12.6 or 12, a range such as `>=12.4 <13`, or `latest`")
        })
    }

    fn read(typed: &str) -> Option<Self> {
        if ["latest", "*", "x"].contains(&typed) {
            return Some(Self::default());
        }
        let is_gap = |c: char| c.is_whitespace() || c == ',';
        let mut rest = typed
            .strip_prefix("cuda")
            .map_or(typed, |rest| rest.trim_start_matches(['-', '_', ' ']));
        let mut bounds = Vec::new();
        while !rest.is_empty() {
            let symbol_length = rest.find(|c| !"<>=!^~".contains(c))?;
            let (symbol, after) = rest.split_at(symbol_length);
            let (word, after) = after
                .trim_start()
                .split_once(is_gap)
                .unwrap_or((after.trim_start(), ""));
            let version = read_version(word)?;
            let length = version.numbers().len();
            let kept = match symbol {
                "^" => Some(1),
                "~" => Some(2),
                "~=" => Some(length.saturating_sub(1).max(1)),
                _ => None,
            };
            match kept {
                Some(kept) => {
                    bounds.extend([(Op::Is, version.truncated(kept)), (Op::AtLeast, version)])
                }
                // Two bare versions are a slip, such as `12,6`, not a range.
                None if symbol.is_empty() && !bounds.is_empty() => return None,
                None if symbol.is_empty() => bounds.push((Op::Is, version)),
                None => bounds.push((
                    OPERATORS.iter().find(|(known, _)| *known == symbol)?.1,
                    version,
                )),
            }
            rest = after.trim_start_matches(is_gap);
        }
        (!bounds.is_empty()).then_some(Self(bounds))
    }

    pub fn matches(&self, version: &Version) -> bool {
        self.0.iter().all(|(op, bound)| {
            let padded = version.numbers().iter().chain(std::iter::repeat(&0));
            let order = padded.take(bound.numbers().len()).cmp(bound.numbers());
            match op {
                Op::Is => order == Ordering::Equal,
                Op::Not => order != Ordering::Equal,
                Op::AtLeast => order != Ordering::Less,
                Op::AtMost => order != Ordering::Greater,
                Op::Above => order == Ordering::Greater,
                Op::Below => order == Ordering::Less,
            }
        })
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

    /// Whether some version above `version` would match.
    pub fn reaches_above(&self, version: &Version) -> bool {
        self.0.iter().all(|(op, bound)| match op {
            Op::Is | Op::AtMost => {
                version.truncated(bound.numbers().len()) <= *bound && version != bound
            }
            Op::Below => version < bound,
            _ => true,
        })
    }

    /// The version, if the spec is nothing but one: `12`, `12.6` or `12.6.3`.
    pub fn prefix(&self) -> Option<&Version> {
        match self.0.as_slice() {
            [(Op::Is, version)] => Some(version),
            _ => None,
        }
    }

    /// How many numbers [`Self::prefix`] has; 0 for a range.
    pub fn precision(&self) -> usize {
        self.prefix().map_or(0, |version| version.numbers().len())
    }

    /// Of `known`, oldest first, the releases on either side of what was asked for.
    pub fn neighbours<'a>(&self, known: &'a [Version]) -> &'a [Version] {
        let above = self.0.first().map_or(known.len(), |(_, bound)| {
            known.partition_point(|v| v < bound)
        });
        &known[above.saturating_sub(1)..(above + 1).min(known.len())]
    }
}

impl TryFrom<String> for Spec {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text, "valid")
    }
}

fn read_version(word: &str) -> Option<Version> {
    if let Some(digits) = word
        .strip_prefix("cu")
        .filter(|digits| digits.is_ascii() && !digits.contains('.'))
    {
        // cu126 and cu92 name a line; cu12 names a major version.
        let whole_major = digits.len() == 2 && digits.starts_with('1');
        let (major, minor) = digits.split_at(digits.len().checked_sub(1)?);
        return if whole_major {
            digits.parse().ok()
        } else {
            format!("{major}.{minor}").parse().ok()
        };
    }
    let mut word = word
        .strip_prefix('v')
        .or(word.strip_prefix("cu"))
        .unwrap_or(word);
    while let Some(shorter) = word.strip_suffix(".x").or(word.strip_suffix(".*")) {
        word = shorter;
    }
    word.parse().ok()
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(version) = self.prefix() {
            return version.fmt(f);
        }
        let symbol = |op: &Op| {
            OPERATORS
                .iter()
                .find(|(_, known)| known == op)
                .map_or("", |(symbol, _)| symbol)
        };
        let bounds: Vec<_> = self
            .0
            .iter()
            .map(|(op, version)| format!("{}{version}", symbol(op)))
            .collect();
        f.write_str(&if bounds.is_empty() {
            "latest".to_owned()
        } else {
            bounds.join(" ")
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn newest(typed: &str) -> &'static str {
        let spec = Spec::parse(typed, "CUDA").unwrap();
        let known = [
            "13.0.2", "12.9.1", "12.6.3", "12.6.0", "12.4.1", "12.1.1", "10.2.89", "9.2.148",
        ];
        known
            .into_iter()
            .find(|version| spec.matches(&version.parse().unwrap()))
            .unwrap_or("none")
    }

    #[test]
    fn every_spelling_picks_its_release() {
        for (expected, spellings) in [
            (
                "12.6.3",
                &[
                    "12.6.3",
                    "12.6",
                    "v12.6",
                    "V12.6",
                    "cu126",
                    "12.6.x",
                    "12.6.*",
                    " '12.6' ",
                    "CUDA 12.6",
                ][..],
            ),
            (
                "12.6.3",
                &[
                    "cuda-12.6",
                    "~12.6",
                    "~=12.6.0",
                    "<=12.6",
                    "<12.9",
                    "==12.6.*",
                    "12.6,",
                ],
            ),
            (
                "12.9.1",
                &[
                    "12",
                    "12.x",
                    "12.X.x",
                    "cu12",
                    ">=12.4 <13",
                    ">= 12.4, < 13",
                    "^12.4",
                    "!=13",
                ],
            ),
            ("13.0.2", &["latest", "LATEST", "*", ">12.9", "13", "cu130"]),
            ("12.6.0", &["12.6.0"]),
            ("10.2.89", &["10.2.89", "cu102"]),
            ("9.2.148", &["cu92"]),
            ("none", &["12.10", ">13.0", "1"]),
        ] {
            for typed in spellings {
                assert_eq!(newest(typed), expected, "{typed}");
            }
        }
    }

    #[test]
    fn what_is_no_version_is_refused() {
        for typed in [
            "", "twelve", "12.", ".6", "12..6", "12,6", ">=", "=>12", "12.x.3", "cu", "cué", "+12",
            "12 13",
        ] {
            assert!(Spec::parse(typed, "CUDA").is_err(), "{typed}");
        }
    }

    proptest! {
        #[test]
        fn a_spec_reads_back_as_it_prints(typed in "([<>=!^~]{0,2} ?(v|cu)?[0-9]{1,3}(\\.[0-9x]){0,3}[ ,]?){1,3}|\\PC{0,12}") {
            if let Ok(spec) = Spec::parse(&typed, "CUDA") {
                prop_assert_eq!(Spec::parse(&spec.to_string(), "CUDA").unwrap(), spec);
            }
        }

        #[test]
        fn a_version_matches_its_prefixes(numbers in prop::collection::vec(0..200u32, 1..5), length in 1..5usize) {
            let version = Version::new(&numbers);
            prop_assert!(Spec::of(Op::Is, version.truncated(length)).matches(&version));
            prop_assert!(!Spec::of(Op::Above, version.truncated(length)).matches(&version));
        }
    }
}
