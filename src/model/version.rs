//! A dotted number, as NVIDIA's releases and components have: not semver, and of any length.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MOST_NUMBERS: usize = 6;
const LONGEST_TEXT: usize = 40;

/// Versions compare by their numbers alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    numbers: Vec<u32>,
    /// Leading zeros belong to the name of a release: `22.03.0`.
    text: String,
}

impl Version {
    pub fn new(numbers: &[u32]) -> Self {
        let parts: Vec<String> = numbers.iter().map(u32::to_string).collect();
        Self {
            numbers: numbers.to_vec(),
            text: parts.join("."),
        }
    }

    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    pub fn major(&self) -> u32 {
        self.numbers.first().copied().unwrap_or(0)
    }

    pub fn minor(&self) -> u32 {
        self.numbers.get(1).copied().unwrap_or(0)
    }

    /// `X.Y`.
    pub fn major_minor(&self) -> Self {
        Self::new(&[self.major(), self.minor()])
    }

    /// The end of the names of a CUDA release's apt and dnf packages: `-12-6`.
    pub fn package_suffix(&self) -> String {
        format!("-{}-{}", self.major(), self.minor())
    }

    /// Its first `length` numbers, or all that it has.
    pub fn truncated(&self, length: usize) -> Self {
        Self::new(&self.numbers[..length.min(self.numbers.len())])
    }

    pub fn at_least(&self, numbers: &[u32]) -> bool {
        self.numbers() >= numbers
    }

    /// Whether a library built for this CUDA runs with `cuda`. It must not be built for a later
    /// minor version, and before CUDA 11 only for the same one.
    pub fn runs_with(&self, cuda: &Self) -> bool {
        if self.major() != cuda.major() {
            return false;
        }
        self.minor() == cuda.minor() || (cuda.major() >= 11 && self.minor() < cuda.minor())
    }

    /// The oldest first, and each once.
    pub fn sorted(mut versions: Vec<Self>) -> Vec<Self> {
        versions.sort();
        versions.dedup();
        versions
    }

    /// The version that `text` starts with, as in `2.23.4-1+cuda12.6`.
    pub fn leading(text: &str) -> Option<Self> {
        let digits_and_dots = text.split(|c| !matches!(c, '0'..='9' | '.')).next()?;
        digits_and_dots.trim_end_matches('.').parse().ok()
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(numbers) = parse_numbers(text) else {
            return Err(format!("`{text}` is not a version"));
        };
        Ok(Self {
            numbers,
            text: text.to_owned(),
        })
    }
}

fn parse_numbers(text: &str) -> Option<Vec<u32>> {
    // Rust's own parser would accept `+12`.
    if text.len() > LONGEST_TEXT || text.contains('+') {
        return None;
    }
    let mut numbers = Vec::new();
    for part in text.split('.') {
        numbers.push(part.parse().ok()?);
    }
    if numbers.len() > MOST_NUMBERS {
        return None;
    }
    Some(numbers)
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.text
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.numbers == other.numbers
    }
}

impl Eq for Version {}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
