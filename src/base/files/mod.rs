//! File system calls that need care to be atomic, or to behave alike on Linux and Windows.

mod names;
mod permissions;
mod time;

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

pub use self::names::{join, name_of, unique, user_path};
#[cfg(unix)]
pub use self::permissions::user_and_group;
pub use self::permissions::{
    is_as_sealed, is_executable, is_ours, is_root, is_untouched_since, is_writable,
    lost_execute_permission, seal, set_mode,
};
pub use self::time::{modified_seconds, seconds, timestamp};
use super::budget::locked;
use super::error::{Error, IoResult, Result};

/// Windows' error codes for a file that another process holds open.
const ERROR_ACCESS_DENIED: i32 = 5;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// The pause doubles at each retry, which makes about 20 seconds in all.
const FIRST_PAUSE_IF_HELD: Duration = Duration::from_millis(10);
const RETRIES_IF_HELD: u32 = 11;

const LARGEST_USER_FILE: u64 = 1_000_000;

/// Reads a file that a person saved: UTF-8, or UTF-16 with a byte-order mark as PowerShell writes.
pub fn read_user_file(path: &Path, what: &str) -> Result<String> {
    let shown = path.display();
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(LARGEST_USER_FILE + 1).read_to_end(&mut bytes));
    read.map_err(|cause| {
        Error::request(format!("cannot read the {what} {shown}: {cause}"))
            .hint("check the path; in a workflow, check the repository out first")
    })?;
    if bytes.len() as u64 > LARGEST_USER_FILE {
        let message = format!("the {what} {shown} is larger than the limit of 1 MB");
        return Err(Error::request(message).hint("check that it is the right file"));
    }
    // A byte-order mark overrides the encoding that is named here.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        let error = Error::request(format!("the {what} {shown} is not UTF-8 text"));
        return Err(error.hint("save it as UTF-8"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Creates a folder and those above it. All may read them, as another user may share the store.
pub fn create_dir(path: &Path) -> Result<()> {
    // A new entry takes its owner from its folder, so no other thread may use a new folder before
    // that has its own owner.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = locked(&ONE_AT_A_TIME);

    let missing: Vec<_> = path
        .ancestors()
        .take_while(|dir| !dir.as_os_str().is_empty() && !dir.is_dir())
        .collect();
    for dir in missing.into_iter().rev() {
        let created = fs::create_dir(dir);
        if created.is_err() && dir.is_dir() {
            // Another process has just created it.
            continue;
        }
        created.cannot("create", dir)?;
        permissions::share_folder(dir).cannot("create", dir)?;
    }
    Ok(())
}

pub fn create_parent(path: &Path) -> Result<()> {
    match path.parent() {
        Some(parent) => create_dir(parent),
        None => Ok(()),
    }
}

/// Creates a file that must not exist yet. All may read it.
pub fn create(path: &Path) -> io::Result<File> {
    let file = File::options()
        .read(true)
        .write(true)
        .create_new(true)
        .open(path)?;
    permissions::share_file(path)?;
    Ok(file)
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(not(unix))]
pub fn symlink(_target: &Path, _link: &Path) -> io::Result<()> {
    Err(io::Error::other(
        "a Linux toolkit needs symbolic links, so it must be installed on Linux",
    ))
}

/// Replaces a file so that a reader sees the old content or the new, never a part.
pub fn write_atomic(path: &Path, content: &[u8]) -> Result<()> {
    create_parent(path)?;
    let mut draft_name = path.file_name().unwrap_or_default().to_owned();
    draft_name.push(format!(".{}.tmp", unique()));
    let draft = path.with_file_name(draft_name);

    let outcome = write_and_rename(&draft, path, content);
    if outcome.is_err() {
        let _ = fs::remove_file(&draft);
    }
    outcome
}

fn write_and_rename(draft: &Path, path: &Path, content: &[u8]) -> Result<()> {
    create(draft)
        .and_then(|mut file| file.write_all(content))
        .cannot("write", path)?;
    rename(draft, path)
}

/// Renames. On Windows it waits while a virus scanner holds a new file open.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    let renamed = if cfg!(windows) {
        retry_while_held(|| fs::rename(from, to))
    } else {
        fs::rename(from, to)
    };
    renamed.cannot("move a finished file to", to)
}

