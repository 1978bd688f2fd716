//! The files through which a step talks to the runner. They have no escapes, so values are fenced.

use std::io::Write;

use crate::base::error::{Error, IoResult, Result};
use crate::base::files;
use crate::base::vars::Vars;

pub struct FileCommands<'a>(pub &'a Vars);

impl FileCommands<'_> {
    /// Appends to the file that `variable` names. Outside a runner there is none.
    pub fn append(&self, variable: &str, text: &str) -> Result<()> {
        let Some(path) = self.0.path(variable) else {
            return Ok(());
        };
        let file = std::fs::File::options()
            .append(true)
            .create(true)
            .open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .cannot("write", &path)
    }

    pub fn record(&self, variable: &str, name: &str, value: &str) -> Result<()> {
        let fence = format!("setup-cuda-{}{}", files::unique(), files::unique());
        self.append(variable, &format!("{name}<<{fence}\n{value}\n{fence}\n"))
    }

    pub fn add_path(&self, dir: &str) -> Result<()> {
        if dir.contains(['\r', '\n']) {
            return Err(Error::request(format!("{dir} cannot go in PATH"))
                .hint("choose a folder without a line break in its path"));
        }
        self.append("GITHUB_PATH", &format!("{dir}\n"))
    }
}
