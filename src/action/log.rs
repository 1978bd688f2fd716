//! The job's log. Only this file writes workflow commands, and no other text can act as one.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use crate::base::budget::locked;
use crate::base::error::Error;
use crate::base::reporter::Reporter;
use crate::base::text;

/// The step's warnings so far, for the job summary.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct Log;

impl Log {
    /// Folds what `work` prints under `title`.
    pub fn group<T>(&self, title: &str, work: impl FnOnce() -> T) -> T {
        write_command("group", title);
        let result = work();
        write_command("endgroup", "");
        result
    }

    pub fn add_problem_matcher(&self, file: &Path) {
        write_command("add-matcher", &file.to_string_lossy());
    }

    pub fn warnings(&self) -> Vec<String> {
        locked(&WARNINGS).clone()
    }

    /// Unlike `info`, this also shows on the run's summary page.
    pub fn notice(&self, message: &str) {
        write_command("notice", &text::message(message));
    }

    pub fn error(&self, error: &Error) {
        write_command("error", &error.lines().join("\n"));
    }
}

impl Reporter for Log {
    fn info(&self, message: &str) {
        write_line(&text::message(message));
    }

    fn warn(&self, message: &str) {
        write_command("warning", &text::message(message));
        locked(&WARNINGS).push(message.to_owned());
    }
}

fn write_command(name: &str, data: &str) {
    let escaped = data
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
        .replace("##[", "## [");
    write_line(&format!("::{name}::{escaped}"));
}

fn write_line(line: &str) {
    // A log that cannot be written is no reason to stop.
    let _ = writeln!(io::stdout().lock(), "{line}");
}
