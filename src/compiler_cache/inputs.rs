//! Hashes a call's files, and notices one that changes while the call runs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use blake3::{Hash, Hasher};

use super::steps::{StepKind, Steps};

/// Within this time of a change, another may leave a file's times as they are.
const COARSEST_CLOCK: Duration = Duration::from_secs(2);
const SEARCH_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// What changes whenever a file or a folder does.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// Unlike the other time, this one is not kept by a program that copies or unpacks the file.
    changed: Option<SystemTime>,
    /// Tells the file from another that takes its place.
    identity: u64,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        let (changed, identity) = change_time_and_identity(path, &metadata);
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            changed,
            identity,
        })
    }

    /// Whether any change since `time` would show in it.
    pub fn is_settled_at(&self, time: SystemTime) -> bool {
        let latest = if cfg!(unix) {
            self.changed
        } else {
            self.changed.max(self.modified)
        };
        latest.is_some_and(|latest| latest + COARSEST_CLOCK < time)
    }
}

#[cfg(unix)]
fn change_time_and_identity(_path: &Path, metadata: &Metadata) -> (Option<SystemTime>, u64) {
    use std::os::unix::fs::MetadataExt;
    let seconds = u64::try_from(metadata.ctime()).unwrap_or(0);
    let since_1970 = Duration::new(seconds, u32::try_from(metadata.ctime_nsec()).unwrap_or(0));
    (
        SystemTime::UNIX_EPOCH.checked_add(since_1970),
        metadata.ino(),
    )
}

#[cfg(windows)]
fn change_time_and_identity(path: &Path, metadata: &Metadata) -> (Option<SystemTime>, u64) {
    use std::os::windows::fs::MetadataExt;
    // FAT has no change time.
    let changed = change_time(path).or(metadata.created().ok());
    (changed, metadata.creation_time())
}

/// Stable Rust's `Metadata` lacks this time on Windows.
#[cfg(windows)]
fn change_time(path: &Path) -> Option<SystemTime> {
    use std::os::windows::{fs::OpenOptionsExt, io::AsRawHandle};
    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES, FileBasicInfo,
        GetFileInformationByHandleEx,
    };
    /// Windows counts ticks of 100 ns from 1601.
    const TICKS_BEFORE_1970: u64 = 116_444_736_000_000_000;

    // Opened so, it may be a folder, or a file that another program has locked.
    let file = File::options()
        .access_mode(FILE_READ_ATTRIBUTES)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
        .open(path)
        .ok()?;
    let mut info = FILE_BASIC_INFO::default();
    let size = u32::try_from(size_of_val(&info)).ok()?;
    let buffer = (&raw mut info).cast();
    // SAFETY: the handle is open, and the buffer has the type and size that this class asks for.
    if unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, buffer, size) }
        == 0
    {
        return None;
    }
    let ticks = u64::try_from(info.ChangeTime).ok()?;
    let nanoseconds = ticks.checked_sub(TICKS_BEFORE_1970)?.checked_mul(100)?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanoseconds))
}

/// `None` where there is no ordinary file: `#line` may name anything.
pub fn digest_of(path: &Path) -> io::Result<Option<Hash>> {
    if !path.is_file() {
        return Ok(None);
    }
    let mut hasher = Hasher::new();
    Ok(Some(hasher.update_reader(File::open(path)?)?.finalize()))
}

#[derive(Debug, PartialEq)]
pub enum Change {
    None,
    /// Only reading the inputs again can tell.
    Possible,
    Certain,
}

/// The stamps of a call's inputs, from before it ran.
pub struct InputWatch {
    started: SystemTime,
    files: BTreeMap<PathBuf, Option<Stamp>>,
    /// The folders in which a new header could hide one of the files.
    folders: BTreeSet<PathBuf>,
}

impl InputWatch {
    /// `started` is before anything was read.
    pub fn new(started: SystemTime, files: &BTreeSet<PathBuf>, steps: &Steps) -> Self {
        let files = files.iter().filter(|path| !path.is_dir());
        let files: BTreeMap<_, _> = files.map(|path| (path.clone(), Stamp::of(path))).collect();
        Self {
            started,
            folders: folders_to_watch(&files, steps),
            files,
        }
    }

    pub fn change(&self) -> Change {
        let mut change = Change::None;
        for (path, before) in &self.files {
            if Stamp::of(path) != *before {
                return Change::Certain;
            }
            if before
                .as_ref()
                .is_some_and(|stamp| !stamp.is_settled_at(self.started))
            {
                change = Change::Possible;
            }
        }
        let mut folders = self.folders.iter().filter_map(|dir| Stamp::of(dir));
        if folders.any(|stamp| !stamp.is_settled_at(self.started)) {
            change = Change::Possible;
        }
        change
    }
}

/// Each folder that is searched or has an input, and in each the subfolders that an `#include` such
/// as `<cub/block.h>` would look in.
fn folders_to_watch(files: &BTreeMap<PathBuf, Option<Stamp>>, steps: &Steps) -> BTreeSet<PathBuf> {
    let existing = files.iter().filter(|(_, stamp)| stamp.is_some());
    let parents: BTreeSet<_> = existing.filter_map(|(path, _)| path.parent()).collect();
    let mut searched = search_folders(steps);
    searched.extend(steps.source.parent().map(Path::to_owned));

    let mut subfolders = BTreeSet::new();
    for parent in &parents {
        for above in searched
            .iter()
            .map(PathBuf::as_path)
            .chain(parents.iter().copied())
        {
            if let Ok(subfolder) = parent.strip_prefix(above)
                && subfolder.is_relative()
            {
                subfolders.extend(subfolder.ancestors());
            }
        }
    }
    let mut folders: BTreeSet<_> = parents.iter().map(|dir| dir.join(".")).collect();
    for dir in &searched {
        folders.extend(
            subfolders
                .iter()
                .map(|subfolder| dir.join(subfolder).join(".")),
        );
        // A folder that is missing now changes one above it if it appears.
        folders.extend(
            dir.ancestors()
                .map(|above| above.join("."))
                .find(|above| above.is_dir()),
        );
    }
    folders
}

fn search_folders(steps: &Steps) -> BTreeSet<PathBuf> {
    let mut dirs = BTreeSet::new();
    for step in steps.of_kind(StepKind::Preprocess) {
        let mut words = step.arguments.iter();
        while let Some(word) = words.next() {
            match SEARCH_OPTIONS
                .iter()
                .find_map(|option| word.strip_prefix(option))
            {
                Some("") => dirs.extend(words.next().map(PathBuf::from)),
                Some(dir) => _ = dirs.insert(dir.into()),
                None => {}
            }
        }
    }
    for name in ["CPATH", "CPLUS_INCLUDE_PATH", "INCLUDE"] {
        if let Some(list) = std::env::var_os(name) {
            dirs.extend(std::env::split_paths(&list));
        }
    }
    dirs
}
