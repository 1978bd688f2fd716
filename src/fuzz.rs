//! The fuzz targets. Each feeds bytes to parsers that we wrote, and panics if one breaks a promise.
//!
//! `cargo test` runs each on a few seeds. Normal builds leave this module out.

use std::ffi::OsString;
use std::path::Path;

use crate::base::paths::{self, NameRules};
use crate::base::text;
use crate::base::vars::Vars;
use crate::binary::Linkage;
use crate::cache::bundle::Directory;
use crate::cache::format::Index;
use crate::cache::restore;
use crate::compiler_cache::options::check as check_options;
use crate::compiler_cache::result::{ResultHeader, START as RESULT_START, StoredResult};
use crate::compiler_cache::steps::Steps;
use crate::index::manifest;
use crate::index::repository::PackageIndex;
use crate::launcher::call::{CCBIN, NvccCall};
use crate::model::{Listing, Platform, Recipe, Spec, Version};
use crate::request::{Architectures, LinkOnly, Selection, version_file};
use crate::select::lockfile;
use crate::source::packages::openpgp;
use crate::source::{headers, wheels};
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
        "nvcc" => nvcc(bytes),
        "result" => drop(cached_result(bytes)),
        "wheel" => check_tree(&wheel(bytes)),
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
    let _ = Architectures::try_from(typed.to_string());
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
    let _ = stubs::imports_in(bytes);
    let _ = Linkage::parse(bytes);
    let _ = wheels::metadata::wheels(&served, Platform::LinuxX64);
    let _ = openpgp::dearmoured(&served);
    let _ = openpgp::fingerprints(bytes);
}

fn archive(mut bytes: &[u8]) -> Listing {
    write_tree(|tree, scratch| {
        let _ = unpack::unpack(&mut bytes, tree, scratch, Checksums::Skip);
    })
}

/// A call of nvcc with a word on each line, and what its dry run prints.
fn nvcc(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    // An options file would be read from this machine.
    if !text.contains("-optf") && !text.contains("-options-file") {
        let arguments: Vec<_> = text.lines().map(OsString::from).collect();
        let mut vars = Vars::default();
        vars.set("NVCC_APPEND_FLAGS", text.replace('\n', " "));
        let mut call = NvccCall::new(arguments, &Version::new(&[13, 0]), &vars);
        let _ = (call.source(), call.has_hidden_options());
        call.set(CCBIN, "chosen");
        let _ = (call.value(CCBIN), call.words());
    }
    if let Ok(steps) = Steps::parse(&text) {
        let _ = check_options(&steps);
    }
}

/// Gives a result the digest that would stop nearly every mutation, and delivers it.
fn cached_result(bytes: &[u8]) -> Option<Vec<u8>> {
    let dir = tempfile::tempdir().ok()?;
    let path = dir.path().join("result");
    let digest = blake3::hash(bytes);
    std::fs::write(&path, [RESULT_START, digest.as_bytes(), bytes].concat()).ok()?;
    let header = ResultHeader::read(&mut std::fs::File::open(&path).ok()?)?;
    let result = StoredResult::open(&path, &header.key.to_string())?;
    let output = dir.path().join("output");
    result
        .deliver(&output, Some(&dir.path().join("dependencies")))
        .ok()?;
    std::fs::read(output).ok()
}

/// A wheel, of which only the directory and the headers are read.
fn wheel(bytes: &[u8]) -> Listing {
    write_tree(|tree, _scratch| {
        let _ = headers::extract(std::io::Cursor::new(bytes), &Recipe::Archive, tree);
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
    fn the_seeds_of_nvcc_a_result_and_a_wheel_are_understood() {
        use testkit::fuzz_seed;

        nvcc(fuzz_seed::NVCC_CALL.as_bytes());
        nvcc(fuzz_seed::NVCC_DRY_RUN.as_bytes());
        assert!(Steps::parse(fuzz_seed::NVCC_DRY_RUN).is_ok());
        assert_eq!(cached_result(&fuzz_seed::cached_result()).unwrap(), b"a");
        assert_eq!(wheel(&fuzz_seed::wheel()).files.len(), 2);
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
