//! Modes and owners. Whatever we create, other users can read and the folder's owner can delete.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

#[cfg(unix)]
pub use self::system::user_and_group;
pub use self::system::{
    is_as_sealed, is_executable, is_ours, is_root, is_untouched_since, is_writable, set_mode,
};
pub(super) use self::system::{share_file, share_folder};
use super::time::timestamp;

/// Gives a file that was just written its final time, and the mode 644 or 755.
pub fn seal(file: &File, mtime: u64, executable: bool) -> io::Result<()> {
    file.set_modified(timestamp(mtime))?;
    system::set_mode(file, executable)
}

pub(super) fn make_writable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, system::writable(fs::metadata(path)?.permissions()))
}

/// Whether a file that should be `executable` is not. Windows has no such permission to lose.
pub fn lost_execute_permission(metadata: &Metadata, executable: bool) -> bool {
    cfg!(unix) && executable && !is_executable(metadata)
}

/// Makes everything in `tree` writable, as far as it can.
pub(super) fn clear_read_only(tree: &Path) {
    for entry in WalkDir::new(tree).into_iter().flatten() {
        if !entry.path_is_symlink() {
            let _ = make_writable(entry.path());
        }
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    use rustix::fs::{Access, access};
    use rustix::process::{getegid, geteuid};

    const ROOT_UID: u32 = 0;

    const OWNER_WRITE: u32 = 0o200;
    const OWNER_EXECUTE: u32 = 0o100;
    const GROUP_AND_OTHERS_READ: u32 = 0o044;
    const GROUP_AND_OTHERS_EXECUTE: u32 = 0o011;

    pub fn is_root() -> bool {
        user_and_group().0 == ROOT_UID
    }

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & OWNER_EXECUTE != 0
    }

    pub fn set_mode(file: &File, executable: bool) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(usual_mode(executable)))
    }

    /// Whether the file has the mode that we give, and no more than `names` hard links. It could
    /// be changed through another one.
    pub fn is_as_sealed(metadata: &Metadata, executable: bool, names: u64) -> bool {
        metadata.mode() & 0o7777 == usual_mode(executable) && metadata.nlink() <= names
    }

    fn usual_mode(executable: bool) -> u32 {
        if executable { 0o755 } else { 0o644 }
    }

    pub fn writable(permissions: Permissions) -> Permissions {
        Permissions::from_mode(permissions.mode() | OWNER_WRITE)
    }

    /// Whether this process's user owns the file.
    pub fn is_ours(metadata: &Metadata) -> bool {
        metadata.uid() == user_and_group().0
    }

    pub fn user_and_group() -> (u32, u32) {
        (geteuid().as_raw(), getegid().as_raw())
    }

    /// Whether we may create `path`, or files in it, without more rights.
    pub fn is_writable(path: &Path) -> bool {
        let existing = path.ancestors().find(|dir| dir.exists());
        existing.is_some_and(|dir| access(dir, Access::WRITE_OK).is_ok())
    }

    /// Whether nothing about the file has changed after `time`. This goes by its ctime, which no
    /// program can set back.
    pub fn is_untouched_since(metadata: &Metadata, time: SystemTime) -> bool {
        let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
        time.duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|time| changed <= time)
    }

    pub fn share_file(path: &Path) -> io::Result<()> {
        share(path, GROUP_AND_OTHERS_READ)
    }

    pub fn share_folder(path: &Path) -> io::Result<()> {
        share(path, GROUP_AND_OTHERS_READ | GROUP_AND_OTHERS_EXECUTE)
    }

    /// A failure to change the mode or owner is ignored, as some file systems have neither.
    fn share(path: &Path, needed_bits: u32) -> io::Result<()> {
        let mode = fs::metadata(path)?.mode();
        if mode & needed_bits != needed_bits {
            let _ = fs::set_permissions(path, Permissions::from_mode(mode | needed_bits));
        }
        if is_root() {
            let _ = give_to_folder_owner(path);
        }
        Ok(())
    }

    /// A container job runs as root, and must leave nothing in the tool cache that the runner's
    /// user cannot use or delete.
    fn give_to_folder_owner(path: &Path) -> io::Result<()> {
        let Some(folder) = path.parent() else {
            return Ok(());
        };
        let folder = fs::metadata(folder)?;
        if folder.uid() == ROOT_UID {
            return Ok(());
        }
        lchown(path, Some(folder.uid()), Some(folder.gid()))
    }
}

#[cfg(not(unix))]
mod system {
    use std::fs::{File, Metadata, Permissions};
    use std::io;
    use std::path::Path;
    use std::time::SystemTime;

    pub fn is_root() -> bool {
        false
    }

    pub fn is_executable(_metadata: &Metadata) -> bool {
        false
    }

    pub fn set_mode(_file: &File, _executable: bool) -> io::Result<()> {
        Ok(())
    }

    #[expect(
        clippy::permissions_set_readonly_false,
        reason = "it is only an attribute here"
    )]
    pub fn writable(mut permissions: Permissions) -> Permissions {
        permissions.set_readonly(false);
        permissions
    }

    pub fn is_as_sealed(metadata: &Metadata, _executable: bool, _names: u64) -> bool {
        !metadata.permissions().readonly()
    }

    pub fn is_ours(_metadata: &Metadata) -> bool {
        true
    }

    pub fn is_writable(_path: &Path) -> bool {
        true
    }

    /// Any program can set the times that the standard library gives here.
    pub fn is_untouched_since(_metadata: &Metadata, _time: SystemTime) -> bool {
        false
    }

    pub fn share_file(_path: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn share_folder(_path: &Path) -> io::Result<()> {
        Ok(())
    }
}
