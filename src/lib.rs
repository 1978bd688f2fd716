//! Installs a verified CUDA toolkit, in GitHub Actions or from a terminal.
//!
//! The interface is the `setup-cuda` program. ARCHITECTURE.md maps the modules.

#![cfg_attr(
    not(test),
    warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod action;
mod base;
mod binary;
mod cache;
mod catalog;
mod cli;
mod compiler_cache;
mod fetch;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod index;
mod launcher;
mod library;
mod machine;
mod model;
mod ops;
mod request;
mod select;
mod source;
mod store;
mod stubs;
mod toolkit;
mod unpack;

use std::env::args_os;
use std::process::ExitCode;

use crate::base::vars::Vars;
use crate::base::{budget, process};

/// Runs the program with this process's arguments and environment.
pub fn main() -> ExitCode {
    let vars = Vars::from_process();
    if let Some(code) = launcher::main(&vars) {
        return code;
    }
    process::end_children_on_signals();
    budget::share_one_heap_if_limited();
    // The shim runs `setup-cuda action STEP`.
    let first_argument = args_os().nth(1).unwrap_or_default();
    if first_argument == "action" {
        return action::main(args_os().skip(1), &vars);
    }
    cli::main(args_os(), &vars)
}
