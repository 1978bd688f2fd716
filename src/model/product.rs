//! Something that has releases of its own: CUDA, or a library that goes with it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The named variants have inputs of their own. What differs between the others is in the catalog.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Product {
    Cuda,
    Cudnn,
    Hip,
    /// By the name of its folder on NVIDIA's server. Make one with [`Product::named`].
    Other(String),
}

impl Product {
    pub fn named(name: &str) -> Self {
        match name {
            "cuda" => Self::Cuda,
            "cudnn" => Self::Cudnn,
            "hip" => Self::Hip,
            other => Self::Other(other.to_owned()),
        }
    }

    /// A later release's nvJitLink, which a toolkit has besides its own.
    pub fn newest_nvjitlink() -> Self {
        Self::named("newest_nvjitlink")
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Cuda => "cuda",
            Self::Cudnn => "cudnn",
            Self::Hip => "hip",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl From<String> for Product {
    fn from(name: String) -> Self {
        Self::named(&name)
    }
}

impl From<Product> for String {
    fn from(product: Product) -> Self {
        product.name().to_owned()
    }
}
