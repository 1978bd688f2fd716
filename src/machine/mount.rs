//! How a folder's file system is mounted.

use std::path::Path;

/// Whether programs in `dir` cannot be run, nor its libraries loaded.
#[cfg(target_os = "linux")]
pub fn is_noexec(dir: &Path) -> bool {
    use std::ffi::CString;
    use std::os::unix::ffi::OsStrExt;

    let Ok(path) = CString::new(dir.as_os_str().as_bytes()) else {
        return false;
    };
    // SAFETY: the struct holds only integers, so zeros are a valid value.
    let mut status: libc::statvfs = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are valid during the call, and the path ends in a NUL.
    let result = unsafe { libc::statvfs(path.as_ptr(), &mut status) };
    result == 0 && status.f_flag & libc::ST_NOEXEC != 0
}

#[cfg(not(target_os = "linux"))]
pub fn is_noexec(_dir: &Path) -> bool {
    false
}
