//! The `cuda-architectures` input.

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::base::vars::Vars;
use crate::catalog::architectures;
use crate::machine::compute_capabilities;
use crate::model::{Architecture, Code};

const HOW_TO_WRITE: &str = "write a list such as `80;90`, `8.0 9.0+PTX` or `sm_80,sm_90a`, \
                            or one of `all`, `all-major` and `native` alone";

/// It is saved as CMake spells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Architectures {
    All,
    AllMajor,
    /// Lowest first, and each once.
    Listed(Vec<Architecture>),
    /// A list with some that are marked `?`. It becomes `Listed` once the release is known.
    PartlyOptional {
        required: Vec<Architecture>,
        optional: Vec<Architecture>,
    },
}

impl Architectures {
    /// Also takes `native`, for the GPUs that this machine has now.
    pub fn new(typed: &str, vars: &Vars) -> Result<Self> {
        let words = words(typed);
        if words == ["native"] {
            return native(vars);
        }
        Self::from_words(&words)
    }

    fn from_words(words: &[String]) -> Result<Self> {
        match words {
            [] => Err(Error::request("`cuda-architectures` names none").hint(HOW_TO_WRITE)),
            [word] if word == "all" => Ok(Self::All),
            [word] if word == "all-major" || word == "all_major" => Ok(Self::AllMajor),
            _ => Self::from_list(words),
        }
    }

    fn from_list(words: &[String]) -> Result<Self> {
        let (optional, required): (Vec<_>, Vec<_>) =
            words.iter().partition(|word| word.ends_with('?'));
        if optional.is_empty() {
            return Ok(Self::listed(parse_all(&required)?));
        }
        Ok(Self::PartlyOptional {
            required: parse_all(&required)?,
            optional: parse_all(&optional)?,
        })
    }

    pub fn listed(all: impl IntoIterator<Item = Architecture>) -> Self {
        let mut list = Vec::new();
        for architecture in all {
            add(&mut list, architecture);
        }
        list.sort();
        Self::Listed(list)
    }
}

/// The words in lower case, with PyTorch's names written out.
fn words(typed: &str) -> Vec<String> {
    let typed = typed
        .to_lowercase()
        .replace(" +ptx", "+ptx")
        .replace("?+ptx", "+ptx?");
    let mut words = Vec::new();
    for word in text::words(&typed) {
        let name = word.trim_end_matches('?');
        let mark = &word[name.len()..];
        match architectures().names.get(name) {
            Some(meaning) => {
                words.extend(text::words(meaning).map(|one| one.to_lowercase() + mark))
            }
            None => words.push(word.to_owned()),
        }
    }
    words
}

fn parse_all(words: &[&String]) -> Result<Vec<Architecture>> {
    let mut list = Vec::new();
    for word in words {
        let Some(architecture) = Architecture::parse(word.strip_suffix('?').unwrap_or(word)) else {
            let message = format!("`cuda-architectures` cannot list `{word}`");
            return Err(Error::request(message).hint(HOW_TO_WRITE));
        };
        list.push(architecture);
    }
    Ok(list)
}

/// An architecture that is named twice gets the code of both.
fn add(list: &mut Vec<Architecture>, new: Architecture) {
    for old in list.iter_mut() {
        if old.number == new.number && old.features == new.features {
            if old.code != new.code {
                old.code = Code::Both;
            }
            return;
        }
    }
    list.push(new);
}

fn native(vars: &Vars) -> Result<Architectures> {
    let mut list = Vec::new();
    for number in compute_capabilities(vars) {
        list.push(Architecture::new(number, Code::Real));
    }
    if list.is_empty() {
        let message = "`cuda-architectures: native` needs a GPU, and nvidia-smi reports none here";
        let hint = "name the GPUs that will run the program, such as `80;90`, or write `all-major`";
        return Err(Error::request(message).hint(hint));
    }
    Ok(Architectures::Listed(list))
}

impl TryFrom<String> for Architectures {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::from_words(&words(&text))
    }
}

impl From<Architectures> for String {
    fn from(architectures: Architectures) -> Self {
        match architectures {
            Architectures::All => "all".to_owned(),
            Architectures::AllMajor => "all-major".to_owned(),
            Architectures::Listed(list) => {
                let words: Vec<_> = list.iter().map(Architecture::for_cmake).collect();
                words.join(";")
            }
            Architectures::PartlyOptional { required, optional } => {
                let mut words: Vec<_> = required.iter().map(Architecture::for_cmake).collect();
                words.extend(optional.iter().map(|one| one.for_cmake() + "?"));
                words.join(";")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn for_cmake(typed: &str) -> Result<String> {
        Architectures::try_from(typed.to_owned()).map(String::from)
    }

    #[test]
    fn every_spelling_means_what_it_does_to_its_own_tool() {
        for (typed, expected) in [
            ("80;90", "80;90"),
            ("['90', \"80\", 90]", "80;90"),
            ("SM_80, sm90a", "80;90a"),
            ("8.0 9.0+PTX", "80-real;90"),
            ("8.0\n9.0 +ptx # why", "80-real;90"),
            ("9", "90-real"),
            ("12", "120-real"),
            ("10.0f 12.0a+PTX", "100f-real;120a"),
            ("compute_80 90-virtual", "80-virtual;90-virtual"),
            ("80-real compute_80", "80"),
            ("Ampere;Ampere+Tegra", "80-real;86;87-real"),
            ("70?;80;12.0?+PTX", "80;70?;120?"),
            ("Ampere? 9.0+PTX?", "80-real?;86?;90?"),
            ("ALL", "all"),
            ("All-Major;", "all-major"),
        ] {
            assert_eq!(for_cmake(typed).unwrap(), expected, "{typed}");
            assert_eq!(for_cmake(expected).unwrap(), expected);
        }
    }

    #[test]
    fn every_name_in_the_catalog_is_readable() {
        for name in architectures().names.keys() {
            assert!(for_cmake(name).is_ok(), "{name}");
        }
    }

    #[test]
    fn what_is_no_architecture_is_refused() {
        for typed in [
            ";",
            "8.",
            "8.10",
            "80b",
            "-80",
            "9999",
            "sm_",
            "gfx90a",
            "all 80",
            "all?",
            "?",
            "80??",
            "80 native",
            "８０",
        ] {
            assert!(for_cmake(typed).is_err(), "{typed}");
        }
    }
}
