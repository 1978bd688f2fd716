//! The `update-environment` input: which variables may be written.

use crate::base::error::{Error, Result};
use crate::base::text::{as_boolean, words};

#[derive(Clone, Debug, PartialEq)]
pub enum Exports {
    Nothing,
    AllBut(Vec<String>),
}

impl Exports {
    pub fn parse(typed: &str) -> Result<Self> {
        match as_boolean(typed) {
            Some(true) => return Ok(Self::AllBut(Vec::new())),
            Some(false) => return Ok(Self::Nothing),
            None => {}
        }
        let mut names = Vec::new();
        for word in words(typed) {
            let Some(name) = word.strip_prefix('-') else {
                let message = format!("`update-environment` cannot be `{word}`");
                let hint =
                    "write true, false, or variables to leave alone, such as `-LD_LIBRARY_PATH`";
                return Err(Error::request(message).hint(hint));
            };
            names.push(name.to_owned());
        }
        Ok(Self::AllBut(names))
    }

    pub fn allows(&self, variable: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::AllBut(names) => !names.iter().any(|name| name.eq_ignore_ascii_case(variable)),
        }
    }
}
