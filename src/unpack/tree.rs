//! The one writer for files from outside.
//!
//! It writes only regular files, and only below its folder. It never overwrites a file or follows
//! a link. Links are recorded but not made. Of an archive's modes, only "executable" survives.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{Read, Write};
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::error::{damaged, refused};
use crate::base::budget::{Chunk, locked};
use crate::base::error::{Error, IoResult, Result};
use crate::base::paths::{self, NameRules};
use crate::base::stream::{Sequential, Stream};
use crate::base::{files, text};
use crate::model::{FileInfo, Listing};
use crate::stubs::{self, StubError, StubOutcome};

/// A whole toolkit has some 10,000 files and 10 GB.
const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 32 << 30;

const MAX_LINK_TARGET_LENGTH: usize = 2048;
/// How much of a bad path an error quotes.
const MAX_QUOTED_LENGTH: usize = 200;

/// An archive's file counts as executable if its mode has any of these bits.
pub const EXECUTE_BITS: u32 = 0o111;

/// What becomes of a file. One that is left out still counts against the limits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Treatment {
    Keep,
    LeaveOut,
    /// If it is a library, only its stub is written, under its name and [`stubs::SUFFIX`].
    Stub,
}

/// Decides on each path.
pub type Filter = Box<dyn Fn(&str) -> Treatment + Send + Sync>;

pub struct TreeWriter {
    dir: PathBuf,
    rules: NameRules,
    filter: Option<Filter>,
    state: Mutex<TreeState>,
}

#[derive(Default)]
struct TreeState {
    listing: Listing,
    /// The [`TreeWriter::path_key`] of each folder, with the spelling that it was last seen in.
    folders: HashMap<String, String>,
    /// The [`TreeWriter::path_key`] of each file and link.
    files_and_links: HashSet<String>,
    entries: usize,
    bytes: u64,
}

impl TreeWriter {
    pub fn new(dir: &Path, rules: NameRules, filter: Option<Filter>) -> Self {
        Self {
            dir: dir.to_owned(),
            rules,
            filter,
            state: Mutex::default(),
        }
    }

    pub fn keeps_everything(&self) -> bool {
        self.filter.is_none()
    }

    fn treatment_of(&self, path: &str) -> Treatment {
        match &self.filter {
            Some(filter) => filter(path),
            None => Treatment::Keep,
        }
    }

    /// Refuses an archive that has, or announces, more than the limits.
    pub fn check_limits(entries: usize, bytes: u64) -> Result<()> {
        if entries > MAX_ENTRIES {
            return Err(refused(format!("it has more than {MAX_ENTRIES} entries")));
        }
        if bytes > MAX_BYTES {
            let limit = text::size(MAX_BYTES);
            return Err(refused(format!("it unpacks to more than {limit}")));
        }
        Ok(())
    }

    /// Counts and checks an entry for which nothing is written, such as a folder.
    pub fn skip(&self, name: &str, size: u64) -> Result<()> {
        self.count(size)?;
        self.clean(name)?;
        Ok(())
    }

    /// Writes exactly `size` bytes, and returns what was recorded. If the filter does not keep the
    /// file, it returns `None` and leaves `content` anywhere within the file.
    pub fn file(
        &self,
        name: &str,
        size: u64,
        mtime: u64,
        executable: bool,
        content: &mut dyn Stream,
    ) -> Result<Option<FileInfo>> {
        self.count(size)?;
        let path = self.clean(name)?;
        match self.treatment_of(&path) {
            Treatment::Keep => self.write(path, size, mtime, executable, content).map(Some),
            Treatment::LeaveOut => Ok(None),
            Treatment::Stub => match make_stub(&path, size, content)? {
                StubOutcome::Stub(stub) => {
                    let size = stub.len() as u64;
                    self.count(size)?;
                    self.write(path + stubs::SUFFIX, size, mtime, false, &mut &stub[..])?;
                    Ok(None)
                }
                StubOutcome::NotALibrary(head) => {
                    let whole = &mut Sequential(head.as_slice().chain(content));
                    self.write(path, size, mtime, executable, whole).map(Some)
                }
            },
        }
    }

