//! Machines that are short of threads, file handles or memory, or whose variables are not UTF-8.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use bstr::ByteSlice;

use crate::sandbox::*;

const INSTALL: &str = "install 13.0.99 --components curand,cublas";

/// With a library of several blocks and ranges, on a machine of 32 cores.
fn large_install() -> (Sandbox, Server) {
    let (mut sandbox, release) = Sandbox::with_cuda();
    let content = [noise(5_000_000, 1), vec![0; 3_000_000]].concat();
    release.add(
        "libcurand",
        "1",
        Archive::new().file("include/a.h", content),
    );
    sandbox.set("SETUP_CUDA_CORES", 32);
    let server = sandbox.serve();
    (sandbox, server)
}

/// `limit` is an option of util-linux's prlimit.
fn limited(sandbox: &Sandbox, limit: &str, binary: impl AsRef<OsStr>) -> Command {
    let mut prlimit = Command::new("/usr/bin/prlimit");
    prlimit.arg(limit).arg(binary);
    sandbox.command_of(prlimit, INSTALL)
}

/// The install must succeed, or name what ran out. Returns whether it succeeded.
#[track_caller]
fn works_or_names(mut command: Command, resource: &str) -> bool {
    let run = Run::from(command.output().unwrap()).omits("damaged");
    if run.code == Some(0) {
        return true;
    }
    run.exits(1).says(resource).says("hint: ");
    false
}

#[test]
fn few_file_handles_are_enough_and_too_few_are_named() {
    let (mut sandbox, _server) = large_install();
    let mut outcomes = Vec::new();
    for handles in [6, 9, 12, 15, 18, 24] {
        sandbox.use_new_root();
        let command = limited(&sandbox, &format!("--nofile={handles}"), BINARY);
        outcomes.push(works_or_names(command, "file handles"));
    }
    assert!(!outcomes[0] && outcomes[5], "{outcomes:?}");
}

#[test]
fn few_threads_are_enough_and_too_few_are_named() {
    let (mut sandbox, _server) = large_install();
    // The limit counts all of a user's threads. A user namespace starts the count afresh, and root
    // is exempt, so it becomes a user who has none.
    let binary = sandbox.path("setup-cuda");
    Command::new("cp")
        .arg(BINARY)
        .arg(&binary)
        .status()
        .unwrap();
    let mut chmod = Command::new("chmod");
    assert!(
        chmod
            .arg("777")
            .arg(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    let is_root = std::os::unix::fs::MetadataExt::uid(&binary.metadata().unwrap()) == 0;
    let mut outcomes = Vec::new();
    for threads in [1, 2, 3, 4, 6, 10] {
        sandbox.use_new_root();
        let limit = format!("--nproc={threads}");
        let mut command = limited(&sandbox, &limit, &binary);
        if is_root {
            command.uid(fastrand::u32(40_000..60_000));
        } else {
            let mut unshare = Command::new("/usr/bin/unshare");
            unshare.args(["--user", "--map-current-user", "/usr/bin/prlimit", &limit]);
            unshare.arg(&binary);
            command = sandbox.command_of(unshare, INSTALL);
        }
        outcomes.push(works_or_names(command, "threads"));
    }
    assert!(!outcomes[0] && outcomes[5], "{outcomes:?}");
}

#[test]
fn a_small_address_space_is_enough() {
    let (mut sandbox, _server) = large_install();
    for megabytes in [300, 400, 450, 512, 600] {
        sandbox.use_new_root();
        let command = limited(&sandbox, &format!("--as={megabytes}000000"), BINARY);
        assert!(works_or_names(command, "memory"));
    }
}

#[test]
fn the_users_own_entries_keep_their_bytes() {
    const OWN: &[u8] = b"/caf\xe9::/a b/:/caf\xe9";
    let (sandbox, _) = Sandbox::with_cuda();
    let own = OsStr::from_bytes(OWN);
    let printed = |line| {
        let mut command = sandbox.command(line);
        let output = command.env("LD_LIBRARY_PATH", own).output().unwrap();
        output.stdout
    };
    let child = printed("exec 13.0.99 -- /usr/bin/printenv LD_LIBRARY_PATH");
    assert!(child.trim_ascii_end().ends_with(OWN), "{}", child.as_bstr());
    assert!(printed("env --shell bash").contains_str(OWN));

    let file = sandbox.path("GITHUB_ENV");
    write(&file, "");
    let mut step = sandbox.command("action main");
    step.env("LD_LIBRARY_PATH", own)
        .env("GITHUB_ENV", &file)
        .env("INPUT_CUDA-VERSION", "13.0.99");
    Run::from(step.output().unwrap()).ok();
    assert!(fs::read(file).unwrap().contains_str(OWN));
}
