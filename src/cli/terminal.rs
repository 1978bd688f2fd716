//! Progress on standard error: bars on a terminal, and plain lines anywhere else.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::base::budget::locked;
use crate::base::error::Error;
use crate::base::log;
use crate::base::reporter::{PackageReport, Reporter};
use crate::base::text;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub struct Terminal {
    /// It draws nothing unless standard error is a terminal.
    display: MultiProgress,
    bars: Mutex<HashMap<String, ProgressBar>>,
}

impl Terminal {
    pub fn new() -> Self {
        // Bars would draw over the lines of the debug log.
        let target = if log::is_on() {
            ProgressDrawTarget::hidden()
        } else {
            ProgressDrawTarget::stderr()
        };
        Self {
            display: MultiProgress::with_draw_target(target),
            bars: Mutex::default(),
        }
    }

    fn line(&self, line: &str) {
        let _ = self
            .display
            .suspend(|| writeln!(std::io::stderr().lock(), "{line}"));
    }

    pub fn error(&self, error: &Error) {
        locked(&self.bars).clear();
        self.line(&format!("error: {}", error.lines().join("\n")));
    }
}

impl Reporter for Terminal {
    fn info(&self, message: &str) {
        self.line(&text::message(message));
    }

    fn warn(&self, message: &str) {
        self.line(&format!("warning: {}", text::message(message)));
    }

    fn started(&self, package: &str, size: Option<u64>) {
        if self.display.is_hidden() {
            return;
        }
        let Some(bar) = new_bar(package, size) else {
            return;
        };
        let bar = self.display.add(bar);
        bar.enable_steady_tick(REDRAW_INTERVAL);
        locked(&self.bars).insert(package.to_owned(), bar);
    }

    fn advanced(&self, package: &str, bytes: u64) {
        if let Some(bar) = locked(&self.bars).get(package) {
            bar.inc(bytes);
        }
    }

    fn finished(&self, report: &PackageReport) {
        locked(&self.bars).remove(&report.name);
        self.info(&report.describe());
    }
}

/// A bar, or a spinner if the size is unknown. It clears itself when it is dropped.
fn new_bar(package: &str, size: Option<u64>) -> Option<ProgressBar> {
    let template = match size {
        Some(_) => {
            "{prefix:20} [{wide_bar}] {decimal_bytes:>9} of {decimal_total_bytes:9} \
             {decimal_bytes_per_sec:>11} {eta:>3} left"
        }
        None => "{prefix:20} {spinner} {elapsed}",
    };
    let style = ProgressStyle::with_template(template).ok()?;
    // It stays hidden until it is added to the display.
    let bar = ProgressBar::with_draw_target(size, ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> "))
        .with_prefix(package.to_owned())
        .with_finish(ProgressFinish::AndClear);
    Some(bar)
}
