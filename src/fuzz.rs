//! The fuzz targets. Each feeds bytes to parsers that we wrote, and panics if one breaks a promise.
//!
//! `cargo test` runs each on a few seeds. Normal builds leave this module out.

use std::path::Path;

use crate::base::paths::{self, NameRules};
use crate::base::text;
use crate::cache::bundle::Directory;
use crate::cache::format::Index;
use crate::cache::restore;
use crate::index::manifest;
use crate::index::repository::PackageIndex;
use crate::model::{Listing, Platform, Spec};
use crate::request::{LinkOnly, Selection, version_file};
use crate::select::lockfile;
use crate::source::packages::openpgp;
use crate::source::wheels;
use crate::stubs;
use crate::unpack::{self, Checksums, TreeWriter};

const REPOSITORY: &str = "https://host.test/a/";
const STORE_KEY: &str = "key";

/// Runs the target that FUZZ_TARGET names. fuzz/src/main.rs calls only this.
pub fn run(bytes: &[u8]) {
    let target = std::env::var("FUZZ_TARGET").unwrap_or_default();
    match target.as_str() {
        "typed" => typed(bytes),
        "served" => served(bytes),
        "archive" => check_tree(&archive(bytes)),
        "cache-entry" => {
            check_tree(&cache_entry(bytes));
            if let Some(entry) = with_encoded_index(bytes) {
                check_tree(&cache_entry(&entry));
            }
        }
        other => panic!("FUZZ_TARGET is {other:?}"),
    }
}

/// What people type.
fn typed(bytes: &[u8]) {
    let typed = String::from_utf8_lossy(bytes);
    if let Ok(spec) = Spec::parse_cuda(&typed) {
        assert_eq!(Spec::parse(&spec.to_string(), "CUDA").ok(), Some(spec));
    }
    let _ = Selection::parse(&typed);
    let _ = Platform::parse(&typed);
    let _ = LinkOnly::parse(&typed, &Selection::default());
    let _ = version_file::version_in(&typed);
    let _ = lockfile::parse(&typed);

    let line = text::printable(&typed);
    assert!(!line.contains("##["));
    assert!(!line.contains('\n'));
    assert!(!line.trim_start().starts_with("::"));
}

/// What servers say.
fn served(bytes: &[u8]) {
    let served = String::from_utf8_lossy(bytes);
    let apt = PackageIndex::parse_apt(&served, REPOSITORY);
    let dnf = PackageIndex::parse_dnf(&served, REPOSITORY);
    for index in [apt, dnf] {
        for entry in index.entries() {
            assert!(entry.url.starts_with(REPOSITORY));
        }
    }
    let _ = manifest::parse(bytes);
    let _ = Directory::read(&mut { bytes }, STORE_KEY);
    let _ = stubs::functions_in(&served, "API");
    let _ = stubs::make("library", bytes.len() as u64, &mut { bytes });
    let _ = wheels::metadata::wheels(&served, Platform::LinuxX64);
    let _ = openpgp::dearmoured(&served);
    let _ = openpgp::fingerprints(bytes);
}

fn archive(mut bytes: &[u8]) -> Listing {
    write_tree(|tree, scratch| {
        let _ = unpack::unpack(&mut bytes, tree, scratch, Checksums::Skip);
    })
}

fn cache_entry(mut bytes: &[u8]) -> Listing {
    write_tree(|tree, _scratch| {
        let _ = restore::unpack(&mut bytes, STORE_KEY, tree);
    })
}

/// Makes a cache entry of an index as JSON, a line break, and the frames. In a real entry, the
/// index's checksum stops nearly every mutation.
fn with_encoded_index(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
    let index: Index = serde_json::from_slice(parts.next()?).ok()?;
    let frames = parts.next().unwrap_or_default();
    let mut entry = index.to_bytes().ok()?;
    entry.extend_from_slice(frames);
    Some(entry)
}

/// Gives `fill` a new tree and a scratch folder, and returns what it wrote.
fn write_tree(fill: impl FnOnce(&TreeWriter, &Path)) -> Listing {
    let Ok(scratch) = tempfile::tempdir() else {
        return Listing::default();
    };
    let dir = scratch.path().join("tree");
    let _ = std::fs::create_dir(&dir);
    let tree = TreeWriter::new(&dir, NameRules::HOST, None);
    fill(&tree, scratch.path());
    tree.finish()
}

/// No path leaves the tree, and no file lies below a link.
fn check_tree(listing: &Listing) {
    assert!(listing.is_safe());
    for file in listing.files.keys() {
        for ancestor in paths::ancestors(file) {
            assert!(!listing.links.contains_key(ancestor));
        }
    }
}

#[cfg(test)]
mod tests {
    use testkit::archive::{Archive, Format};

    use super::*;

    #[test]
    fn typed_takes_its_seeds() {
        for seed in [
            "",
            ">=12.4 <13",
            "- cublas\n- nccl@2.2?",
            "::error::##[error]",
            include_str!("../tests/stored/cuda.lock"),
        ] {
            typed(seed.as_bytes());
        }
    }

    #[test]
    fn served_takes_its_seeds() {
        let digest = "0".repeat(64);
        for seed in [
            "",
            r#"{"a":{"version":"1","linux-x86_64":{"relative_path":"a","size":"1"}}}"#,
            &format!("Package: a\nVersion: 1-1\nFilename: ./a.deb\nSHA256: {digest}\n"),
            &format!("Package: a\nVersion: 1-1\nFilename: ../a.deb\nSHA256: {digest}\n"),
            "Requires-Dist: nvidia-a-cu12==1.*; sys_platform == 'linux'",
            "-----BEGIN\n\nmAEE\n=AAAA\n-----END",
        ] {
            served(seed.as_bytes());
        }
    }

    #[test]
    fn archive_unpacks_its_seeds() {
        for format in Format::ALL {
            let seed = Archive::new().file("top/a", "text").pack(format);
            let listing = archive(&seed);
            check_tree(&listing);
            assert_eq!(listing.files.len(), 1);
            check_tree(&archive(&seed[..seed.len() / 2]));
        }
    }

    #[test]
    fn cache_entry_unpacks_its_seeds() {
        let seed = testkit::fuzz_seed::cache_entry();
        let listing = cache_entry(&with_encoded_index(&seed).unwrap());
        check_tree(&listing);
        assert_eq!(listing.files.len(), 1);
        assert_eq!(listing.links.len(), 1);
        assert!(cache_entry(&seed).files.is_empty());
    }
}
