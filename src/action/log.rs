//! The job's log. Only this file writes workflow commands, and all other text is made inert.

use std::io::Write;

use crate::base::error::Error;
use crate::base::reporter::Reporter;
use crate::base::text;

pub struct Log;

impl Log {
    fn line(&self, line: &str) {
        let _ = writeln!(std::io::stdout().lock(), "{line}");
    }

    pub(super) fn command(&self, name: &str, data: &str) {
        let data = data
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
            .replace("##[", "## [");
        self.line(&format!("::{name}::{data}"));
    }

    pub(super) fn group<T>(&self, title: &str, work: impl FnOnce() -> T) -> T {
        self.command("group", title);
        let result = work();
        self.command("endgroup", "");
        result
    }

    pub fn error(&self, error: &Error) {
        self.command("error", &error.lines().join("\n"));
    }
}

impl Reporter for Log {
    fn info(&self, message: &str) {
        self.line(&text::printable(message));
    }

    fn warn(&self, message: &str) {
        self.command("warning", &text::printable(message));
    }
}
