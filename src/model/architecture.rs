//! A GPU architecture to compile for, and how each build tool spells it.

use std::fmt;

use lazy_regex::regex_captures;

/// Smaller numbers are a major version alone: YAML turns an unquoted 9.0 into 9.
const SMALLEST_NUMBER: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    /// The compute capability without its dot: 86 for 8.6.
    pub number: u32,
    pub features: Features,
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Features {
    Baseline,
    /// The suffix `a`: those of this architecture alone.
    Specific,
    /// The suffix `f`: those of its family.
    Family,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Code {
    /// Machine code.
    Real,
    /// PTX, which the driver compiles for any later GPU.
    Virtual,
    Both,
}

impl Architecture {
    pub fn new(number: u32, code: Code) -> Self {
        Self {
            number,
            features: Features::Baseline,
            code,
        }
    }

    /// Each spelling means what it does to its own tool: CMake's `80` and nvcc's `sm_80` include
    /// PTX, and PyTorch's `8.0` does not. `word` is in lower case.
    pub fn parse(word: &str) -> Option<Self> {
        let (_, prefix, digits, suffix, ending) = regex_captures!(
            r"^(?:(sm|compute)[_-]?)?(\d{1,3}|\d{1,2}\.\d)([af]?)(-real|-virtual|\+ptx|)$",
            word
        )?;

        let mut number: u32 = digits.replace('.', "").parse().ok()?;
        let is_major_only = number < SMALLEST_NUMBER && !digits.contains('.');
        if is_major_only {
            number *= 10;
        }
        let features = match suffix {
            "a" => Features::Specific,
            "f" => Features::Family,
            _ => Features::Baseline,
        };
        let code = match ending {
            "-real" => Code::Real,
            "-virtual" => Code::Virtual,
            "+ptx" => Code::Both,
            _ if prefix == "compute" => Code::Virtual,
            _ if prefix.is_empty() && (is_major_only || digits.contains('.')) => Code::Real,
            _ => Code::Both,
        };
        Some(Self {
            number,
            features,
            code,
        })
    }

    pub fn for_cmake(&self) -> String {
        match self.code {
            Code::Real => format!("{self}-real"),
            Code::Virtual => format!("{self}-virtual"),
            Code::Both => self.to_string(),
        }
    }

    /// PyTorch has no spelling for PTX alone, and refuses the suffix `f`.
    pub fn for_pytorch(&self) -> String {
        let mut text = format!("{}.{}", self.number / 10, self.number % 10);
        if self.features == Features::Specific {
            text.push('a');
        }
        if self.code != Code::Real {
            text += "+PTX";
        }
        text
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.features {
            Features::Baseline => "",
            Features::Specific => "a",
            Features::Family => "f",
        };
        write!(f, "{}{suffix}", self.number)
    }
}
