//! The inputs for cuDNN and HIP.

use super::values::non_empty;
use super::{Inputs, Selection};
use crate::base::error::{Error, Result};
use crate::base::text::as_boolean;
use crate::model::{Product, Sha256, Spec};

#[derive(Clone, Debug, PartialEq)]
pub enum VersionChoice {
    /// `true`: the version that usually goes with this CUDA.
    Default,
    Matching(Spec),
}

impl VersionChoice {
    /// Reads the product's own input. The product's name among the components means the same, and
    /// is taken out of `selection`.
    pub fn new(
        product: &Product,
        title: &str,
        input: &Option<String>,
        selection: &mut Selection,
    ) -> Result<Option<Self>> {
        let listed = selection
            .take_required(product.name())
            .map(|wanted| match wanted.version {
                Some(spec) => Self::Matching(spec),
                None => Self::Default,
            });
        let typed = non_empty(input).unwrap_or("false");
        if as_boolean(typed) == Some(false) || typed.eq_ignore_ascii_case("none") {
            return Ok(listed);
        }
        if as_boolean(typed) == Some(true) {
            return Ok(listed.or(Some(Self::Default)));
        }
        // A package's name, such as `libcudnn8`.
        if let Ok(mut named) = Selection::parse(typed)
            && let Some(wanted) = named.take_required(product.name())
        {
            return Ok(wanted
                .version
                .map(Self::Matching)
                .or(listed)
                .or(Some(Self::Default)));
        }
        Ok(Some(Self::Matching(Spec::parse(typed, title)?)))
    }

    pub fn spec(&self) -> Option<&Spec> {
        match self {
            Self::Matching(spec) => Some(spec),
            Self::Default => None,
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
        let sha256 = non_empty(&inputs.cudnn_sha256)
            .map(parse_sha256)
            .transpose()?;
        let version = VersionChoice::new(&Product::Cudnn, "cuDNN", &inputs.cudnn, selection)?;
        if version.is_some() || archive.is_some() {
            let version = version.unwrap_or(VersionChoice::Default);
            return Ok(Some(Self {
                version,
                archive,
                sha256,
            }));
        }
        if sha256.is_some() {
            let error = Error::request("`cudnn-sha256` is set, but no cuDNN is asked for");
            return Err(error.hint("set `cudnn` or `cudnn-archive`"));
        }
        Ok(None)
    }
}

/// Also takes what `sha256sum` and `Get-FileHash` print.
fn parse_sha256(typed: &str) -> Result<Sha256> {
    let first_word = typed.split_whitespace().next().unwrap_or_default();
    let digits = first_word.to_lowercase().replace("sha256:", "");
    digits.parse().map_err(|_| {
        Error::request(format!("`cudnn-sha256` is not a SHA-256: `{typed}`"))
            .hint("it has 64 hexadecimal digits")
    })
}
