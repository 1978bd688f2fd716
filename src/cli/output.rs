//! Results on standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::text;

/// Writes a line as it is. A reader that has seen enough, such as `head`, is no error.
pub fn print(line: impl Display) -> Result<()> {
    print_bytes(line.to_string().as_bytes())
}

/// Like [`print`], for a line that may not be UTF-8.
pub fn print_bytes(line: &[u8]) -> Result<()> {
    match io::stdout().lock().write_all(&[line, b"\n"].concat()) {
        Ok(()) => Ok(()),
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(cause) => Err(Error::machine(format!("cannot write the result: {cause}"))),
    }
}

/// Writes a line that may hold text from outside.
pub fn print_text(line: &str) -> Result<()> {
    print(text::printable(line))
}

/// Writes indented JSON.
pub fn print_json(value: &Value) -> Result<()> {
    print(without_workflow_commands(&format!("{value:#}")))
}

pub fn print_json_line(value: &Value) -> Result<()> {
    print(without_workflow_commands(&value.to_string()))
}

/// A runner acts on `##[` anywhere in a line. The escape leaves the JSON's value as it is.
fn without_workflow_commands(json: &str) -> String {
    json.replace("##[", "#\\u0023[")
}

pub fn date(time: SystemTime) -> String {
    let time = DateTime::<Utc>::from(time);
    time.format("%Y-%m-%dT%H:%M:%SZ").to_string()
}
