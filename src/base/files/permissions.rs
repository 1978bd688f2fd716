//! Modes and owners. Whatever we create, other users can read and the folder's owner can delete.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;

use walkdir::WalkDir;

pub use self::system::{is_executable, is_root};
pub(super) use self::system::{share_file, share_folder};
use super::time::timestamp;

/// Gives a file that was just written its final time and permissions.
pub fn seal(file: &File, mtime: u64, executable: bool, writable: bool) -> io::Result<()> {
    file.set_modified(timestamp(mtime))?;
    system::set_mode(file, executable, writable)
}

/// Whether a file that should be `executable` is not. Windows has no such permission to lose.
pub fn lost_execute_permission(metadata: &Metadata, executable: bool) -> bool {
    cfg!(unix) && executable && !is_executable(metadata)
}

/// Makes everything in `tree` writable, as far as it can.
pub(super) fn clear_read_only(tree: &Path) {
    for entry in WalkDir::new(tree).into_iter().flatten() {
        let Ok(metadata) = fs::symlink_metadata(entry.path()) else {
            continue;
        };
        let mut permissions = metadata.permissions();
        #[allow(clippy::permissions_set_readonly_false)]
        permissions.set_readonly(false);
        let _ = fs::set_permissions(entry.path(), permissions);
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
    use std::path::Path;

    const ROOT_UID: u32 = 0;

    const ALL_READ: u32 = 0o444;
    const ALL_EXECUTE: u32 = 0o111;
    const OWNER_WRITE: u32 = 0o200;
    const OWNER_EXECUTE: u32 = 0o100;
    const GROUP_AND_OTHERS_READ: u32 = 0o044;
    const GROUP_AND_OTHERS_EXECUTE: u32 = 0o011;

    pub fn is_root() -> bool {
        // SAFETY: geteuid takes nothing and cannot fail.
        let uid = unsafe { libc::geteuid() };
        uid == ROOT_UID
    }

    pub fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & OWNER_EXECUTE != 0
    }

    pub fn set_mode(file: &File, executable: bool, writable: bool) -> io::Result<()> {
        let mut mode = ALL_READ;
        if executable {
            mode |= ALL_EXECUTE;
        }
        if writable {
            mode |= OWNER_WRITE;
        }
        file.set_permissions(Permissions::from_mode(mode))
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
    use std::fs::{File, Metadata};
    use std::io;
    use std::path::Path;

    pub fn is_root() -> bool {
        false
    }

    pub fn is_executable(_metadata: &Metadata) -> bool {
        false
    }

    pub fn set_mode(file: &File, _executable: bool, writable: bool) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(!writable);
        file.set_permissions(permissions)
    }

    pub fn share_file(_path: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn share_folder(_path: &Path) -> io::Result<()> {
        Ok(())
    }
}
