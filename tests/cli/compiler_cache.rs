//! The compiler cache on one machine, with a stand-in for nvcc. `cargo xtask e2e` has the real one.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::launcher::{has_launcher, nvcc_in};
use crate::sandbox::*;

/// With CUDA 13.0.99 in its mirror, whose nvcc is the stand-in, and with `a.cu` and `b.cu`.
pub fn with_sources() -> Sandbox {
    let (mut sandbox, release) = Sandbox::with_cuda();
    let nvcc = std::fs::read(stand_in()).unwrap();
    let archive = Archive::new().program(&format!("top/bin/nvcc{EXE_SUFFIX}"), nvcc);
    release.add_bytes("cuda_nvcc", "1", &archive.pack(Format::Tar));
    sandbox.set("STAND_IN_COMPILES", 1);
    std::fs::create_dir_all(sandbox.path("bin")).unwrap();
    // Not a link: another test's link would alter its change time, and so spoil a result.
    copy_program(&stand_in(), &sandbox.path(&format!("bin/cpp{EXE_SUFFIX}")));
    write(sandbox.path("work/second/h"), "header");
    std::fs::create_dir(sandbox.path("work/first")).unwrap();
    copy_program(&stand_in(), &sandbox.path(&format!("bin/cicc{EXE_SUFFIX}")));
    for name in ["a", "b"] {
        write(
            sandbox.path(&format!("work/{name}.cu")),
            format!("include h\n{name}"),
        );
    }
    sandbox
}

fn nvcc(sandbox: &Sandbox, toolkit: &Path, arguments: &str) -> Command {
    sandbox.command_of(Command::new(nvcc_in(toolkit)), &format!("-ptx {arguments}"))
}

/// Returns whether nvcc had to run.
#[track_caller]
pub fn compiles(sandbox: &Sandbox, toolkit: &Path, arguments: &str) -> bool {
    sandbox.take_calls();
    Run::from(nvcc(sandbox, toolkit, arguments).output().unwrap()).ok();
    let calls = sandbox.take_calls();
    calls
        .lines()
        .any(|line| line.starts_with("nvcc") && !line.contains("--dryrun"))
}

fn installed() -> (Sandbox, PathBuf) {
    let sandbox = with_sources();
    let toolkit = sandbox.install("13.0.99 --compiler-cache");
    (sandbox, toolkit)
}

fn figures(sandbox: &Sandbox) -> Value {
    sandbox.run("compiler-cache --json --reset").json()
}

fn results(sandbox: &Sandbox) -> Vec<PathBuf> {
    let names = sandbox.listed("compiler-cache/v1/compiled");
    let dir = sandbox.path("root/compiler-cache/v1/compiled");
    names.iter().map(|name| dir.join(name)).collect()
}

#[test]
fn it_is_off_by_default() {
    let sandbox = with_sources();
    assert!(!has_launcher(&sandbox.install("13.0.99")));
    sandbox
        .run("compiler-cache")
        .exits(2)
        .says("install one with `--compiler-cache`");
    sandbox
        .run("env --compiler-cache")
        .exits(2)
        .says("needs other files");
    let without_nvcc = sandbox
        .run("install 13.0.99 -compiler --compiler-cache")
        .ok();
    without_nvcc.says("warning: `compiler-cache` does nothing");
}

#[test]
fn a_hit_gives_the_same_files_and_diagnostics_as_the_miss() {
    let (sandbox, toolkit) = installed();
    let all_of_it = || {
        let run = Run::from(nvcc(&sandbox, &toolkit, "a.cu").output().unwrap()).ok();
        let files = ["work/a.ptx", "work/a.d"].map(|name| {
            let text = read(sandbox.path(name));
            delete(&sandbox.path(name));
            text
        });
        (run.stdout, run.stderr, files)
    };
    let first = all_of_it();
    assert!(first.0.contains("compiled") && first.1.contains("warning"));
    assert_eq!(all_of_it(), first);
    sandbox
        .run("compiler-cache")
        .ok()
        .says("Hits: 1. Misses: 1.")
        .says("a.cu");
    assert_eq!(figures(&sandbox)["slowest"].as_array().unwrap().len(), 1);
    assert_eq!(figures(&sandbox)["hits"], 0);
}

