//! Refuses work that would fill the disk, before it starts.

use std::path::Path;

use crate::base::error::{DISK_FULL_HINT, Error, Result};
use crate::base::text;

/// Fails if the disk that `dir` is on, or will be on, is known to have under `needed` bytes free.
pub fn check_space(dir: &Path, needed: u64) -> Result<()> {
    let Some(free) = free_space(dir) else {
        return Ok(());
    };
    if free >= needed {
        return Ok(());
    }
    let message = format!(
        "this install needs about {}, and {} has {} free",
        text::size(needed),
        dir.display(),
        text::size(free)
    );
    Err(Error::machine(message).hint(DISK_FULL_HINT))
}

fn free_space(dir: &Path) -> Option<u64> {
    let existing = dir.ancestors().find(|ancestor| ancestor.exists())?;
    fs4::available_space(existing).ok()
}
