//! Builds paths and file names. Nothing here changes the disk.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use crate::base::error::{Error, Result};

/// Joins a `/`-separated path to a folder, with this system's separators.
pub fn join(dir: &Path, relative: &str) -> PathBuf {
    let mut path = dir.to_owned();
    path.extend(relative.split('/').filter(|part| !part.is_empty()));
    path
}

/// The last part of a path, or an empty string if it has none.
pub fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// A name that no other process or call uses, even in another container.
pub fn unique() -> String {
    let random = RandomState::new().hash_one(SystemTime::now());
    format!("{random:016x}")
}

/// Makes the path that a user typed absolute. `input` names the input for an error.
pub fn user_path(input: &str, typed: &str) -> Result<PathBuf> {
    let absolute = path::absolute(expand_tilde(typed))
        .map_err(|cause| Error::request(format!("`{input}` is not a usable path: {cause}")))?;
    // This removes a trailing separator.
    Ok(absolute.components().collect())
}

/// No shell expands a `~` in a workflow's input.
fn expand_tilde(typed: &str) -> PathBuf {
    let below_home = if typed == "~" {
        Some("")
    } else {
        typed.strip_prefix("~/").or(typed.strip_prefix("~\\"))
    };
    if let Some(below_home) = below_home
        && let Some(home) = env::home_dir()
    {
        return home.join(below_home);
    }
    PathBuf::from(typed)
}
