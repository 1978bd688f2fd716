//! Reads the simple kinds of input: text, booleans and folders.

use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text;
use crate::base::vars::LIST_SEPARATOR;

const LONGEST_INPUT: usize = 10_000;

/// Refuses an input that later errors should not repeat. Parsing may cut a URL into pieces that no
/// longer look like secrets.
pub fn check_input(name: &str, typed: &str) -> Result<()> {
    if typed.len() > LONGEST_INPUT {
        let message = format!("`{name}` is longer than the limit of {LONGEST_INPUT} bytes");
        return Err(Error::request(message).hint("check that it is not given a file's content"));
    }
    let mut lines = typed.lines().filter_map(|line| line.split(" #").next());
    let has_secrets =
        lines.any(|line| !line.starts_with('#') && text::has_secrets(text::unquoted(line)));
    if has_secrets && !["mirror", "cudnn-archive"].contains(&name) {
        let error = Error::request(format!("`{name}` takes no URL"));
        return Err(error.hint("only `mirror` and `cudnn-archive` do"));
    }
    Ok(())
}

/// An input's value, unless it is blank: a runner passes an input that was not set as empty.
pub fn non_empty(input: &Option<String>) -> Option<&str> {
    let value = text::unquoted(input.as_deref()?);
    if value.is_empty() { None } else { Some(value) }
}

pub fn optional_boolean(name: &str, input: &Option<String>) -> Result<Option<bool>> {
    let Some(typed) = non_empty(input) else {
        return Ok(None);
    };
    match text::as_boolean(typed) {
        Some(value) => Ok(Some(value)),
        None => Err(Error::request(format!(
            "`{name}` must be true or false, not `{typed}`"
        ))),
    }
}

pub fn boolean(name: &str, input: &Option<String>, default: bool) -> Result<bool> {
    Ok(optional_boolean(name, input)?.unwrap_or(default))
}

/// A folder whose subfolders will go into `PATH` and similar lists, which have no escapes.
pub fn folder(name: &str, typed: &str) -> Result<PathBuf> {
    let path = user_path(name, typed)?;
    let text = path.to_string_lossy();
    if text.contains(LIST_SEPARATOR) || text.contains(char::is_control) {
        let hint =
            format!("choose a folder without `{LIST_SEPARATOR}` or a line break in its path");
        return Err(Error::request(format!("`{name}` cannot go in PATH: {text}")).hint(hint));
    }
    Ok(path)
}
