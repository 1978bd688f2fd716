//! Entry points for the fuzz targets in fuzz/. Each feeds bytes to parsers that we wrote.

use std::path::Path;

use crate::base::{paths, text};
use crate::cache;
use crate::index::manifest;
use crate::index::repository::PackageIndex;
use crate::model::{Platform, Spec};
use crate::request::{Selection, version_file};
use crate::select::lockfile;
use crate::source::{packages, wheels};
use crate::unpack::{self, TreeWriter};

/// What people type.
pub fn typed(bytes: &[u8]) {
    let typed = String::from_utf8_lossy(bytes);
    if let Ok(spec) = Spec::parse(&typed, "CUDA") {
        assert_eq!(Spec::parse(&spec.to_string(), "CUDA").ok(), Some(spec));
    }
    let _ = (
        Selection::parse(&typed),
        Platform::parse(&typed),
        version_file::version_in(&typed),
        lockfile::parse(&typed),
    );
    let line = text::printable(&typed);
    assert!(!line.contains("##[") && !line.contains('\n') && !line.trim_start().starts_with("::"));
}

/// What servers say.
pub fn served(bytes: &[u8]) {
    let served = String::from_utf8_lossy(bytes);
    for index in [
        PackageIndex::parse_apt(&served, "https://host.test/a/"),
        PackageIndex::parse_dnf(&served, "https://host.test/a/"),
    ] {
        assert!(
            index
                .0
                .iter()
                .all(|listed| listed.url.starts_with("https://host.test/a/"))
        );
    }
    let _ = (
        manifest::parse(bytes),
        wheels::metadata::wheels(&served, Platform::LinuxX64),
    );
    let _ = (
        packages::key::dearmoured(&served),
        packages::key::fingerprints(bytes),
    );
}

pub fn archive(mut bytes: &[u8]) {
    into_tree(|tree, scratch| drop(unpack::unpack(&mut bytes, tree, scratch, true)));
}

pub fn cache_entry(bytes: &[u8]) {
    into_tree(|tree, _| drop(cache::restore::unpack(&mut &*bytes, "key", tree)));
    // The index's checksum would stop nearly every mutation, so the same bytes also go in as its text.
    let (index, frames) = bytes.split_at(
        bytes
            .iter()
            .position(|byte| *byte == b'\n')
            .unwrap_or(bytes.len()),
    );
    if let Some(header) = serde_json::from_slice::<cache::format::Index>(index)
        .ok()
        .and_then(|index| index.to_bytes().ok())
    {
        let entry = [&header, frames.get(1..).unwrap_or_default()].concat();
        into_tree(|tree, _| drop(cache::restore::unpack(&mut &*entry, "key", tree)));
    }
}

fn into_tree(fill: impl FnOnce(&TreeWriter, &Path)) {
    let Ok(dir) = tempfile::tempdir() else { return };
    let tree = TreeWriter::new(&dir.path().join("tree"), false, |_| false);
    let _ = std::fs::create_dir(dir.path().join("tree"));
    fill(&tree, dir.path());
    let listing = tree.finish();
    assert!(listing.is_safe());
    assert!(
        listing
            .files
            .keys()
            .all(|file| paths::ancestors(file).all(|above| !listing.links.contains_key(above)))
    );
}
