//! The files and links of a toolkit, by path, before any is written.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use crate::base::error::{Error, IoResult, Result};
use crate::base::paths;
use crate::model::{FileInfo, Listing, Platform};

/// The time of the files that we write, so that they are the same in every install.
const YEAR_2000: u64 = 946_684_800;
/// Two different files at one path are an error in these folders. Elsewhere the first stays.
const BUILD_FOLDERS: [&str; 5] = ["bin/", "lib/", "include/", "targets/", "nvvm/"];

#[derive(Clone, PartialEq)]
pub enum Item {
    /// A file in the store.
    Stored(PathBuf, FileInfo),
    /// A file whose content is ours.
    Written(Vec<u8>, FileInfo),
    /// With the path, from the top of the toolkit, that it points to.
    Link(String),
}

impl Item {
    pub fn file(content: impl Into<Vec<u8>>) -> Self {
        let bytes = content.into();
        let info = info_of(&bytes);
        Self::Written(bytes, info)
    }

    pub fn program(content: impl Into<Vec<u8>>) -> Self {
        let bytes = content.into();
        let info = FileInfo {
            executable: true,
            ..info_of(&bytes)
        };
        Self::Written(bytes, info)
    }

    pub fn info(&self) -> Option<&FileInfo> {
        match self {
            Self::Stored(_, info) | Self::Written(_, info) => Some(info),
            Self::Link(_) => None,
        }
    }

    fn has_same_content(&self, other: &Self) -> bool {
        match (self.info(), other.info()) {
            (Some(ours), Some(theirs)) => ours.blake3 == theirs.blake3,
            _ => self == other,
        }
    }
}

fn info_of(bytes: &[u8]) -> FileInfo {
    FileInfo {
        size: bytes.len() as u64,
        mtime: YEAR_2000,
        blake3: blake3::hash(bytes).into(),
        executable: false,
    }
}

pub struct Layout {
    pub items: BTreeMap<String, Item>,
    /// The packages' paths, by the spelling that the file system compares.
    claims: HashMap<String, ClaimedPath>,
    ignores_case: bool,
}

struct ClaimedPath {
    path: String,
    package: String,
}

impl Layout {
    pub(super) fn empty(platform: Platform) -> Self {
        Self {
            items: BTreeMap::new(),
            claims: HashMap::new(),
            ignores_case: platform.is_windows(),
        }
    }

    fn comparable(&self, path: &str) -> String {
        if self.ignores_case {
            path.to_lowercase()
        } else {
            path.to_owned()
        }
    }

    /// Adds a package's file or link.
    pub(super) fn claim(&mut self, path: String, item: Item, package: &str) -> Result<()> {
        let key = self.comparable(&path);
        let Some(first) = self.claims.get(&key) else {
            self.items.insert(path.clone(), item);
            self.claims.insert(
                key,
                ClaimedPath {
                    path,
                    package: package.to_owned(),
                },
            );
            return Ok(());
        };
        let matters = BUILD_FOLDERS.iter().any(|dir| path.starts_with(dir));
        let differs = self
            .items
            .get(&first.path)
            .is_some_and(|first| !first.has_same_content(&item));
        if matters && differs {
            return Err(conflict(&first.package, package, &path));
        }
        Ok(())
    }

    /// Adds something of our own, unless a package has put something there.
    pub(super) fn add_if_absent(&mut self, path: String, item: Item) {
        if !self.has(&path) {
            self.items.insert(path, item);
        }
    }

    /// Adds a link of our own, if there is something for it to point to.
    pub(super) fn link_if_present(&mut self, link: &str, target: &str) {
        if self.has(target) {
            self.add_if_absent(link.to_owned(), Item::Link(target.to_owned()));
        }
    }

    /// A file's content, if the layout has that file.
    pub(super) fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        match self.items.get(path) {
            Some(Item::Stored(file, _)) => std::fs::read(file).cannot("read", file).map(Some),
            Some(Item::Written(bytes, _)) => Ok(Some(bytes.clone())),
            Some(Item::Link(_)) | None => Ok(None),
        }
    }

    /// Replaces a text file with an edited copy, if the layout has that file.
    pub fn edit_text(&mut self, path: &str, edit: impl FnOnce(&str) -> String) -> Result<()> {
        let Some(bytes) = self.read(path)? else {
            return Ok(());
        };
        let text = String::from_utf8_lossy(&bytes);
        let edited = edit(&text);
        if edited != text {
            self.items.insert(path.to_owned(), Item::file(edited));
        }
        Ok(())
    }

    /// Whether `path` is an item, or a folder with items.
    pub(super) fn has(&self, path: &str) -> bool {
        self.items.contains_key(path) || self.below(path).next().is_some()
    }

    pub(super) fn below(&self, dir: &str) -> impl Iterator<Item = &String> {
        // `0` is the character after `/`.
        self.items
            .range(format!("{dir}/")..format!("{dir}0"))
            .map(|(path, _)| path)
    }

    /// Nothing may be written through a link, least of all another package's.
    pub(super) fn check_nesting(&self) -> Result<()> {
        let mut checked = HashSet::new();
        for path in self.items.keys() {
            for above in paths::ancestors(path) {
                // All that is above a checked folder has been checked too.
                if !checked.insert(above) {
                    break;
                }
                if self.owner(above).is_some() || self.items.contains_key(above) {
                    let first = self.owner(above).unwrap_or("the layout");
                    let second = self.owner(path).unwrap_or("the layout");
                    return Err(conflict(first, second, above));
                }
            }
        }
        Ok(())
    }

    /// The package that has put something at `path`.
    pub(super) fn owner(&self, path: &str) -> Option<&str> {
        Some(&self.claims.get(&self.comparable(path))?.package)
    }

    pub fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        for (path, item) in &self.items {
            match item {
                Item::Link(target) => {
                    listing.links.insert(path.clone(), target.clone());
                }
                Item::Stored(_, info) | Item::Written(_, info) => {
                    listing.files.insert(path.clone(), info.clone());
                }
            }
        }
        listing
    }
}

fn conflict(first: &str, second: &str, path: &str) -> Error {
    Error::integrity(format!(
        "{first} and {second} both claim {path}, with different contents"
    ))
    .hint("leave one of them out, with `-name` in `components`")
}
