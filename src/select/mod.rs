//! Decides what a request selects, and whether a plan has it.

mod components;
mod library;
pub mod lockfile;
mod own_archive;
pub mod published;

pub use self::components::{Available, Chosen};
pub use self::library::LibraryRequest;

pub use self::own_archive::own_archive;
