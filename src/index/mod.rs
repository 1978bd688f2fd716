//! What servers say that they have: NVIDIA's manifests, and apt and dnf indexes.

pub mod manifest;
pub mod releases;
pub mod repository;

use crate::base::error::Error;

/// The error for a document that arrived, but is not of the kind that was asked for.
pub fn wrong_document(message: String) -> Error {
    Error::unreachable(message).hint("a proxy or mirror may have answered with a page of its own")
}
