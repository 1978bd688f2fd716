//! Every archive format unpacks, and a malformed or hostile archive is refused.

use std::fs;

use testkit::archive::{EntryType, compress};
use walkdir::WalkDir;

use crate::sandbox::*;

const WINDOWS: &str = "windows-x86_64";
const TAR_HEADER_SIZE: usize = 512;

#[track_caller]
fn assert_refused(archive: &[u8], why: &str) {
    assert_refused_for(HOST, archive, why);
}

/// Installs cuRAND from `archive`, which must be refused with nothing left behind. No file named
/// `escaped` may appear anywhere in the sandbox.
#[track_caller]
fn assert_refused_for(platform: &str, archive: &[u8], why: &str) {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", platform);
    release.add_bytes("libcurand", "1", archive);
    let install = format!("install 13.0.99 --platform {platform}");
    sandbox
        .run(&format!("{install} --components curand"))
        .exits(1)
        .says(why)
        .says("hint: ");
    assert!(sandbox.listed("toolkits").is_empty());
    assert!(sandbox.listed("staging").is_empty());
    for entry in WalkDir::new(sandbox.path("")) {
        assert_ne!(entry.unwrap().file_name(), "escaped");
    }
    // The other components still install.
    sandbox.run(&install).ok();
}

#[test]
fn every_format_is_told_by_its_content() {
    let (sandbox, release) = Sandbox::with_cuda();
    let content = noise(2_500_000, 1);
    let long_name = format!("include/{}/a.h", "deep/".repeat(60));
    let archive = Archive::new()
        .file("include/curand.h", &content)
        .file(&long_name, "")
        .under("top");
    for (number, format) in Format::ALL.into_iter().enumerate() {
        let version = format!("13.0.{}", 90 + number);
        let release = sandbox.mirror.cuda(&version, HOST);
        release.add_bytes("libcurand", &version, &archive.pack(format));
        let toolkit = sandbox.install(&format!("{version} --components curand"));
        let installed = fs::read(toolkit.join("include/curand.h")).unwrap();
        assert!(installed == content, "{format:?}");
    }

    for (content, why) in [
        ("<html>Sign in to the proxy</html>", "it is a web page"),
        ("Sign in to the proxy", "it is not a zip"),
    ] {
        release.add_bytes("libcurand", "1", content.as_bytes());
        let run = sandbox.run("install 13.0.99 --components curand");
        run.exits(1).says(why);
    }
}

#[test]
fn paths_cannot_lead_outside() {
    for format in [Format::Xz, Format::Zip] {
        for (path, why) in [
            ("a/../../../escaped", "leads out of its folder"),
            ("a\\..\\..\\escaped", "leads out of its folder"),
            ("/tmp/escaped", "is absolute"),
        ] {
            assert_refused(&Archive::of(&[path]).pack(format), why);
        }
    }
}

#[test]
fn links_cannot_lead_outside() {
    for format in [Format::Xz, Format::Zip] {
        for (link, target) in [("a/link", "../../b"), ("link", "/etc")] {
            let archive = Archive::new().link(link, target);
            assert_refused(&archive.pack(format), "leads outside");
        }
    }
    let below_a_link = Archive::new().link("a", "b").file("a/escaped", "");
    assert_refused(&below_a_link.pack(Format::Tar), "which is a link");

    let hard_link = Archive::new().member("a", EntryType::Link, 0o644, "../../x");
    assert_refused(&hard_link.pack(Format::Tar), "leads out");
}

#[test]
fn one_path_cannot_be_written_twice() {
    assert_refused(&Archive::of(&["a", "./a"]).pack(Format::Tar), "two entries");
}

#[test]
fn special_files_are_refused() {
    for kind in [EntryType::Char, EntryType::Block, EntryType::Fifo] {
        let archive = Archive::new().member("escaped", kind, 0o644, "");
        assert_refused(&archive.pack(Format::Tar), "special file");
    }
}

/// A Debian package that has only its `data.tar`.
fn deb_around(data: &[u8]) -> Vec<u8> {
    let header = ar::Header::new(b"data.tar".to_vec(), data.len() as u64);
    let mut package = ar::Builder::new(Vec::new());
    package.append(&header, data).unwrap();
    package.into_inner().unwrap()
}

