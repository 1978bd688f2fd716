//! What servers say that they have: NVIDIA's manifests, and apt and dnf indexes.

pub mod manifest;
pub mod releases;
pub mod repository;

pub const FOREIGN_PAGE_HINT: &str = "a proxy or mirror may have answered with a page of its own";
