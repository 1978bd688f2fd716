//! Where a toolkit's files come from.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text::{self, words};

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

const NAMES: [(&str, Source); 7] = [
    ("auto", Source::Auto),
    ("redist", Source::Redist),
    ("wheels", Source::Wheels),
    ("installer", Source::Installer),
    ("network-installer", Source::NetworkInstaller),
    ("packages", Source::Packages),
    ("system", Source::System),
];

impl Source {
    pub fn parse_list(typed: &str) -> Result<Vec<Self>> {
        let sources = words(typed).map(|word| {
            let name = word.to_lowercase().replace('_', "-");
            NAMES
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, source)| *source)
                .ok_or_else(|| {
                    Error::request(format!("`{word}` is not a source")).hint(format!(
                        "choose from {}",
                        text::list(NAMES.map(|(name, _)| name))
                    ))
                })
        });
        let sources = sources.collect::<Result<Vec<_>>>()?;
        Ok(if sources.is_empty() {
            vec![Self::Auto]
        } else {
            sources
        })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(
            NAMES
                .iter()
                .find(|(_, source)| source == self)
                .map_or("", |(name, _)| name),
        )
    }
}
