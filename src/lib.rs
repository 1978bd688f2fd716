//! Installs a verified CUDA toolkit, in GitHub Actions or from a terminal.
//!
//! The interface is the `setup-cuda` program. ARCHITECTURE.md maps the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod action;
mod base;
mod cache;
mod catalog;
mod cli;
mod fetch;
#[cfg(fuzzing)]
pub mod fuzz;
mod index;
mod library;
mod machine;
mod model;
mod ops;
mod request;
mod select;
mod source;
mod store;
mod toolkit;
mod unpack;

use std::process::ExitCode;

use crate::base::process;
use crate::base::vars::Vars;

/// Runs the program with this process's arguments and environment.
pub fn main() -> ExitCode {
    process::end_children_on_signals();
    let vars = Vars::from_process();
    // The shim runs `setup-cuda action STEP`.
    if std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "action")
    {
        return action::main(std::env::args_os().skip(1), &vars);
    }
    cli::main(std::env::args_os(), &vars)
}