    fn write(
        &self,
        path: String,
        size: u64,
        mtime: u64,
        executable: bool,
        content: &mut dyn Stream,
    ) -> Result<FileInfo> {
        self.claim(&path)?;
        let on_disk = files::join(&self.dir, &path);
        let mut file = files::create(&on_disk).cannot("write", &on_disk)?;
        content.will_read(size);
        let hash = copy_and_hash(content, size, &mut file, &on_disk)?;
        let mtime = portable_mtime(mtime);
        files::seal(&file, mtime, executable).cannot("write", &on_disk)?;

        let info = FileInfo {
            size,
            mtime,
            blake3: hash.into(),
            executable,
        };
        locked(&self.state).listing.files.insert(path, info.clone());
        Ok(info)
    }

    /// Records a symbolic link, whose target must lie inside the tree.
    pub fn link(&self, name: &str, target: &str) -> Result<()> {
        self.count(0)?;
        let path = self.clean(name)?;
        if self.treatment_of(&path) == Treatment::LeaveOut {
            return Ok(());
        }
        self.claim(&path)?;
        let target = text::truncated(target, MAX_LINK_TARGET_LENGTH);
        let Some(resolved) = paths::resolve(&path, target) else {
            return Err(refused(format!("the link `{path}` leads outside it")));
        };
        locked(&self.state).listing.links.insert(path, resolved);
        Ok(())
    }

    /// Writes a hard link as a copy of `existing`, which must have been written already.
    pub fn hard_link(&self, name: &str, existing: &str) -> Result<()> {
        let existing = self.clean(existing)?;
        if self.treatment_of(&existing) != Treatment::Keep {
            return Ok(());
        }
        let Some(info) = locked(&self.state).listing.files.get(&existing).cloned() else {
            let why = format!("`{name}` is a hard link to a file that it lacks");
            return Err(refused(why));
        };
        let original = files::join(&self.dir, &existing);
        let mut content = File::open(&original).cannot("read", &original)?;
        self.file(name, info.size, info.mtime, info.executable, &mut content)?;
        Ok(())
    }

    /// What has been written so far.
    pub fn listing(&self) -> Listing {
        locked(&self.state).listing.clone()
    }

    pub fn finish(self) -> Listing {
        mem::take(&mut locked(&self.state).listing)
    }

    /// Counts an entry against the limits. Folders count too, as one deep path makes many.
    fn count(&self, size: u64) -> Result<()> {
        let mut state = locked(&self.state);
        state.entries += 1;
        state.bytes = state.bytes.saturating_add(size);
        Self::check_limits(state.entries + state.folders.len(), state.bytes)
    }

    fn clean(&self, name: &str) -> Result<String> {
        paths::clean(name, self.rules).map_err(|problem| {
            let shown = text::truncated(name, MAX_QUOTED_LENGTH);
            refused(format!("the path `{shown}` {problem}"))
        })
    }

    /// Reserves a clean path for a file or link, and makes the folders above it.
    fn claim(&self, path: &str) -> Result<()> {
        let key = self.path_key(path);
        let mut state = locked(&self.state);
        let is_folder = path.is_empty() || state.folders.contains_key(&key);
        if is_folder || state.files_and_links.contains(&key) {
            return Err(refused(format!("it has two entries for `{path}`")));
        }
        state.files_and_links.insert(key);
        self.create_folders_above(path, &mut state)
    }

    fn create_folders_above(&self, path: &str, state: &mut TreeState) -> Result<()> {
        let mut has_new_folder = false;
        for folder in paths::ancestors(path) {
            let key = self.path_key(folder);
            if state.files_and_links.contains(&key) {
                let why = format!("`{path}` lies below `{folder}`, which is a link or a file");
                return Err(refused(why));
            }
            // Another spelling is another folder when Windows' rules are applied on Linux.
            let last_spelling = state.folders.insert(key, folder.to_owned());
            if last_spelling.as_deref() == Some(folder) {
                // It exists, and so do all above it.
                break;
            }
            has_new_folder = true;
        }
        if has_new_folder {
            files::create_parent(&files::join(&self.dir, path))?;
        }
        Ok(())
    }

    /// Two paths with the same key name the same file.
    fn path_key(&self, path: &str) -> String {
        match self.rules {
            NameRules::Unix => path.to_owned(),
            NameRules::Windows => path.to_lowercase(),
        }
    }
}

fn make_stub(path: &str, size: u64, content: &mut dyn Stream) -> Result<StubOutcome> {
    let name = paths::file_name(path);
    stubs::make(name, size, content).map_err(|failure| match failure {
        StubError::Read(cause) => damaged(cause),
        StubError::Unusual(why) => Error::integrity(format!("cannot make a stub of {name}: {why}"))
            .hint("name its component as an exception in `link-only`, such as `-cudnn`"),
    })
}

