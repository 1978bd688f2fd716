//! The error for an installer that failed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::base::error::Error;
use crate::base::files;
use crate::base::process::{self, Finished};
use crate::catalog::sources;
use crate::request::Context;

/// Says why `program` failed, with the end of what it printed and of each of its logs.
pub fn failure(
    program: &Path,
    why: &str,
    finished: &Finished,
    logs: &[PathBuf],
    context: &Context,
) -> Error {
    let name = files::name_of(program);
    let message = if finished.status.is_some() {
        format!("{name} failed: {why}")
    } else {
        let seconds = context.settings.installer_timeout.as_secs();
        format!("{name} hung, and was stopped after {seconds} s")
    };
    let mut error = finished.explain(Error::machine(message));
    for log in logs {
        let Ok(bytes) = fs::read(log) else {
            continue;
        };
        // A byte-order mark, such as that of UTF-16, overrides the encoding.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        error = error.detail(format!("the end of {}:", files::name_of(log)));
        error.details.extend(process::last_lines(&text));
    }
    let first = &sources().first_redist;
    error.hint(format!(
        "from CUDA {first} on, `source: redist` needs no installer; \
         SETUP_CUDA_INSTALLER_TIMEOUT sets the time limit"
    ))
}
