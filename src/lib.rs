//! Installs a verified CUDA toolkit, in GitHub Actions or from a terminal.
//!
//! The interface is the `setup-cuda` program. ARCHITECTURE.md maps the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod action;
mod budget;
mod cache;
mod catalog;
mod cli;
mod context;
mod error;
mod fetch;
mod files;
#[cfg(fuzzing)]
pub mod fuzz;
mod machine;
mod outputs;
mod plan;
mod process;
mod replica;
mod reporter;
mod request;
mod setup;
mod source;
mod store;
mod supply;
mod text;
mod toolkit;
mod unpack;
mod vars;

/// Runs the program with this process's arguments and environment.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
