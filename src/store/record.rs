//! The JSON files that describe store entries, toolkits and mirrors. Each carries its format's version.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::files;

const FORMAT: u32 = 1;

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    content: T,
}

/// `None` if the file is missing or damaged. One from a later release is an error, so that what
/// it describes is not taken for rubbish and replaced.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Ok(bytes) = std::fs::read(path) else {
        return Ok(None);
    };
    if let Ok(Versioned {
        format: FORMAT,
        content,
    }) = serde_json::from_slice(&bytes)
    {
        return Ok(Some(content));
    }
    match serde_json::from_slice(&bytes) {
        Ok(Header { format }) if format > FORMAT => Err(Error::machine(format!(
            "{} was written by a newer setup-cuda",
            path.display()
        ))
        .hint("upgrade setup-cuda, or choose another folder")),
        _ => Ok(None),
    }
}

pub fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(&Versioned {
        format: FORMAT,
        content,
    });
    files::write_atomic(
        path,
        &json.map_err(|cause| Error::io("write", path, cause.into()))?,
    )
}
