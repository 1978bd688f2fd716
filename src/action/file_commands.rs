//! The files through which a step talks to the runner. No value can add a record of its own.

use std::fs::File;
use std::io::Write;

use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::base::vars::Vars;

pub struct FileCommands<'a> {
    vars: &'a Vars,
}

impl<'a> FileCommands<'a> {
    pub fn new(vars: &'a Vars) -> Self {
        Self { vars }
    }

    pub fn set_output(&self, name: &str, value: &str) -> Result<()> {
        self.append_record("GITHUB_OUTPUT", name, value.as_bytes())
    }

    pub fn export_variable(&self, name: &str, value: &[u8]) -> Result<()> {
        self.append_record("GITHUB_ENV", name, value)
    }

    /// The post step gets the value in the variable `STATE_{name}`.
    pub fn save_state(&self, name: &str, value: &str) -> Result<()> {
        self.append_record("GITHUB_STATE", name, value.as_bytes())
    }

    /// Puts a folder at the front of `PATH`.
    pub fn prepend_path(&self, dir: &str) -> Result<()> {
        if dir.contains(['\r', '\n']) {
            return Err(Error::request(format!("{dir} cannot go in PATH"))
                .hint("choose a folder without a line break in its path"));
        }
        self.append("GITHUB_PATH", format!("{dir}\n"))
    }

    pub fn add_summary(&self, markdown: &str) -> Result<()> {
        self.append("GITHUB_STEP_SUMMARY", markdown)
    }

    /// The format has no escapes, so the value goes between two random delimiters.
    fn append_record(&self, variable: &str, name: &str, value: &[u8]) -> Result<()> {
        let delimiter = format!("setup-cuda-{}{}", files::unique(), files::unique());
        let start = format!("{name}<<{delimiter}\n");
        let end = format!("\n{delimiter}\n");
        self.append(variable, [start.as_bytes(), value, end.as_bytes()].concat())
    }

    /// Appends to the file that `variable` names. Outside a runner there is none.
    fn append(&self, variable: &str, text: impl AsRef<[u8]>) -> Result<()> {
        let Some(path) = self.vars.path(variable) else {
            return Ok(());
        };
        let mut file = File::options()
            .append(true)
            .create(true)
            .open(&path)
            .cannot("write", &path)?;
        file.write_all(text.as_ref()).cannot("write", &path)
    }
}
