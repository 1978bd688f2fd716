//! Locks between processes. The system releases them when a process dies, so none goes stale.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use crate::base::error::{IoResult, Result};
use crate::base::files;

pub struct Lock(File);

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    Exclusive,
}

impl Lock {
    /// Calls `waiting` first if another process is in the way.
    pub fn wait(path: &Path, access: Access, waiting: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::attempt(path, access)? {
            return Ok(lock);
        }
        waiting();
        let file = open(path)?;
        let locked = if access == Access::Shared {
            file.lock_shared()
        } else {
            file.lock()
        };
        locked.map(|()| Self(file)).cannot("lock", path)
    }

    pub fn attempt(path: &Path, access: Access) -> Result<Option<Self>> {
        let file = open(path)?;
        match if access == Access::Shared {
            file.try_lock_shared()
        } else {
            file.try_lock()
        } {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).cannot("lock", path),
        }
    }

    /// Keeps the lock held by the program that this process turns into.
    #[cfg(unix)]
    pub fn keep_across_exec(&self) {
        // SAFETY: the descriptor is open, and only its close-on-exec flag changes.
        unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(&self.0), libc::F_SETFD, 0) };
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Windows may otherwise take a while to notice.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    files::create_parent(path)?;
    let opened = files::create(path).or_else(|cause| match cause.kind() {
        // NFS wants a writable file; another user's can only be read, which is enough elsewhere.
        io::ErrorKind::AlreadyExists => File::options()
            .read(true)
            .write(true)
            .open(path)
            .or_else(|_| File::open(path)),
        _ => Err(cause),
    });
    opened.cannot("create", path)
}
