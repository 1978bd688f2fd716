//! File system calls that need care to be atomic, or to behave alike on Linux and Windows.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::budget::locked;
use super::error::Error;
use super::error::{IoResult, Result};

/// Creates a folder and those above it. All may read them, as another user may share the store.
pub fn create_dir(path: &Path) -> Result<()> {
    // A folder must have its owner before another thread makes something in it.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = locked(&ONE_AT_A_TIME);
    let missing: Vec<_> = path
        .ancestors()
        .take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir())
        .collect();
    missing
        .into_iter()
        .rev()
        .try_for_each(|dir| match fs::create_dir(dir) {
            Err(_) if dir.is_dir() => Ok(()),
            created => created
                .and_then(|()| share(dir, 0o055))
                .cannot("create", dir),
        })
}

/// Creates a file that must not exist yet.
pub fn create(path: &Path) -> io::Result<File> {
    let file = File::options()
        .read(true)
        .write(true)
        .create_new(true)
        .open(path)?;
    share(path, 0o044).map(|()| file)
}

/// Lets others read `path`. What root makes in another user's folder goes to that user: a
/// container job must leave nothing in the tool cache that the runner cannot use or delete.
#[cfg(unix)]
fn share(path: &Path, readable: u32) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
    let mode = fs::metadata(path)?.mode();
    if mode & readable != readable {
        // Some file systems have no modes or owners, and work without them.
        let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode | readable));
    }
    if let Some(parent) = path
        .parent()
        .filter(|_| is_root())
        .and_then(|dir| fs::metadata(dir).ok())
        && parent.uid() != 0
    {
        let _ = lchown(path, Some(parent.uid()), Some(parent.gid()));
    }
    Ok(())
}

#[cfg(not(unix))]
fn share(_path: &Path, _readable: u32) -> io::Result<()> {
    Ok(())
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    // SAFETY: geteuid takes nothing and cannot fail.
    return unsafe { libc::geteuid() } == 0;
    #[cfg(not(unix))]
    false
}

pub fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), create_dir)
}

/// Removes a file, link or tree. That it is not there is no error.
pub fn remove(path: &Path) -> Result<()> {
    let attempt = || match fs::symlink_metadata(path)?.is_file() {
        true => fs::remove_file(path),
        false => fs::remove_dir_all(path),
    };
    match attempt() {
        Err(cause)
            if matches!(
                cause.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(())
        }
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied && cfg!(windows) => {
            clear_read_only(path);
            retry_while_held(true, attempt).cannot("remove", path)
        }
        other => other.cannot("remove", path),
    }
}

/// Older versions of Windows refuse to delete a read-only file.
fn clear_read_only(tree: &Path) {
    for item in walkdir::WalkDir::new(tree).into_iter().flatten() {
        if let Ok(mut permissions) =
            fs::symlink_metadata(item.path()).map(|found| found.permissions())
        {
            #[allow(clippy::permissions_set_readonly_false)]
            permissions.set_readonly(false);
            let _ = fs::set_permissions(item.path(), permissions);
        }
    }
}

/// Renames, waiting out a virus scanner that holds a new file open on Windows.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    retry_while_held(cfg!(windows), || fs::rename(from, to)).cannot("move a finished file to", to)
}

fn retry_while_held(windows: bool, mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    for pause in (0..11).map(|round| Duration::from_millis(10 << round)) {
        match attempt() {
            Err(cause)
                if windows
                    && matches!(
                        cause.raw_os_error(),
                        Some(ACCESS_DENIED | SHARING_VIOLATION)
                    ) =>
            {
                std::thread::sleep(pause);
            }
            other => return other,
        }
    }
    attempt()
}

/// Replaces a file so that a reader sees the old content or the new, never a part.
pub fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    create_parent(path)?;
    let mut name = path.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{}.tmp", unique()));
    let draft = path.with_file_name(name);
    let written = create(&draft)
        .and_then(|mut file| file.write_all(content))
        .cannot("write", path);
    written
        .and_then(|()| rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

/// A name that no other process or call uses, even in another container.
pub fn unique() -> String {
    use std::hash::BuildHasher;
    format!(
        "{:016x}",
        std::hash::RandomState::new().hash_one(SystemTime::now())
    )
}

pub fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .map_or(0, |since| since.as_secs())
}

pub fn timestamp(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.min(u32::MAX.into()))
}

/// Gives a file that was just written its final time and permissions.
pub fn seal(file: &File, mtime: u64, executable: bool, writable: bool) -> io::Result<()> {
    file.set_modified(timestamp(mtime))?;
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        fs::Permissions::from_mode(
            if executable { 0o555 } else { 0o444 } | if writable { 0o200 } else { 0 },
        )
    };
    #[cfg(not(unix))]
    let permissions = {
        let _ = executable;
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(!writable);
        permissions
    };
    file.set_permissions(permissions)
}

/// Whether the file lost a permission to run that it should have.
pub fn lost_execute_permission(metadata: &fs::Metadata, executable: bool) -> bool {
    #[cfg(unix)]
    return executable
        && std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 == 0;
    #[cfg(not(unix))]
    {
        let _ = (metadata, executable);
        false
    }
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    {
        let _ = (target, link);
        Err(io::Error::other(
            "a Linux toolkit needs symbolic links, so it must be installed on Linux",
        ))
    }
}

/// Joins a `/`-separated path to a folder, with this system's separators.
pub fn join(dir: &Path, relative: &str) -> PathBuf {
    let mut path = dir.to_owned();
    path.extend(relative.split('/').filter(|part| !part.is_empty()));
    path
}

/// The entries of a folder, in order; none if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Deletes a path when dropped, so that work that was not committed undoes itself.
pub struct ScratchDir(PathBuf);

impl ScratchDir {
    /// Makes an empty folder, clearing what a killed run left there. The caller holds its lock.
    pub fn new(path: PathBuf) -> Result<Self> {
        remove(&path)?;
        create_dir(&path)?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}

/// An absolute path. A workflow's `~` reaches us unexpanded.
pub fn user_path(input: &str, typed: &str) -> Result<PathBuf> {
    let below_home = typed
        .strip_prefix("~/")
        .or(typed.strip_prefix("~\\"))
        .or((typed == "~").then_some(""));
    let expanded = below_home
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or(typed.into());
    let absolute = std::path::absolute(expanded);
    let absolute = absolute
        .map_err(|cause| Error::request(format!("`{input}` is not a usable path: {cause}")))?;
    Ok(absolute.components().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_file_is_waited_for_on_windows_only() {
        for (windows, expected_attempts) in [(true, 3), (false, 1)] {
            let mut attempts = 0;
            let result = retry_while_held(windows, || {
                attempts += 1;
                if attempts < 3 {
                    Err(io::Error::from_raw_os_error(32))
                } else {
                    Ok(())
                }
            });
            assert_eq!((result.is_ok(), attempts), (windows, expected_attempts));
        }
    }
}
