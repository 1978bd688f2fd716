//! Decides what a request selects, and whether a plan has it.

pub mod architectures;
mod components;
mod contents;
mod headers;
mod library;
pub mod lockfile;
mod merge;
mod own_archive;
pub mod published;
mod satisfies;
pub mod trim;

pub use self::components::{Available, Chosen};
pub use self::contents::components_of;
pub use self::headers::{HeaderWheel, expected_downloads, has_unwanted_headers};
pub use self::library::LibraryRequest;
pub use self::merge::merge;
pub use self::own_archive::own_archive;
pub use self::satisfies::{satisfies, toolkit_satisfies};
pub use self::trim::{Trim, key_of, link_only_ids};
