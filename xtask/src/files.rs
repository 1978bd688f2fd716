//! Files that tasks make, and the dev dir that holds them between runs.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

/// The folder of fixtures and tools. It is outside the checkout, so that a new checkout reuses it.
pub fn dev_dir() -> Result<PathBuf> {
    let dir = match env::var_os("SETUP_CUDA_DEV_DIR") {
        Some(dir) => PathBuf::from(dir),
        None => {
            let home = env::home_dir().context("no home folder")?;
            home.join(".cache/setup-cuda-dev")
        }
    };
    fs::create_dir_all(&dir)?;
    Ok(dir)
}

/// A temporary folder on the same disk as the fixtures.
pub fn scratch_dir() -> Result<TempDir> {
    Ok(TempDir::with_prefix_in("scratch-", dev_dir()?)?)
}

/// Returns `<dev dir>/<name>`, filled by `fill` unless an earlier run finished doing so.
pub fn cached_dir(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let dir = dev_dir()?.join(name);
    let done_marker = dev_dir()?.join(format!("{name}.done"));
    let _lock = lock(name)?;
    if done_marker.exists() && dir.exists() {
        return Ok(dir);
    }
    eprintln!("preparing {name}");
    if dir.exists() {
        fs::remove_dir_all(&dir)?;
    }
    fs::create_dir_all(&dir)?;
    fill(&dir)?;
    fs::write(done_marker, "")?;
    Ok(dir)
}

/// Waits for a lock that excludes other xtask processes. Dropping the file releases it.
pub fn lock(name: &str) -> Result<File> {
    let file_name = format!("{}.lock", name.replace('/', "-"));
    let file = File::create(dev_dir()?.join(file_name))?;
    file.lock()?;
    Ok(file)
}

/// Writes a file and the folders above it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// Creates the folders above `path`.
pub fn create_parent(path: &Path) -> Result<()> {
    fs::create_dir_all(path.parent().context("no parent folder")?)?;
    Ok(())
}
