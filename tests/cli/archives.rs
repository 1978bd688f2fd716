use testkit::archive::{EntryType, compress};

use crate::sandbox::*;

/// Installs cuRAND from these bytes, which must be refused with nothing left behind.
#[track_caller]
fn refused(bytes: &[u8], platform: &str, why: &str) {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", platform);
    release.add_bytes("libcurand", "1", bytes);
    let install = format!("install 13.0.99 --platform {platform}");
    sandbox
        .run(&format!("{install} --components curand"))
        .exits(1)
        .says(why)
        .says("hint: ");
    assert!(sandbox.listed("toolkits").is_empty() && sandbox.listed("staging").is_empty());
    assert!(
        walkdir::WalkDir::new(sandbox.path(""))
            .into_iter()
            .all(|entry| entry.unwrap().file_name() != "escaped")
    );
    sandbox.run(&install).ok();
}

#[test]
fn every_format_is_told_by_its_content() {
    let (sandbox, release) = Sandbox::with_cuda();
    let content = noise(2_500_000, 1);
    for (number, format) in Format::ALL.into_iter().enumerate() {
        let label = format!("13.0.{}", 90 + number);
        let long_name = format!("include/{}/a.h", "deep/".repeat(60));
        let archive = Archive::new()
            .file("include/curand.h", &content)
            .file(&long_name, "")
            .under("top");
        sandbox
            .mirror
            .cuda(&label, HOST)
            .add_bytes("libcurand", &label, &archive.pack(format));
        let toolkit = sandbox.install(&format!("{label} --components curand"));
        assert!(
            std::fs::read(toolkit.join("include/curand.h")).unwrap() == content,
            "{format:?}"
        );
    }
    release.add_bytes("libcurand", "1", b"<html>Sign in to the proxy</html>");
    sandbox
        .run("install 13.0.99 --components curand")
        .exits(1)
        .says("it is not a zip");
}

#[test]
fn paths_and_links_cannot_lead_outside() {
    for format in [Format::Xz, Format::Zip] {
        refused(
            &Archive::of(&["a/../../../escaped"]).pack(format),
            HOST,
            "leads out of its folder",
        );
        refused(
            &Archive::of(&["a\\..\\..\\escaped"]).pack(format),
            HOST,
            "leads out of its folder",
        );
        refused(
            &Archive::of(&["/tmp/escaped"]).pack(format),
            HOST,
            "is absolute",
        );
        refused(
            &Archive::new().link("a/link", "../../b").pack(format),
            HOST,
            "leads outside",
        );
        refused(
            &Archive::new().link("link", "/etc").pack(format),
            HOST,
            "leads outside",
        );
    }
    refused(
        &Archive::new()
            .link("a", "b")
            .file("a/escaped", "")
            .pack(Format::Tar),
        HOST,
        "which is a link",
    );
    refused(
        &Archive::new()
            .member("a", EntryType::Link, 0o644, "../../x")
            .pack(Format::Tar),
        HOST,
        "leads out",
    );
    refused(
        &Archive::of(&["a", "./a"]).pack(Format::Tar),
        HOST,
        "two entries",
    );
    for kind in [EntryType::Char, EntryType::Block, EntryType::Fifo] {
        refused(
            &Archive::new()
                .member("escaped", kind, 0o644, "")
                .pack(Format::Tar),
            HOST,
            "special file",
        );
    }
}

#[test]
fn names_that_windows_cannot_hold_are_refused_on_any_machine() {
    refused(
        &Archive::of(&["top/aux.h"]).pack(Format::Zip),
        "windows-x86_64",
        "on Windows",
    );
    refused(
        &Archive::of(&["top/a.h:stream"]).pack(Format::Zip),
        "windows-x86_64",
        "on Windows",
    );
    refused(
        &Archive::of(&["top/Cub.h", "top/cub.h"]).pack(Format::Zip),
        "windows-x86_64",
        "two entries",
    );
    refused(
        &Archive::of(&["top/include/CUDA_runtime.h"]).pack(Format::Zip),
        "windows-x86_64",
        "both claim",
    );
}

#[test]
fn two_packages_cannot_claim_one_path() {
    refused(
        &Archive::of(&["top/include/cuda_runtime.h"]).pack(Format::Tar),
        HOST,
        "cuda_cudart and libcurand both claim",
    );
    if cfg!(unix) {
        refused(
            &Archive::of(&["top/x/y"])
                .link("top/include/crt", "../x")
                .pack(Format::Tar),
            HOST,
            "both claim",
        );
    }
}

#[cfg(unix)]
#[test]
fn only_the_execute_bit_survives_and_links_stay_inside() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, release) = Sandbox::with_cuda();
    let archive = Archive::new()
        .member("bin/tool", EntryType::Regular, 0o6777, "x")
        .link("bin/up", "../..");
    release.add(
        "libcurand",
        "1",
        archive.member("bin/twin", EntryType::Link, 0, "libcurand-archive/bin/tool"),
    );
    let toolkit = sandbox.install("13.0.99 --components curand");
    assert_eq!(
        toolkit
            .join("bin/twin")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o7777,
        0o555
    );
    assert!(!toolkit.join("bin/up").is_symlink());
}

#[test]
fn what_passes_a_limit_is_refused_before_it_is_unpacked() {
    let announcing = |kind, size| {
        let mut header = tar::Header::new_gnu();
        header.set_path("a").unwrap();
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_cksum();
        compress(
            &[header.as_bytes(), &[b'a'; 2 << 20][..]].concat(),
            Format::Xz,
        )
    };
    refused(
        &announcing(EntryType::Regular, 1 << 40),
        HOST,
        "unpacks to more than 34",
    );
    refused(
        &announcing(EntryType::GNULongName, 1 << 32),
        HOST,
        "header of over 1 MiB",
    );
    refused(
        &announcing(EntryType::Regular, 3 << 20),
        HOST,
        "it is damaged",
    );
    let folder = Archive::new()
        .member("a/", EntryType::Directory, 0o755, "")
        .pack(Format::Tar);
    refused(
        &compress(&folder[..512].repeat(1001), Format::Zstd).repeat(200),
        HOST,
        "more than 200000 entries",
    );

    let (sandbox, release) = Sandbox::with_cuda();
    write(release.manifest(), " ".repeat(33 << 20));
    sandbox
        .run("install 13.0.99")
        .exits(1)
        .says("larger than the limit");
}

#[test]
fn a_wrong_digest_explains_more_than_the_damage_it_did() {
    let (sandbox, release) = Sandbox::with_cuda();
    let file = release.add(
        "libcurand",
        "1",
        Archive::new().file("include/curand.h", noise(50_000, 2)),
    );
    let mut bytes = std::fs::read(&file).unwrap();
    for position in [25_000, 30] {
        bytes[position] ^= 0xff;
        write(&file, &bytes);
        sandbox
            .run("install 13.0.99 --components curand")
            .exits(1)
            .says("wrong SHA-256")
            .says("expected: ")
            .says("actual: ");
        assert!(
            !sandbox
                .listed("store")
                .iter()
                .any(|key| key.starts_with("libcurand"))
        );
    }
}
