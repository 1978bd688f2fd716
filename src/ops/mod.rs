//! What a user can ask for. Both fronts translate their arguments into one of these.

pub mod find;
pub mod install;
pub mod mirror;
pub mod resolve;
