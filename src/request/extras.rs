//! The inputs for what goes with a toolkit: cuDNN, HIP and the host compiler.

use super::settings::as_boolean;
use super::{Inputs, Selection, non_empty};
use crate::base::error::{Error, Result};
use crate::model::Sha256;
use crate::model::Spec;

#[derive(Clone, Debug, PartialEq)]
pub enum VersionChoice {
    /// `true`: what usually goes with this CUDA.
    Default,
    Matching(Spec),
}

impl VersionChoice {
    /// Reads the input `id`. The same name among the components means the same, and is taken out.
    pub fn new(
        id: &str,
        title: &str,
        input: &Option<String>,
        selection: &mut Selection,
    ) -> Result<Option<Self>> {
        let listed = selection
            .wanted
            .extract_if(.., |wanted| wanted.id == id && !wanted.optional)
            .last();
        let listed = listed.map(|wanted| wanted.version.map_or(Self::Default, Self::Matching));
        match non_empty(input).map(|typed| (typed, as_boolean(typed))) {
            None | Some((_, Some(false))) => Ok(listed),
            Some((_, Some(true))) => Ok(listed.or(Some(Self::Default))),
            Some((typed, _)) if typed.eq_ignore_ascii_case("none") => Ok(listed),
            Some((typed, _)) => Ok(Some(Self::Matching(Spec::parse(typed, title)?))),
        }
    }

    pub fn spec(&self) -> Option<&Spec> {
        if let Self::Matching(spec) = self {
            Some(spec)
        } else {
            None
        }
    }
}

#[derive(Clone)]
pub struct Cudnn {
    pub version: VersionChoice,
    /// A path or URL, as typed.
    pub archive: Option<String>,
    pub sha256: Option<Sha256>,
}

impl Cudnn {
    pub fn new(inputs: &Inputs, selection: &mut Selection) -> Result<Option<Self>> {
        let archive = non_empty(&inputs.cudnn_archive).map(str::to_owned);
        let sha256 = non_empty(&inputs.cudnn_sha256).map(sha256).transpose()?;
        let version = VersionChoice::new("cudnn", "cuDNN", &inputs.cudnn, selection)?;
        match version.or(archive.as_ref().map(|_| VersionChoice::Default)) {
            None if sha256.is_some() => Err(Error::request(
                "`cudnn-sha256` is set, but no cuDNN is asked for",
            )
            .hint("set `cudnn` or `cudnn-archive`")),
            version => Ok(version.map(|version| Self {
                version,
                archive,
                sha256,
            })),
        }
    }
}

/// Also as `sha256sum` and `Get-FileHash` print it.
fn sha256(typed: &str) -> Result<Sha256> {
    let first_word = typed.split_whitespace().next().unwrap_or_default();
    let digits = first_word.to_lowercase().replace("sha256:", "");
    digits.parse().map_err(|_| {
        Error::request(format!("`cudnn-sha256` is not a SHA-256: `{typed}`"))
            .hint("it has 64 hexadecimal digits")
    })
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostCompiler {
    Auto,
    Unchanged,
    /// A path, or a name on `PATH`.
    Named(String),
}

impl HostCompiler {
    pub fn parse(typed: &str) -> Self {
        match (as_boolean(typed), typed.to_lowercase().as_str()) {
            (Some(true), _) | (_, "auto") => Self::Auto,
            (Some(false), _) | (_, "none") => Self::Unchanged,
            _ => Self::Named(typed.to_owned()),
        }
    }
}
