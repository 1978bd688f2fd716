//! The JSON files that describe store entries, toolkits and mirrors.
//!
//! Each carries its format's version, so a later release's file is never taken for a damaged one.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files;

pub trait Record: Serialize + DeserializeOwned {
    /// The version that is written. Every earlier one must still parse as this type.
    const FORMAT: u32;
}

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
pub fn read<T: Record>(path: &Path) -> Result<Option<T>> {
    let Ok(bytes) = fs::read(path) else {
        return Ok(None);
    };
    if let Ok(record) = serde_json::from_slice::<Versioned<T>>(&bytes)
        && (1..=T::FORMAT).contains(&record.format)
    {
        return Ok(Some(record.content));
    }
    if let Ok(header) = serde_json::from_slice::<Header>(&bytes)
        && header.format > T::FORMAT
    {
        let message = format!("{} was written by a newer setup-cuda", path.display());
        return Err(Error::machine(message).hint("upgrade setup-cuda, or choose another folder"));
    }
    Ok(None)
}

pub fn write<T: Record>(path: &Path, content: &T) -> Result<()> {
    let format = T::FORMAT;
    let record = Versioned { format, content };
    let json = serde_json::to_vec(&record);
    let json = json.map_err(|cause| Error::io("write", path, cause.into()))?;
    files::write_atomic(path, &json)
}
