//! What every module needs and none is particular to: errors, text, files, variables, processes.

pub mod budget;
pub mod clock;
pub mod error;
pub mod files;
pub mod log;
pub mod paths;
pub mod process;
pub mod reporter;
pub mod stream;
pub mod text;
pub mod vars;
