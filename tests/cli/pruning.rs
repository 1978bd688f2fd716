//! Exactly what `prune` and `uninstall` remove, and what they report.

use crate::sandbox::*;

#[test]
fn a_name_or_latest_uninstalls_only_that_toolkit() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox.mirror.cuda("13.1.99", HOST);
    let oldest = sandbox.install("12.6.99");
    let middle = sandbox.install("13.0.99");
    let newest = sandbox.install("13.1.99");

    sandbox.run("uninstall latest").ok();
    assert!(oldest.exists() && middle.exists() && !newest.exists());

    let name = oldest.file_name().unwrap().to_str().unwrap();
    sandbox.run(&format!("uninstall {name}")).ok();
    assert!(!oldest.exists() && middle.exists());
}

#[test]
fn a_store_of_exactly_the_limit_stays_and_freed_bytes_are_added_up() {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.release("cuda", "13.0.99", HOST);
    for name in ["libcublas", "libcurand"] {
        let archive = Archive::new().file(name, noise(100_000, 1)).under("top");
        release.add_bytes(name, "1", &archive.pack(Format::Tar));
    }
    let toolkit = sandbox.install("13.0.99 --components=-compiler,cublas,curand");

    sandbox.run("prune --max-size 200kB").ok().says("Freed 0 B");
    assert!(toolkit.exists());
    sandbox
        .run("prune --max-size 199kB")
        .ok()
        .says("Freed 200.0 kB");
    assert!(!toolkit.exists());
}

#[test]
fn what_a_killed_install_left_is_removed_except_in_a_dry_run() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99");
    let leftover = sandbox.path("root/staging/0123456789abcdef");
    write(leftover.join("file"), "");
    write(leftover.with_extension("setup-cuda-scratch-1"), "");
    write(
        sandbox.path("root/toolkits/.0123.setup-cuda-trash-1/file"),
        "",
    );
    write(
        sandbox.path("root/locks/a"),
        include_str!("../stored/lock-1"),
    );

    sandbox.run("prune --older-than 30d --dry-run").ok();
    assert!(leftover.exists());
    sandbox.run("prune --older-than 30d").ok();
    assert_eq!(sandbox.listed("staging"), [""; 0]);
    assert_eq!(sandbox.listed("locks"), [""; 0]);
    assert_eq!(sandbox.listed("toolkits").len(), 1);
}

#[test]
fn the_users_own_files_in_a_root_stay_whatever_their_names() {
    let (sandbox, _) = Sandbox::with_cuda();
    let toolkit = sandbox.install("13.0.99");
    let mut theirs = Vec::new();
    for folder in ["store", "staging", "locks", "toolkits", "leases"] {
        for name in [
            "backup-202612250930",
            "0123456789abcdef",
            &format!("data-{}", "a".repeat(32)),
            "12.6.3-linux-x86_64-202612250930",
        ] {
            theirs.push(sandbox.path(&format!("root/{folder}/{name}/notes")));
            theirs.push(sandbox.path(&format!("root/{folder}/file-{name}")));
        }
    }
    for file in &theirs {
        write(file, "");
    }
    // A copy of a toolkit is the user's too.
    let receipt = ".setup-cuda/receipt.json";
    theirs.push(
        toolkit
            .with_extension("99-linux-202612250930")
            .join(receipt),
    );
    write(theirs.last().unwrap(), read(toolkit.join(receipt)));

    sandbox.run("uninstall --all").ok();
    sandbox.run("prune --max-size 0").ok();
    assert!(!toolkit.exists());
    for file in theirs {
        assert!(file.exists(), "{}", file.display());
    }
}

#[test]
fn what_we_have_used_goes_even_without_its_record() {
    let (sandbox, _) = Sandbox::with_cuda();
    let toolkit = sandbox.install("13.0.99");
    delete(&toolkit.join(".setup-cuda/receipt.json"));
    for key in sandbox.listed("store") {
        write(sandbox.path(&format!("root/store/{key}/entry.json")), "{");
    }
    sandbox.run("prune --max-size 0").ok();
    assert!(!toolkit.exists() && sandbox.listed("store").is_empty());
}

#[test]
fn a_missing_mirror_stops_only_what_needs_it() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99");
    sandbox.set("SETUP_CUDA_MIRROR", sandbox.path("unmounted").display());
    for command in ["list --installed", "env", "prune --older-than 1d"] {
        sandbox.run(command).ok();
    }
    sandbox.run("uninstall --all").ok();
    sandbox
        .run("install 13.0.99")
        .exits(2)
        .says("unmounted is not a folder");
}
