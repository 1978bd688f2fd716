//! Finds crt/host_config.h, which says what compilers a release accepts.
//!
//! The host compiler is part of a toolkit's name, so this is read before the toolkit is assembled.
//! A plan without that header has an empty one.

use std::path::Path;

use super::layout::{Item, Layout};
use super::name_of;
use crate::base::files;
use crate::model::{Check, Plan};
use crate::store::{Entry, Journal, Owner, Place, Receipt, Store};

pub const PATH: &str = "include/crt/host_config.h";

/// From the machine's toolkit, or from any toolkit that was made of the same packages.
pub fn from_disk(plan: &Plan, place: &Place, store: &Store) -> Option<String> {
    if let Some(external) = &plan.external {
        return Some(in_toolkit(&external.dir));
    }
    let name = name_of(plan);
    if place.owner != Owner::Shared {
        return in_intact_toolkit(&place.dir, &name);
    }
    let mut dirs = files::children(&store.toolkits());
    dirs.retain(|dir| files::name_of(dir).starts_with(&name));
    dirs.iter().find_map(|dir| in_intact_toolkit(dir, &name))
}

pub fn from_entries(entries: &[Entry]) -> String {
    for entry in entries {
        if let Some(file) = entry
            .contents
            .listing
            .files
            .keys()
            .find(|file| file.ends_with(PATH))
        {
            return read(&entry.path_of(file));
        }
    }
    String::new()
}

pub fn in_layout(layout: &Layout) -> String {
    for (path, item) in &layout.items {
        if let Item::Stored(file, _) = item
            && path.ends_with(PATH)
        {
            return read(file);
        }
    }
    String::new()
}

pub fn in_toolkit(dir: &Path) -> String {
    read(&files::join(dir, PATH))
}

fn in_intact_toolkit(dir: &Path, name: &str) -> Option<String> {
    let receipt = Receipt::read(dir).ok()??;
    if !receipt.name.starts_with(name) || Journal::exists_in(dir) {
        return None;
    }
    let listing = &receipt.listing;
    let Some(file) = listing.files.keys().find(|file| file.ends_with(PATH)) else {
        return Some(String::new());
    };
    listing
        .matches(dir, file, Check::Quick)
        .then(|| read(&files::join(dir, file)))
}

fn read(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}
