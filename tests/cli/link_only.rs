//! What `link-only` selects, and how it goes with lockfiles, mirrors and jobs. These use Windows
//! packages, whose DLLs are simply left out. stubs.rs has Linux.

use std::path::Path;

use testkit::mirror::Release;

use crate::jobs::{dir_of, end_job};
use crate::sandbox::*;

const WINDOWS: &str = "windows-x86_64";

fn with_libraries() -> (Sandbox, Release) {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", WINDOWS);
    for (package, name) in [
        ("cuda_nvrtc", "nvrtc"),
        ("libcusolver", "cusolver"),
        ("libnvjitlink", "nvJitLink"),
    ] {
        let files = [
            format!("bin/{name}64.dll"),
            format!("lib/x64/{name}.lib"),
            format!("lib/x64/{name}_static.lib"),
        ];
        let files = files.each_ref().map(String::as_str);
        release.add(package, "13.0.1", Archive::of(&files));
    }
    release.add("cuda_tileiras", "13.0.1", Archive::of(&["bin/tileiras"]));
    (sandbox, release)
}

/// The names of the toolkit's DLLs, without their ends.
fn dlls_in(toolkit: &Path) -> String {
    let mut names = Vec::new();
    for file in toolkit.join("bin").read_dir().unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        names.extend(name.strip_suffix("64.dll").map(str::to_owned));
    }
    names.sort();
    names.join(" ")
}

fn install(sandbox: &Sandbox, arguments: &str) -> std::path::PathBuf {
    sandbox.install(&format!("13.0.99 --platform {WINDOWS} {arguments}"))
}

#[test]
fn dlls_and_static_libraries_go_and_import_libraries_stay() {
    let (sandbox, _) = with_libraries();
    let toolkit = install(&sandbox, "--components cublas,nvrtc --link-only");
    assert_eq!(dlls_in(&toolkit), "cudart");
    assert!(toolkit.join("include/cublas_v2.h").exists());
    assert!(toolkit.join("bin/crt/link.stub").exists());
    assert!(toolkit.join("lib/x64/cublas.lib").exists());
    assert!(!toolkit.join("lib/x64/nvrtc_static.lib").exists());

    let toolkit = install(
        &sandbox,
        "--components nvrtc --link-only --static-libraries",
    );
    assert_eq!(dlls_in(&toolkit), "cudart");
    assert!(toolkit.join("lib/x64/nvrtc_static.lib").exists());
}

#[test]
fn what_is_run_stays_whole_with_all_that_it_needs() {
    let (sandbox, _) = with_libraries();
    for (arguments, whole) in [
        ("cublas,nvrtc --link-only -nvrtc", "cudart nvrtc"),
        (
            "curand,cusolver --link-only=-cusolver",
            "cublas cudart cusolver nvJitLink",
        ),
        ("cusolver,tileiras --link-only", "cudart nvJitLink"),
        ("cublas --link-only -cusolver", "cudart"),
        ("cublas --link-only false", "cublas cudart"),
    ] {
        let toolkit = install(&sandbox, &format!("--components {arguments}"));
        assert_eq!(dlls_in(&toolkit), whole, "{arguments}");
    }
}

#[test]
fn one_lockfile_serves_with_and_without_it() {
    let (sandbox, _) = with_libraries();
    let lock = format!("lock 13.0.99 --platform {WINDOWS} --components cublas");
    for (flag, by_default) in [("", "cublas cudart"), ("--link-only", "cudart")] {
        sandbox.run(&format!("{lock} {flag}")).ok();
        for (flag, whole) in [
            ("", by_default),
            ("--link-only", "cudart"),
            ("--link-only=false", "cublas cudart"),
        ] {
            let arguments = format!("--lockfile cuda.lock {flag}");
            assert_eq!(dlls_in(&install(&sandbox, &arguments)), whole);
        }
    }
}

#[test]
fn a_mirror_that_is_made_for_it_serves_either_kind() {
    let (mut sandbox, _) = with_libraries();
    let selection = format!("13.0.99 --platform {WINDOWS} --components cublas");
    sandbox
        .run(&format!("mirror copy {selection} --link-only"))
        .ok();
    sandbox.set("SETUP_CUDA_MIRROR", sandbox.path("work/copy").display());
    let stubbed = sandbox.install(&format!("{selection} --link-only"));
    assert_eq!(dlls_in(&stubbed), "cudart");
    assert_eq!(dlls_in(&sandbox.install(&selection)), "cublas cudart");
}

#[test]
fn a_request_to_run_a_library_passes_over_its_stubs() {
    let (sandbox, _) = with_libraries();
    install(&sandbox, "--components cublas --link-only");
    let env = format!("env --platform {WINDOWS}");
    sandbox.run(&env).ok();
    sandbox.run(&format!("{env} --link-only")).ok();
    for value in ["false", "-cublas"] {
        sandbox
            .run(&format!("{env} --link-only={value}"))
            .exits(2)
            .says("holds no matching toolkit");
    }
}

#[test]
fn a_library_that_is_named_without_the_flag_is_preferred_whole() {
    let (sandbox, _) = with_libraries();
    let whole = install(&sandbox, "--components cublas");
    let stubbed = install(&sandbox, "--components cublas --link-only");
    for (arguments, toolkit) in [("", stubbed), ("--components cublas", whole)] {
        sandbox
            .run(&format!("env --platform {WINDOWS} {arguments}"))
            .says(toolkit.file_name().unwrap().to_str().unwrap());
    }
}

#[test]
fn the_list_of_toolkits_says_which_libraries_are_stubs() {
    let (sandbox, _) = with_libraries();
    install(&sandbox, "--components cublas,nvrtc");
    sandbox.run("list --installed").ok().omits("link-only");
    install(&sandbox, "--components cublas,nvrtc --link-only=-nvrtc");
    sandbox.run("list --installed").says("(link-only: cublas)");
    let listed = sandbox.run("list --installed --json").json();
    let mut marks = [0, 1].map(|index| listed[index]["link-only"].to_string());
    marks.sort();
    assert_eq!(marks, [r#"["cublas"]"#, "[]"]);
}

#[test]
fn a_job_keeps_whole_what_any_of_its_steps_wants_whole() {
    let (sandbox, _) = with_libraries();
    let set_up = |components, link_only| {
        let inputs = [
            ("cuda-version", "13.0.99"),
            ("platform", WINDOWS),
            ("components", components),
            ("link-only", link_only),
        ];
        sandbox.action("main", &inputs)
    };
    let first = set_up("cublas curand", "true");
    assert!(first.summary.contains("cannot run them here"));
    assert_eq!(dlls_in(&dir_of(&first)), "cudart");
    let second = set_up("cublas", "");
    let third = set_up("cublas nvrtc", "true");
    assert_eq!(dir_of(&third), dir_of(&first));
    assert_eq!(dlls_in(&dir_of(&first)), "cublas cudart");
    end_job(&sandbox, &[&first, &second, &third]);
}
