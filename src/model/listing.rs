//! What a tree of files should hold, and the check that it still does.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::{fmt, io};

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Blake3;
use crate::base::{files, paths};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    #[serde(deserialize_with = "in_one_pass")]
    pub files: BTreeMap<String, FileInfo>,
    /// Each link, and the path from the top of the tree that it points to.
    pub links: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInfo {
    pub size: u64,
    /// In seconds since 1970.
    pub mtime: u64,
    pub blake3: Blake3,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// Reads a file only if its time has changed.
    Quick,
    /// Reads every file.
    Full,
}

impl Listing {
    pub const EMPTY: Self = Self {
        files: BTreeMap::new(),
        links: BTreeMap::new(),
    };

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(self.links.keys())
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.links.contains_key(path)
    }

    /// Whether both list `path`, with the same content.
    pub fn agrees_with(&self, other: &Self, path: &str) -> bool {
        match (self.files.get(path), other.files.get(path)) {
            (Some(ours), Some(theirs)) => ours.blake3 == theirs.blake3,
            _ => self.links.contains_key(path) && self.links.get(path) == other.links.get(path),
        }
    }

    /// Whether `path` is listed, and is as listed in `dir`.
    pub fn matches(&self, dir: &Path, path: &str, check: Check) -> bool {
        let on_disk = files::join(dir, path);
        if let Some(target) = self.links.get(path) {
            let expected = paths::relative(path, target);
            return fs::read_link(on_disk).is_ok_and(|found| found == Path::new(&expected));
        }
        match (self.files.get(path), fs::symlink_metadata(&on_disk)) {
            (Some(info), Ok(metadata)) => info.matches(&on_disk, &metadata, check),
            _ => false,
        }
    }

    /// The paths that are missing or changed in `dir`.
    pub fn damaged_paths(&self, dir: &Path, check: Check) -> Vec<&String> {
        let paths = self.paths();
        paths
            .filter(|path| !self.matches(dir, path, check))
            .collect()
    }

    pub fn size(&self) -> u64 {
        let sizes = self.files.values().map(|info| info.size);
        sizes.reduce(u64::saturating_add).unwrap_or(0)
    }

    /// Whether every path stays inside the tree. A listing from outside must pass this before use.
    pub fn is_safe(&self) -> bool {
        for (link, target) in &self.links {
            // An empty target is the top of the tree.
            let is_inside = target.is_empty() || paths::is_clean(target);
            if !is_inside || !paths::is_clean(link) {
                return false;
            }
        }
        self.files.keys().all(|file| paths::is_clean(file))
    }
}

impl FileInfo {
    /// Whether the file at `path`, which has this `metadata`, is as listed.
    pub fn matches(&self, path: &Path, metadata: &fs::Metadata, check: Check) -> bool {
        let looks_right = metadata.is_file()
            && metadata.len() == self.size
            && !files::lost_execute_permission(metadata, self.executable);
        if !looks_right {
            return false;
        }
        (check == Check::Quick && self.has_time_of(metadata))
            || hash_file(path).is_ok_and(|hash| hash == self.blake3)
    }

    pub fn has_time_of(&self, metadata: &fs::Metadata) -> bool {
        files::modified_seconds(metadata) == files::seconds(files::timestamp(self.mtime))
    }
}

/// Inserting thousands of long, similar paths one by one would take a fifth of a repeated install.
fn in_one_pass<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, FileInfo>, D::Error> {
    deserializer
        .deserialize_map(FileEntries)
        .map(BTreeMap::from_iter)
}

struct FileEntries;

impl<'de> Visitor<'de> for FileEntries {
    type Value = Vec<(String, FileInfo)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("files by their paths")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(entries)
    }
}

pub fn hash_file(path: &Path) -> io::Result<Blake3> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    Ok(hasher.finalize().into())
}
