//! Where a toolkit's files come from.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Auto,
    Redist,
    Wheels,
    Installer,
    NetworkInstaller,
    Packages,
    System,
}

impl Source {
    const ALL: [Self; 7] = [
        Self::Auto,
        Self::Redist,
        Self::Wheels,
        Self::Installer,
        Self::NetworkInstaller,
        Self::Packages,
        Self::System,
    ];

    /// An empty list means `auto`.
    pub fn parse_list(typed: &str) -> Result<Vec<Self>> {
        let mut sources = Vec::new();
        for word in text::words(typed) {
            sources.push(Self::parse(word)?);
        }
        if sources.is_empty() {
            sources.push(Self::Auto);
        }
        Ok(sources)
    }

    fn parse(word: &str) -> Result<Self> {
        let name = word.to_lowercase().replace('_', "-");
        for source in Self::ALL {
            if source.name() == name {
                return Ok(source);
            }
        }
        let message = format!("`{word}` is not a source");
        Err(Error::request(message).hint(format!("choose from {}", text::list(Self::ALL))))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Redist => "redist",
            Self::Wheels => "wheels",
            Self::Installer => "installer",
            Self::NetworkInstaller => "network-installer",
            Self::Packages => "packages",
            Self::System => "system",
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
