//! How a folder's file system is mounted.

use std::path::Path;

/// Whether programs in `dir` cannot be run, nor its libraries loaded.
#[cfg(target_os = "linux")]
pub fn is_noexec(dir: &Path) -> bool {
    use rustix::fs::{StatVfsMountFlags, statvfs};
    statvfs(dir).is_ok_and(|status| status.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

#[cfg(not(target_os = "linux"))]
pub fn is_noexec(_dir: &Path) -> bool {
    false
}