/// Removes a file, link or tree. It succeeds if the path does not exist.
pub fn remove(path: &Path) -> Result<()> {
    let Err(cause) = remove_once(path) else {
        return Ok(());
    };
    if matches!(cause.kind(), NotFound | NotADirectory) {
        return Ok(());
    }
    if cfg!(windows) && cause.kind() == PermissionDenied {
        // Older versions of Windows refuse to delete a read-only file.
        permissions::clear_read_only(path);
        return retry_while_held(|| remove_once(path)).cannot("remove", path);
    }
    Err(cause).cannot("remove", path)
}

/// Removes as much of a tree as this user may. Returns whether all of it is gone.
pub fn remove_what_can_be(path: &Path) -> bool {
    if remove_once(path).is_err() && path.is_dir() && !path.is_symlink() {
        let _ = permissions::make_writable(path);
        for child in children(path) {
            remove_what_can_be(&child);
        }
        let _ = fs::remove_dir(path);
    }
    fs::symlink_metadata(path).is_err()
}

fn remove_once(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_file() {
        return fs::remove_file(path);
    }
    // On Windows, a link to a folder is removed as a folder. Its target stays.
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path))
}

/// Repeats `attempt` while it fails because another process holds the file. For Windows only.
fn retry_while_held(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    let mut pause = FIRST_PAUSE_IF_HELD;
    for _ in 0..RETRIES_IF_HELD {
        let outcome = attempt();
        if !outcome.as_ref().is_err_and(is_held) {
            return outcome;
        }
        thread::sleep(pause);
        pause *= 2;
    }
    attempt()
}

fn is_held(cause: &io::Error) -> bool {
    matches!(
        cause.raw_os_error(),
        Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION)
    )
}

/// Whether both paths exist and lead to the same place.
pub fn is_same(left: &Path, right: &Path) -> bool {
    same_file::is_same_file(left, right).unwrap_or(false)
}

/// The entries of a folder, sorted; none if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(dir) else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A folder that is deleted when this is dropped, so that unfinished work leaves nothing behind.
pub struct ScratchDir {
    path: PathBuf,
    marker: Option<PathBuf>,
}

impl ScratchDir {
    /// Makes an empty folder, clearing what a killed run left there. The caller holds its lock.
    pub fn new(path: PathBuf) -> Result<Self> {
        Self { path, marker: None }.emptied()
    }

    /// Like [`Self::new`], with an empty file at `marker` for as long as the folder exists.
    pub fn marked(path: PathBuf, marker: PathBuf) -> Result<Self> {
        create_parent(&marker)?;
        if !marker.exists() {
            create(&marker).cannot("create", &marker)?;
        }
        let marker = Some(marker);
        Self { path, marker }.emptied()
    }

    fn emptied(self) -> Result<Self> {
        remove(&self.path)?;
        create_dir(&self.path)?;
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for ScratchDir {
    fn drop(&mut self) {
        if remove(&self.path).is_ok()
            && let Some(marker) = &self.marker
        {
            let _ = remove(marker);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_held_file_is_waited_for() {
        let mut attempts = 0;
        let outcome = retry_while_held(|| {
            attempts += 1;
            if attempts < 3 {
                return Err(io::Error::from_raw_os_error(ERROR_SHARING_VIOLATION));
            }
            Ok(())
        });
        assert!(outcome.is_ok());
        assert_eq!(attempts, 3);
    }

    #[test]
    fn another_failure_is_not_retried() {
        let mut attempts = 0;
        let outcome = retry_while_held(|| {
            attempts += 1;
            Err(NotFound.into())
        });
        assert!(outcome.is_err());
        assert_eq!(attempts, 1);
    }
}
