//! Decides what a request selects, and whether a plan has it.

mod components;
mod library;
pub mod lockfile;

pub use self::components::{Available, Chosen};
pub use self::library::LibraryRequest;
