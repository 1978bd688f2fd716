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

    sandbox
        .run("prune --max-size 200kB")
        .ok()
        .says("Freed 0 kB");
    assert!(toolkit.exists());
    sandbox
        .run("prune --max-size 199kB")
        .ok()
        .says("Freed 200 kB");
    assert!(!toolkit.exists());
}

#[test]
fn what_a_killed_install_left_is_removed_except_in_a_dry_run() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99");
    let leftover = sandbox.path("root/staging/0123456789abcdef");
    write(leftover.join("file"), "");

    sandbox.run("prune --older-than 30d --dry-run").ok();
    assert!(leftover.exists());
    sandbox.run("prune --older-than 30d").ok();
    assert!(!leftover.exists());
}
