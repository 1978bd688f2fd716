//! The folder of results in a root. Each file appears whole, and may go at any time.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hash;
use lazy_regex::regex_is_match;

use super::inputs::{Stamp, digest_of};
use super::result::{Draft, ResultHeader};
use super::{CallLog, StoredResult};
use crate::base::error::Result;
use crate::base::{files, text};

/// Below a root, with the layout's version.
const PATH: &str = "compiler-cache/v1";
const RESULT_SUFFIX: &str = ".nvcc-result";
const OTHERS: &str = "records";
/// On average, the folder is measured once for so many bytes that are stored.
const BYTES_BETWEEN_TRIMS: u64 = 50_000_000;

/// Results are kept apart by their origin, since a job with the cache off must not use another's.
#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Compiled,
    Restored,
}

#[derive(Clone)]
pub struct ResultFolder {
    dir: PathBuf,
}

pub struct CacheFile {
    pub last_used: SystemTime,
    pub path: PathBuf,
    pub size: u64,
}

impl ResultFolder {
    pub const SIZE_LIMIT: u64 = 5_000_000_000;

    pub fn in_root(root: &Path) -> Self {
        Self {
            dir: files::join(root, PATH),
        }
    }

    pub fn exists(&self) -> bool {
        self.shelf(Shelf::Compiled).is_dir()
    }

    /// The install makes every folder, so that it can delete what a container's root puts there.
    pub fn create(&self) -> Result<()> {
        self.subfolders()
            .iter()
            .try_for_each(|dir| files::create_dir(dir))
    }

    fn subfolders(&self) -> [PathBuf; 3] {
        [
            self.shelf(Shelf::Compiled),
            self.shelf(Shelf::Restored),
            self.dir.join(OTHERS),
        ]
    }

    fn shelf(&self, shelf: Shelf) -> PathBuf {
        self.dir.join(match shelf {
            Shelf::Compiled => "compiled",
            Shelf::Restored => "restored",
        })
    }

    pub fn path_of(&self, shelf: Shelf, key: &str) -> PathBuf {
        self.shelf(shelf).join(format!("{key}{RESULT_SUFFIX}"))
    }

    /// `name` is a fingerprint.
    pub fn log(&self, name: &str) -> CallLog {
        CallLog::at(self.dir.join(OTHERS).join(format!("{name}.nvcc-calls")))
    }

    /// The file to lock while a call writes `output`.
    pub fn lock_file(&self, output: &Path) -> PathBuf {
        let name = text::fingerprint(&output.to_string_lossy());
        self.dir.join(OTHERS).join(format!("{name}.nvcc-lock"))
    }

    /// An intact result, and its file, which is marked as used.
    pub fn find(&self, shelves: &[Shelf], key: &str) -> Option<(StoredResult, PathBuf)> {
        for shelf in shelves {
            let path = self.path_of(*shelf, key);
            if let Some(result) = StoredResult::open(&path, key) {
                let file = File::options().write(true).open(&path);
                let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
                return Some((result, path));
            }
        }
        None
    }

    pub fn add(
        &self,
        shelf: Shelf,
        key: &str,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let path = self.path_of(shelf, key);
        Draft::beside(&path, fill)?.finish()?;
        if fastrand::u64(..BYTES_BETWEEN_TRIMS) < path.metadata()?.len() {
            self.trim(Self::SIZE_LIMIT);
        }
        Ok(())
    }

    /// Removes the least recently used files until the rest fit.
    pub fn trim(&self, limit: u64) {
        let mut all = self.files();
        let mut size: u64 = all.iter().map(|file| file.size).sum();
        all.sort_by_key(|file| file.last_used);
        for file in all {
            if size > limit && fs::remove_file(&file.path).is_ok() {
                size -= file.size;
            }
        }
    }

    /// Every file that has a name of ours.
    pub fn files(&self) -> Vec<CacheFile> {
        let mut all = Vec::new();
        for path in self
            .subfolders()
            .iter()
            .flat_map(|dir| files::children(dir))
        {
            let name = files::name_of(&path);
            let is_ours =
                regex_is_match!(r"^[0-9a-f]{32,64}\.nvcc-(result|calls|tool|lock)$", &name)
                    || name.ends_with(Draft::SUFFIX);
            if is_ours && let Ok(metadata) = fs::symlink_metadata(&path) {
                all.push(CacheFile {
                    last_used: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
                    size: metadata.len(),
                    path,
                });
            }
        }
        all
    }

    pub fn header(&self, shelf: Shelf, key: &str) -> Option<ResultHeader> {
        ResultHeader::read(&mut File::open(self.path_of(shelf, key)).ok()?)
    }

    pub fn headers(&self) -> impl Iterator<Item = ResultHeader> {
        let all = self.files().into_iter();
        all.filter_map(|file| ResultHeader::read(&mut File::open(file.path).ok()?))
    }

    /// A tool has tens of megabytes, so its digest is remembered for as long as its file is the same.
    pub fn digest_of_tool(&self, tool: &Path) -> io::Result<Option<Hash>> {
        let stamp = Stamp::of(tool);
        let name = text::fingerprint(&format!("{:?} {stamp:?}", std::path::absolute(tool)?));
        let memo = self.dir.join(OTHERS).join(format!("{name}.nvcc-tool"));
        if let Ok(digest) = Hash::from_hex(fs::read(&memo).unwrap_or_default()) {
            return Ok(Some(digest));
        }
        let is_settled = stamp
            .as_ref()
            .is_some_and(|stamp| stamp.is_settled_at(SystemTime::now()));
        let digest = digest_of(tool)?;
        if let Some(digest) = digest
            && is_settled
            && Stamp::of(tool) == stamp
        {
            let fill = |file: &mut File| file.write_all(digest.to_hex().as_bytes());
            let _ = Draft::beside(&memo, fill).and_then(Draft::finish);
        }
        Ok(digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_removes_the_least_recently_used_of_our_files() {
        let root = tempfile::tempdir().unwrap();
        let folder = ResultFolder::in_root(root.path());
        folder.create().unwrap();
        let theirs = folder.shelf(Shelf::Compiled).join("notes.txt");
        let paths = ["a", "b", "c"].map(|digit| folder.path_of(Shelf::Compiled, &digit.repeat(64)));
        for (path, used) in paths.iter().zip([20, 10, 30]).chain([(&theirs, 0)]) {
            fs::write(path, "0123456789").unwrap();
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(files::timestamp(used)).unwrap();
        }
        folder.trim(25);
        assert_eq!(paths.map(|path| path.exists()), [true, false, true]);
        assert!(theirs.exists());
    }
}
