//! Which installed toolkit `env` and `exec` take.

use std::path::PathBuf;

use crate::sandbox::*;

/// The toolkit that `exec` runs a command with.
fn used_by_exec(sandbox: &Sandbox, arguments: &str) -> PathBuf {
    sandbox.stand_in("bin/print", None);
    let run = sandbox.run(&format!("exec {arguments} -- print CUDA_PATH"));
    run.ok().stdout.trim().into()
}

#[cfg(unix)]
#[test]
fn a_lockfile_gets_the_static_libraries_that_it_has() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.run("lock 13.0.99 --components cublas").ok();
    let without = sandbox.install("13.0.99 --components cublas --static-libraries false");
    assert!(!without.join("lib64/libcublas_static.a").exists());

    let locked = used_by_exec(&sandbox, "--lockfile cuda.lock");
    assert!(locked.join("lib64/libcublas_static.a").exists());
    assert_eq!(used_by_exec(&sandbox, "--static-libraries false"), without);
    assert_eq!(used_by_exec(&sandbox, "--static-libraries true"), locked);
}

#[test]
fn a_lockfile_finds_the_toolkit_with_its_bytes_and_no_other() {
    let (sandbox, release) = Sandbox::with_cuda();
    sandbox.run("lock 13.0.99 --components cublas").ok();
    sandbox.install("13.0.99");
    sandbox.run("env --lockfile cuda.lock").exits(2);
    let same = sandbox.install("13.0.99 --components cublas");
    sandbox.install("13.0.99 --components curand");
    assert_eq!(used_by_exec(&sandbox, "--lockfile cuda.lock"), same);

    release.add("libcublas", "13.0.1", Archive::of(&["include/other.h"]));
    sandbox
        .run("lock 13.0.99 --components cublas --root other")
        .ok();
    sandbox.run("env --lockfile cuda.lock").exits(2);
}

#[test]
fn the_cudnn_archive_that_is_named_is_the_one_used() {
    let (sandbox, _) = Sandbox::with_cuda();
    let mut digests = Vec::new();
    for name in ["first", "second"] {
        let bytes = Archive::new()
            .file("include/cudnn.h", name)
            .pack(Format::Zip);
        digests.push(testkit::sha256(&bytes));
        write(sandbox.path(&format!("work/{name}.zip")), bytes);
    }
    let header = |arguments: &str| {
        read(used_by_exec(&sandbox, &format!("13.0.99 {arguments}")).join("include/cudnn.h"))
    };
    sandbox.install("13.0.99 --cudnn-archive first.zip");
    for wrong in [
        format!("first.zip --cudnn-sha256 {}", digests[1]),
        format!("second.zip --cudnn-sha256 {}", digests[0]),
    ] {
        let run = sandbox.run(&format!("exec 13.0.99 --cudnn-archive {wrong} -- print"));
        run.exits(1).says("wrong SHA-256");
    }
    sandbox.run("env --cudnn-archive second.zip").exits(2);
    assert_eq!(header("--cudnn-archive second.zip"), "second");
    assert_eq!(header("--cudnn-archive first.zip"), "first");

    let server = Server::folder(&sandbox.path("work"));
    let url = server.url();
    assert_eq!(
        header(&format!("--cudnn-archive {url}/second.zip")),
        "second"
    );
    assert_eq!(header(&format!("--cudnn-archive {url}/first.zip")), "first");
    let by_digest = format!(
        "--cudnn-archive {url}/second.zip --cudnn-sha256 {}",
        digests[1]
    );
    assert_eq!(header(&by_digest), "second");
}

#[test]
fn a_group_needs_the_members_that_the_source_has() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99 --components cublas");
    sandbox.run("env --components libraries").exits(2);
    // This mirror has only two of the libraries.
    let whole = sandbox.install("13.0.99 --components libraries");
    sandbox.install("13.0.99 --components libraries,-curand");
    assert_eq!(used_by_exec(&sandbox, "--components libraries"), whole);
    sandbox.run("env --components cufft").exits(2);
}

#[cfg(unix)]
#[test]
fn the_options_of_an_install_last_until_they_are_given_again() {
    let (sandbox, _) = Sandbox::with_cuda();
    for major in [11, 12] {
        let banner = format!("gcc version {major}.1.0");
        sandbox.stand_in(&format!("bin/g++-{major}"), Some(&banner));
    }
    sandbox.stand_in("bin/print", None);
    sandbox.install("13.0.99 --runtime-stubs --host-compiler g++-11");

    let env = |arguments: &str| sandbox.run(&format!("env {arguments}")).ok();
    // Without the saved compiler, these would name the newer one to the launcher.
    env("").omits("NVCC_CCBIN").says("stubs/runtime");
    sandbox
        .run("exec -- print LD_LIBRARY_PATH")
        .ok()
        .says("stubs/runtime");
    env("--runtime-stubs=false")
        .omits("NVCC_CCBIN")
        .omits("stubs/runtime");
    env("--host-compiler g++-12")
        .says("g++-12'")
        .says("stubs/runtime");

    sandbox.install("13.0.99");
    env("").omits("stubs/runtime");
}
