//! Reads the simple kinds of input: text, booleans and folders.

use std::path::PathBuf;

use crate::base::error::{Error, Result};
use crate::base::files::user_path;
use crate::base::text;
use crate::base::vars::LIST_SEPARATOR;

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
