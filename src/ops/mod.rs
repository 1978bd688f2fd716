//! What a user can ask for. Both fronts translate their arguments into one of these.

pub mod bundle;
pub mod cache;
pub mod compiler_cache;
pub mod container;
pub mod doctor;
pub mod find;
pub mod install;
pub mod list;
pub mod lock;
pub mod mirror;
pub mod names;
pub mod prune;
pub mod resolve;
#[cfg(test)]
mod resolve_tests;
