//! An MSVC toolset, as the `host-compiler` input or `VCToolsVersion` names it.

use std::fmt;

use lazy_regex::regex;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::catalog::compatibility;
use crate::model::Version;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ToolsetName {
    /// `14.29` or `14.29.30133`.
    Version(Version),
    /// `v142`.
    Generation(String),
}

impl ToolsetName {
    pub fn parse(typed: &str) -> Option<Self> {
        let typed = text::unquoted(typed).to_lowercase();
        // The longest form is CMake's: `v143,version=14.44`.
        let version = regex!(r"^(?:msvc[ -]?)?(?:v14\d, *)?(?:version=|v)?(14(?:\.\d+)+)(?:\.x)?$");
        if let Some(version) = text::find::<Version>(version, &typed) {
            // In `14.29.16.11`, the last two numbers are Visual Studio's.
            if version.numbers().len() > 3 {
                return Some(Self::Version(version.major_minor()));
            }
            return Some(Self::Version(version));
        }
        let number: String = text::find(regex!(r"^(?:msvc[ -]?)?(?:vc?)?(14\d)$"), &typed)?;
        Some(Self::Generation(format!("v{number}")))
    }

    /// YAML turns 14.30 into 14.3.
    pub fn matches_exactly(&self, toolset: &Version) -> bool {
        match self {
            Self::Version(version) => match *version.numbers() {
                [major, minor @ 0..=9] => toolset.numbers().starts_with(&[major, minor * 10]),
                _ => toolset.numbers().starts_with(version.numbers()),
            },
            Self::Generation(name) => compatibility()
                .msvc
                .generation_of(toolset)
                .is_some_and(|generation| generation.toolset == *name),
        }
    }

    /// For vcvars, 14.3 is also any of 14.31 to 14.39.
    pub fn matches(&self, toolset: &Version) -> bool {
        if let Self::Version(version) = self
            && version.numbers() == [toolset.major(), toolset.minor() / 10]
        {
            return true;
        }
        self.matches_exactly(toolset)
    }
}

impl fmt::Display for ToolsetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => version.fmt(f),
            Self::Generation(name) => name.fmt(f),
        }
    }
}