#[test]
fn a_deb_within_a_deb_is_refused() {
    let inner = deb_around(&Archive::of(&["top/a"]).pack(Format::Tar));
    assert_refused(&deb_around(&inner), "it has no data.tar");
}

#[test]
fn names_that_windows_cannot_hold_are_refused_on_any_machine() {
    let cases: [(&[&str], &str); 4] = [
        (&["top/aux.h"], "on Windows"),
        (&["top/a.h:stream"], "on Windows"),
        (&["top/Cub.h", "top/cub.h"], "two entries"),
        (&["top/include/CUDA_runtime.h"], "both claim"),
    ];
    for (paths, why) in cases {
        assert_refused_for(WINDOWS, &Archive::of(paths).pack(Format::Zip), why);
    }
}

#[test]
fn two_packages_cannot_claim_one_path() {
    let same_file = Archive::of(&["top/include/cuda_runtime.h"]).pack(Format::Tar);
    assert_refused(&same_file, "cuda_cudart and libcurand both claim");
    if cfg!(unix) {
        let link_over_folder = Archive::of(&["top/x/y"]).link("top/include/crt", "../x");
        assert_refused(&link_over_folder.pack(Format::Tar), "both claim");
    }
}

#[cfg(unix)]
#[test]
fn only_the_execute_bit_survives_and_links_stay_inside() {
    use std::os::unix::fs::MetadataExt;

    let (sandbox, release) = Sandbox::with_cuda();
    let archive = Archive::new()
        .member("bin/tool", EntryType::Regular, 0o6777, "x")
        .link("bin/up", "../..")
        .member("bin/twin", EntryType::Link, 0, "libcurand-archive/bin/tool");
    release.add("libcurand", "1", archive);
    let toolkit = sandbox.install("13.0.99 --components curand");

    let mode = toolkit.join("bin/twin").metadata().unwrap().mode();
    assert_eq!(mode & 0o7777, 0o755);
    assert!(!toolkit.join("bin/up").is_symlink());
}

/// An archive whose one entry claims to have `size` bytes, and has 2 MiB.
fn announcing(kind: EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path("a").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = header.as_bytes().to_vec();
    bytes.resize(TAR_HEADER_SIZE + (2 << 20), b'a');
    compress(&bytes, Format::Xz)
}

#[test]
fn what_passes_a_limit_is_refused_before_it_is_unpacked() {
    for (kind, size, why) in [
        (EntryType::Regular, 1 << 40, "unpacks to more than 34"),
        (EntryType::GNULongName, 1 << 32, "header of over 1 MiB"),
        (EntryType::Regular, 3 << 20, "it is damaged"),
    ] {
        assert_refused(&announcing(kind, size), why);
    }
}

#[test]
fn too_many_entries_are_refused() {
    let one_folder = Archive::new()
        .member("a/", EntryType::Directory, 0o755, "")
        .pack(Format::Tar);
    let headers = one_folder[..TAR_HEADER_SIZE].repeat(1001);
    let archive = compress(&headers, Format::Zstd).repeat(200);
    assert_refused(&archive, "more than 200000 entries");
}

#[test]
fn a_huge_manifest_is_refused() {
    let (sandbox, release) = Sandbox::with_cuda();
    write(release.manifest(), " ".repeat(33 << 20));
    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("larger than the limit");
}

#[test]
fn damage_is_reported_as_a_wrong_digest() {
    let (sandbox, release) = Sandbox::with_cuda();
    let archive = Archive::new().file("include/curand.h", noise(50_000, 2));
    let file = release.add("libcurand", "1", archive);
    let mut bytes = fs::read(&file).unwrap();
    // First in the file's content, and then in a header, where it also stops the unpacking.
    for position in [25_000, 30] {
        bytes[position] ^= 0xff;
        write(&file, &bytes);
        sandbox
            .run("install 13.0.99 --components curand")
            .exits(1)
            .says("wrong SHA-256")
            .says("expected: ")
            .says("actual: ");
        for key in sandbox.listed("store") {
            assert!(!key.starts_with("libcurand"));
        }
    }
}