#[test]
fn each_kind_of_change_misses_and_is_named() {
    let (mut sandbox, toolkit) = installed();
    let misses_once = |sandbox: &Sandbox, arguments: &str, what: &str| {
        assert!(compiles(sandbox, &toolkit, arguments), "{what}");
        let said = figures(sandbox)["what-differed"].to_string();
        assert!(said.contains(what), "{said}");
        assert!(!compiles(sandbox, &toolkit, arguments), "{what}");
        figures(sandbox);
    };
    misses_once(&sandbox, "a.cu", "null");
    write(sandbox.path("work/second/h"), "changed");
    misses_once(&sandbox, "a.cu", "the sources");
    write(sandbox.path("work/first/h"), "it hides the other");
    misses_once(&sandbox, "a.cu", "the sources");
    misses_once(&sandbox, "a.cu -DX", "the flags");
    misses_once(
        &sandbox,
        "a.cu -I/tmp/pip-build-env-x1/overlay",
        "--no-build-isolation",
    );
    for options in ["-O1", "-O2"] {
        write(sandbox.path("work/options"), options);
        misses_once(&sandbox, "a.cu -optf options", "the flags");
    }
    let tool = sandbox.path(&format!("bin/cicc{EXE_SUFFIX}"));
    tamper(&tool, "another", true);
    // Only the digest of a tool that has settled is remembered.
    std::thread::sleep(Duration::from_millis(2200));
    misses_once(&sandbox, "a.cu", "another tool");
    // Nor does keeping its size and its time hide a change.
    tamper(&tool, "ANOTHER", true);
    misses_once(&sandbox, "a.cu", "another tool");
    sandbox.set("NVCC_APPEND_FLAGS", "-g");
    misses_once(&sandbox, "a.cu", "the flags");
    sandbox.set("LANG", "de_DE");
    misses_once(&sandbox, "a.cu", "a variable");
}

