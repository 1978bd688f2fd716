//! What a user can ask for. Both fronts translate their arguments into one of these.

pub mod doctor;
pub mod find;
pub mod install;
pub mod mirror;
pub mod resolve;
#[cfg(test)]
mod resolve_tests;
