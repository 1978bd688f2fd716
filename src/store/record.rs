//! The JSON files that describe store entries, toolkits and mirrors.
//!
//! Each carries its format's version, so a later release's file is never taken for a damaged one.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files;

/// The version that each kind of record starts with.
pub const FORMAT: u32 = 1;

/// The part that every format has.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    content: T,
}

/// `None` if the file is missing or damaged. A file from a later release is an error, so that
/// what it describes is not replaced.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_up_to(FORMAT, path)
}

/// Like [`read`], for a record whose formats up to the `newest` all parse as `T`.
pub fn read_up_to<T: DeserializeOwned>(newest: u32, path: &Path) -> Result<Option<T>> {
    let Ok(bytes) = fs::read(path) else {
        return Ok(None);
    };
    if let Ok(record) = serde_json::from_slice::<Versioned<T>>(&bytes)
        && (FORMAT..=newest).contains(&record.format)
    {
        return Ok(Some(record.content));
    }
    if let Ok(header) = serde_json::from_slice::<Header>(&bytes)
        && header.format > FORMAT
    {
        let message = format!("{} was written by a newer setup-cuda", path.display());
        return Err(Error::machine(message).hint("upgrade setup-cuda, or choose another folder"));
    }
    Ok(None)
}

pub fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    write_as(FORMAT, path, content)
}

pub fn write_as(format: u32, path: &Path, content: &impl Serialize) -> Result<()> {
    let record = Versioned { format, content };
    let json = serde_json::to_vec(&record);
    let json = json.map_err(|cause| Error::io("write", path, cause.into()))?;
    files::write_atomic(path, &json)
}