#[test]
fn what_cannot_be_proved_is_passed_on_and_counted() {
    let (sandbox, toolkit) = installed();
    write(sandbox.path("work/asm.cu"), r#"asm(".incbin \"data\"");"#);
    write(sandbox.path("work/CMakeTmp/t.cu"), "");
    for (arguments, reason) in [
        ("a.cu --keep", "it has `-keep`"),
        ("a.cu -dlink", "it links, or compiles nothing"),
        (
            "a.cu @more",
            "it has options in a pipe, or in a nested or `@` file",
        ),
        ("asm.cu", "the assembler would read another file"),
        ("CMakeTmp/t.cu", "it is a build tool's trial"),
    ] {
        assert!(compiles(&sandbox, &toolkit, arguments) && compiles(&sandbox, &toolkit, arguments));
        assert_eq!(figures(&sandbox)["uncached"][reason], 2, "{arguments}");
    }
    assert!(results(&sandbox).is_empty());
}

#[cfg(unix)]
#[test]
fn an_output_that_is_a_link_is_written_through_and_never_replaced() {
    let (sandbox, toolkit) = installed();
    compiles(&sandbox, &toolkit, "a.cu");
    delete(&sandbox.path("work/a.ptx"));
    std::os::unix::fs::symlink("elsewhere", sandbox.path("work/a.ptx")).unwrap();
    assert!(compiles(&sandbox, &toolkit, "a.cu"));
    assert!(sandbox.path("work/a.ptx").is_symlink() && sandbox.path("work/elsewhere").exists());
}

#[test]
fn a_failed_killed_or_disturbed_compile_stores_nothing() {
    let (sandbox, toolkit) = installed();
    write(sandbox.path("work/a.cu"), "fail");
    Run::from(nvcc(&sandbox, &toolkit, "a.cu").output().unwrap()).exits(3);
    assert_eq!(figures(&sandbox)["failures"], 1);

    for file in ["second/h", "first/h"] {
        write(sandbox.path("work/a.cu"), format!("include h\nedit {file}"));
        if file == "first/h" {
            // Now only the folder's time shows that a header has appeared in it.
            std::thread::sleep(Duration::from_millis(2200));
        }
        compiles(&sandbox, &toolkit, "a.cu");
        assert_eq!(
            figures(&sandbox)["uncached"]["its inputs changed while it ran"],
            1
        );
    }

    write(sandbox.path("work/a.cu"), "edit options");
    write(sandbox.path("work/options"), "-O1");
    compiles(&sandbox, &toolkit, "a.cu -optf options");
    assert_eq!(figures(&sandbox)["misses"], 0);

    // The last compile's output is still there.
    write(sandbox.path("work/a.cu"), "skip");
    compiles(&sandbox, &toolkit, "a.cu");
    assert_eq!(
        figures(&sandbox)["uncached"]["it did not write its output"],
        1
    );

    write(sandbox.path("work/a.cu"), "hang");
    let mut child = nvcc(&sandbox, &toolkit, "a.cu")
        .stdin(Stdio::null())
        .spawn()
        .unwrap();
    crate::launcher::assert_nvcc_ends_with(&mut child, &sandbox);
    assert!(results(&sandbox).is_empty());
}

#[test]
fn a_damaged_result_is_a_miss_and_is_replaced() {
    let (sandbox, toolkit) = installed();
    compiles(&sandbox, &toolkit, "a.cu");
    let [file] = &results(&sandbox)[..] else {
        panic!()
    };
    compiles(&sandbox, &toolkit, "b.cu");
    let another = results(&sandbox)
        .into_iter()
        .find(|other| other != file)
        .unwrap();
    let (whole, expected) = (
        std::fs::read(file).unwrap(),
        read(sandbox.path("work/a.ptx")),
    );
    let mut damaged = vec![Vec::new(), whole[..whole.len() - 1].to_vec()];
    damaged.push(std::fs::read(another).unwrap());
    for position in [3, 30, 54, 100, whole.len() - 5] {
        let mut bytes = whole.clone();
        bytes[position] ^= 1;
        damaged.push(bytes);
    }
    for bytes in damaged {
        write(file, bytes);
        assert!(compiles(&sandbox, &toolkit, "a.cu"));
        assert!(!compiles(&sandbox, &toolkit, "a.cu"));
        assert_eq!(read(sandbox.path("work/a.ptx")), expected);
    }
}

#[test]
fn compiles_may_run_at_once() {
    let (sandbox, toolkit) = installed();
    std::thread::scope(|scope| {
        for number in 0..4 {
            let (sandbox, toolkit) = (&sandbox, &toolkit);
            scope.spawn(move || {
                let source = format!("k{number}.cu");
                for round in [0, 1, 0, 1] {
                    write(
                        sandbox.path("work").join(&source),
                        format!("{number} {round}"),
                    );
                    Run::from(nvcc(sandbox, toolkit, &source).output().unwrap()).ok();
                    let output = read(sandbox.path(&format!("work/k{number}.ptx")));
                    assert!(output.ends_with(&format!("{number} {round}\n")));
                }
            });
        }
    });
    let figures = figures(&sandbox);
    assert_eq!([&figures["hits"], &figures["misses"]], [8, 8]);
}

#[test]
fn a_folder_that_is_gone_or_in_the_way_fails_no_build() {
    let (sandbox, toolkit) = installed();
    let dir = sandbox.path("root/compiler-cache/v1");
    std::fs::remove_dir_all(dir.join("records")).unwrap();
    assert!(compiles(&sandbox, &toolkit, "a.cu") && !compiles(&sandbox, &toolkit, "a.cu"));
    std::fs::remove_dir_all(&dir).unwrap();
    write(&dir, "in the way");
    assert!(compiles(&sandbox, &toolkit, "a.cu") && compiles(&sandbox, &toolkit, "a.cu"));
}

#[test]
fn prune_covers_the_results_and_nothing_else_in_their_folder() {
    let (sandbox, toolkit) = installed();
    compiles(&sandbox, &toolkit, "a.cu");
    let old = std::fs::File::options()
        .write(true)
        .open(&results(&sandbox)[0]);
    old.unwrap()
        .set_modified(std::time::SystemTime::UNIX_EPOCH)
        .unwrap();
    compiles(&sandbox, &toolkit, "b.cu");
    sandbox
        .run("prune --older-than 1d --dry-run")
        .ok()
        .says("compiler cache: 1");
    assert_eq!(results(&sandbox).len(), 2);
    sandbox.run("prune --older-than 1d").ok();
    assert!(compiles(&sandbox, &toolkit, "a.cu") && !compiles(&sandbox, &toolkit, "b.cu"));

    let theirs = sandbox.path("root/compiler-cache/v1/compiled/notes.txt");
    write(&theirs, "");
    sandbox.run("prune --max-size 0").ok();
    assert_eq!(results(&sandbox), [theirs]);
}
