//! Decides what a request selects, and whether a plan has it.

mod components;
mod library;
pub mod lockfile;

pub use self::components::{Chosen, Offer};
pub use self::library::LibraryRequest;
