//! The one writer for files from outside.
//!
//! It writes only regular files, only below its folder, and never over or through anything. Links
//! are recorded but not made. Of an archive's modes, only "executable" survives.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{damaged, refused};
use crate::base::budget::{Chunk, locked};
use crate::base::error::{IoResult, Result};
use crate::base::{files, paths, text};
use crate::model::{FileInfo, Listing};

/// A whole toolkit has some 10,000 files and 10 GB.
const MOST_ENTRIES: usize = 200_000;
const MOST_BYTES: u64 = 32 << 30;

pub struct TreeWriter {
    dir: PathBuf,
    windows: bool,
    skips: fn(&str) -> bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    listing: Listing,
    /// Paths as the file system compares them, each as it was spelled.
    folders: HashMap<String, String>,
    leaves: HashSet<String>,
    entries: usize,
    bytes: u64,
}

impl TreeWriter {
    /// With `windows`, that system's rules for names apply on any machine.
    pub fn new(dir: &Path, windows: bool, skips: fn(&str) -> bool) -> Self {
        Self {
            dir: dir.to_owned(),
            windows: windows || cfg!(windows),
            skips,
            state: Mutex::default(),
        }
    }

    /// Refuses at once an archive that announces more than the limits.
    pub fn admit(entries: usize, bytes: u64) -> Result<()> {
        match (entries > MOST_ENTRIES, bytes > MOST_BYTES) {
            (true, _) => Err(refused(format!("it has more than {MOST_ENTRIES} entries"))),
            (_, true) => Err(refused(format!(
                "it unpacks to more than {}",
                text::size(MOST_BYTES)
            ))),
            _ => Ok(()),
        }
    }

    /// Counts an entry against the limits, and checks its name.
    pub fn count(&self, name: &str, size: u64) -> Result<String> {
        let mut state = locked(&self.state);
        state.entries += 1;
        state.bytes = state.bytes.saturating_add(size);
        Self::admit(state.entries + state.folders.len(), state.bytes)?;
        self.clean(name)
    }

    /// Writes exactly `size` bytes, and returns what was recorded unless the file is filtered out.
    pub fn file(
        &self,
        name: &str,
        size: u64,
        mtime: u64,
        executable: bool,
        content: impl Read,
    ) -> Result<Option<FileInfo>> {
        let Some(path) = self.claim(name, size)? else {
            return Ok(None);
        };
        let on_disk = files::join(&self.dir, &path);
        let mut file = files::create(&on_disk).cannot("write", &on_disk)?;
        let (mut content, mut hasher) = (content.take(size), blake3::Hasher::new());
        let mut buffer = Chunk::new();
        buffer.resize(size.min(Chunk::CAPACITY as u64) as usize, 0);
        while content.limit() > 0 {
            let piece = &mut buffer[..content.limit().min(Chunk::CAPACITY as u64) as usize];
            content.read_exact(piece).map_err(damaged)?;
            hasher.update(piece);
            file.write_all(piece).cannot("write", &on_disk)?;
        }
        // Zip and FAT keep only even seconds.
        let mtime = mtime.min(u32::MAX.into()) & !1;
        files::seal(&file, mtime, executable, false).cannot("write", &on_disk)?;
        let facts = FileInfo {
            size,
            mtime,
            blake3: hasher.finalize().into(),
            executable,
        };
        locked(&self.state)
            .listing
            .files
            .insert(path, facts.clone());
        Ok(Some(facts))
    }

    pub fn link(&self, name: &str, target: &str) -> Result<()> {
        let Some(path) = self.claim(name, 0)? else {
            return Ok(());
        };
        let outside = || refused(format!("the link `{path}` leads outside it"));
        let target = paths::resolve(&path, &target.chars().take(2048).collect::<String>())
            .ok_or_else(outside)?;
        locked(&self.state).listing.links.insert(path, target);
        Ok(())
    }

    /// A second name for a file that is already written.
    pub fn hard_link(&self, name: &str, existing: &str) -> Result<()> {
        let existing = self.clean(existing)?;
        let Some(facts) = locked(&self.state).listing.files.get(&existing).cloned() else {
            let missing = refused(format!("`{name}` is a hard link to a file that it lacks"));
            return if (self.skips)(&existing) {
                Ok(())
            } else {
                Err(missing)
            };
        };
        let original = files::join(&self.dir, &existing);
        let content = std::fs::File::open(&original).cannot("read", &original)?;
        self.file(name, facts.size, facts.mtime, facts.executable, content)
            .map(drop)
    }

    pub fn finish(self) -> Listing {
        std::mem::take(&mut locked(&self.state).listing)
    }

    fn clean(&self, name: &str) -> Result<String> {
        paths::clean(name, self.windows).map_err(|problem| {
            let shown: String = name.chars().take(200).collect();
            refused(format!("the path `{shown}` {problem}"))
        })
    }

    /// Reserves a path and makes the folders above it.
    fn claim(&self, name: &str, size: u64) -> Result<Option<String>> {
        let path = self.count(name, size)?;
        if (self.skips)(&path) {
            return Ok(None);
        }
        let fold = |path: &str| {
            if self.windows {
                path.to_lowercase()
            } else {
                path.to_owned()
            }
        };
        let mut state = locked(&self.state);
        if path.is_empty()
            || state.folders.contains_key(&fold(&path))
            || !state.leaves.insert(fold(&path))
        {
            return Err(refused(format!("it has two entries for `{path}`")));
        }
        let mut is_new_folder = false;
        for folder in paths::ancestors(&path) {
            if state.leaves.contains(&fold(folder)) {
                return Err(refused(format!(
                    "`{path}` lies below `{folder}`, which is a link or a file"
                )));
            }
            if state
                .folders
                .insert(fold(folder), folder.to_owned())
                .is_some_and(|spelled| spelled == folder)
            {
                break;
            }
            is_new_folder = true;
        }
        if is_new_folder {
            files::create_parent(&files::join(&self.dir, &path))?;
        }
        Ok(Some(path))
    }
}