/// Copies exactly `size` bytes to `file`. `path` names the file in an error.
fn copy_and_hash(
    mut content: impl Read,
    size: u64,
    file: &mut File,
    path: &Path,
) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut buffer = Chunk::new();
    let mut remaining = size;
    while remaining > 0 {
        let step = remaining.min(Chunk::CAPACITY as u64);
        buffer.resize(step as usize, 0);
        content.read_exact(&mut buffer).map_err(damaged)?;
        hasher.update(&buffer);
        file.write_all(&buffer).cannot("write", path)?;
        remaining -= step;
    }
    Ok(hasher.finalize())
}

/// A time that every file system keeps exactly. Zip and FAT have only even seconds.
fn portable_mtime(mtime: u64) -> u64 {
    let seconds = mtime.min(u32::MAX.into());
    seconds - seconds % 2
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    /// A tree that excludes the files whose names end in `.a`.
    fn new_tree(rules: NameRules) -> (TempDir, TreeWriter) {
        let dir = tempfile::tempdir().unwrap();
        let tree = TreeWriter::new(dir.path(), rules, Some(Box::new(without_archives)));
        (dir, tree)
    }

    fn without_archives(path: &str) -> Treatment {
        if path.ends_with(".a") {
            return Treatment::LeaveOut;
        }
        Treatment::Keep
    }

    fn add(tree: &TreeWriter, name: &str) -> Result<Option<FileInfo>> {
        tree.file(name, 4, 1003, false, &mut &b"text"[..])
    }

    #[track_caller]
    fn assert_refused<T>(outcome: Result<T>, why: &str) {
        let message = outcome.err().unwrap().to_string();
        assert!(message.contains(why), "{message}");
    }

    #[test]
    fn files_and_links_are_recorded_unless_they_are_excluded() {
        let (dir, tree) = new_tree(NameRules::HOST);
        for name in ["./top/file", "top/deeper/file", "static.a"] {
            add(&tree, name).unwrap();
        }
        tree.hard_link("copy", "top/file").unwrap();
        tree.hard_link("excluded-copy", "static.a").unwrap();
        tree.link("top/deeper/link", "../file").unwrap();

        let listing = tree.finish();
        assert_eq!(
            text::list(listing.files.keys()),
            "copy, top/deeper/file, top/file"
        );
        assert_eq!(listing.links["top/deeper/link"], "top/file");
        let expected = FileInfo {
            size: 4,
            mtime: 1002,
            blake3: blake3::hash(b"text").into(),
            executable: false,
        };
        for (name, info) in &listing.files {
            assert_eq!(*info, expected);
            assert_eq!(fs::read(dir.path().join(name)).unwrap(), b"text");
        }
        assert!(!dir.path().join("static.a").exists());
    }

    #[test]
    fn a_path_belongs_to_one_file_link_or_folder() {
        let (_dir, tree) = new_tree(NameRules::Windows);
        add(&tree, "folder/file").unwrap();
        tree.link("link", "folder").unwrap();
        for name in [".", "folder", "Folder/File", "link"] {
            assert_refused(tree.link(name, "other"), "two entries");
        }
        assert_refused(add(&tree, "link/below/file"), "is a link or a file");
        assert_refused(tree.skip("../folder", 0), "leads out");
    }

    #[test]
    fn an_archive_may_reach_the_limits_but_not_pass_them() {
        assert!(TreeWriter::check_limits(200_000, 32 << 30).is_ok());
        for excess in [1, 1000] {
            assert_refused(TreeWriter::check_limits(200_000 + excess, 0), "entries");
            assert_refused(
                TreeWriter::check_limits(0, MAX_BYTES + excess as u64),
                "unpacks to",
            );
        }
    }

    #[test]
    fn folders_and_skipped_entries_count_against_the_limits() {
        let (_dir, tree) = new_tree(NameRules::HOST);
        add(&tree, "one/two/three").unwrap();
        for _ in 3..MAX_ENTRIES {
            tree.count(0).unwrap();
        }
        assert_refused(tree.skip("folder", 0), "entries");

        let (_dir, tree) = new_tree(NameRules::HOST);
        tree.file("static.a", MAX_BYTES, 0, false, &mut &b""[..])
            .unwrap();
        assert_refused(add(&tree, "file"), "unpacks to");
    }
}
