//! Locks between processes. The system releases them when a process dies, so none goes stale.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use same_file::Handle;
use tracing::debug;

use crate::base::error::{IoResult, Result};
use crate::base::files;

/// The content of a lock file. It shows `prune` that the file is ours.
const MARK: &[u8] = b"setup-cuda lock 1\n";

/// Held until it is dropped.
pub struct Lock {
    file: File,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    Exclusive,
}

impl Lock {
    /// Takes the lock. If another process holds it, calls `on_wait` and blocks until it is free.
    pub fn wait(path: &Path, access: Access, on_wait: &dyn Fn()) -> Result<Self> {
        if let Some(lock) = Self::attempt(path, access)? {
            return Ok(lock);
        }
        on_wait();
        debug!("waiting for the lock {}", path.display());
        let start = Instant::now();
        let file = open(path)?;
        let locked = match access {
            Access::Shared => file.lock_shared(),
            Access::Exclusive => file.lock(),
        };
        locked.cannot("lock", path)?;
        let seconds = start.elapsed().as_secs_f64();
        debug!("got the lock {} after {seconds:.3} s", path.display());
        if is_at(&file, path) {
            return Ok(Self { file });
        }
        Self::wait(path, access, &|| ())
    }

    /// `None` if another process holds the lock.
    pub fn attempt(path: &Path, access: Access) -> Result<Option<Self>> {
        let file = open(path)?;
        let locked = match access {
            Access::Shared => file.try_lock_shared(),
            Access::Exclusive => file.try_lock(),
        };
        match locked {
            Ok(()) if is_at(&file, path) => Ok(Some(Self { file })),
            Ok(()) => Self::attempt(path, access),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).cannot("lock", path),
        }
    }

    /// Lets the program that replaces this process go on holding the lock.
    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        let _ = rustix::io::fcntl_setfd(&self.file, rustix::io::FdFlags::empty());
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Windows can be slow to release the lock of a file that was merely closed.
        let _ = self.file.unlock();
    }
}

/// The last holder may have deleted the file, and a lock on that keeps nobody out.
fn is_at(file: &File, path: &Path) -> bool {
    match (
        file.try_clone().and_then(Handle::from_file),
        Handle::from_path(path),
    ) {
        (Ok(locked), Ok(current)) => locked == current,
        _ => path.exists(),
    }
}

fn open(path: &Path) -> Result<File> {
    files::create_parent(path)?;
    let opened = match files::create(path) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => open_existing(path),
        // The lock works without its mark, as on a full disk.
        created => created.inspect(|mut file| drop(file.write_all(MARK))),
    };
    opened.cannot("create", path)
}

pub(super) fn is_ours(file: &Path) -> bool {
    let has_size = fs::metadata(file).is_ok_and(|found| found.len() == MARK.len() as u64);
    has_size && fs::read(file).is_ok_and(|content| content == MARK)
}

/// NFS locks only files that are open for writing. Another user's file can be opened only for
/// reading, which is enough on other file systems.
fn open_existing(path: &Path) -> io::Result<File> {
    let writable = File::options().read(true).write(true).open(path);
    writable.or_else(|_| File::open(path))
}
