//! The launcher at `bin/nvcc`, with a stand-in for NVIDIA's file.

use std::env::consts::EXE_SUFFIX;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::sandbox::*;

const NVIDIAS: &str = "nvcc-setup-cuda-original";

pub fn nvcc_in(toolkit: &Path) -> PathBuf {
    toolkit.join("bin").join(format!("nvcc{EXE_SUFFIX}"))
}

fn nvidias_in(toolkit: &Path) -> PathBuf {
    toolkit.join("bin").join(format!("{NVIDIAS}{EXE_SUFFIX}"))
}

pub fn has_launcher(toolkit: &Path) -> bool {
    nvidias_in(toolkit).exists()
}

fn put_stand_in(toolkit: &Path) {
    // It reads its own file's name, so it cannot be a symbolic link.
    delete(&nvidias_in(toolkit));
    copy_program(&stand_in(), &nvidias_in(toolkit));
}

/// What NVIDIA's nvcc gets when the toolkit's is run with these arguments.
#[track_caller]
pub fn passed_on(sandbox: &Sandbox, toolkit: &Path, arguments: &str) -> String {
    put_stand_in(toolkit);
    let mut nvcc = sandbox.command_of(Command::new(nvcc_in(toolkit)), arguments);
    let run = Run::from(nvcc.output().unwrap()).ok();
    run.stdout.lines().collect::<Vec<_>>().join(" ")
}

fn for_architectures(list: &str) -> (Sandbox, PathBuf) {
    let (sandbox, _) = Sandbox::with_cuda();
    let toolkit = sandbox.install(&format!("13.0.99 --cuda-architectures {list}"));
    put_stand_in(&toolkit);
    (sandbox, toolkit)
}

#[test]
fn with_nothing_to_do_the_toolkit_has_nvidias_file() {
    let (sandbox, _) = Sandbox::with_cuda();
    let plain = sandbox.install("13.0.99");
    assert!(!has_launcher(&plain) && read(nvcc_in(&plain)).contains("13.0"));
    let adapted = sandbox.install("13.0.99 --cuda-architectures 80");
    assert_eq!(read(nvidias_in(&adapted)), read(nvcc_in(&plain)));
    let predicted = sandbox.plan("13.0.99 --cuda-architectures 80");
    assert_eq!(predicted["cuda-path"], adapted.to_str().unwrap());
}

#[test]
fn arguments_streams_and_the_status_pass_through() {
    let (mut sandbox, toolkit) = for_architectures("80");
    sandbox.set("STAND_IN_STATUS", 42);
    let arguments = [
        "",
        "a b",
        r#"-DX="\"q\"""#,
        r"dir\",
        "Grüße",
        "*",
        "action",
        "$x%x%",
    ];
    let mut nvcc = sandbox.command_of(Command::new(nvcc_in(&toolkit)), "");
    nvcc.args(arguments).stdin(Stdio::piped());
    nvcc.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = nvcc.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"typed").unwrap();
    let run = Run::from(child.wait_with_output().unwrap()).exits(42);
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), arguments);
    assert_eq!(run.stderr, "typed");
}

#[test]
fn nvcc_ends_when_the_launcher_is_killed() {
    let (mut sandbox, toolkit) = for_architectures("80");
    sandbox.set("STAND_IN_MODE", "hang");
    let mut nvcc = sandbox.command_of(Command::new(nvcc_in(&toolkit)), "");
    let mut child = nvcc.stdin(Stdio::null()).spawn().unwrap();
    assert_nvcc_ends_with(&mut child, &sandbox);
}

/// Kills the launcher once its nvcc has begun to hang.
pub fn assert_nvcc_ends_with(child: &mut Child, sandbox: &Sandbox) {
    let beats = || {
        sandbox
            .path("calls.beats")
            .metadata()
            .map_or(0, |file| file.len())
    };
    while beats() == 0 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    std::thread::sleep(Duration::from_millis(500));
    let before = beats();
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(beats(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn nvcc_gets_the_callers_process_and_signals() {
    let (_sandbox, toolkit) = for_architectures("80");
    delete(&nvidias_in(&toolkit));
    std::os::unix::fs::symlink("/bin/grep", nvidias_in(&toolkit)).unwrap();
    for traps in ["", "trap '' PIPE INT;"] {
        let seen_by = |program: &Path| {
            let script =
                format!(r#"{traps} exec "$0" -E '^(Sig(Ign|Blk)|PPid)' /proc/self/status"#);
            let mut shell = Command::new("/bin/sh");
            shell.env_clear().arg("-c").arg(script).arg(program);
            Run::from(shell.output().unwrap()).ok().stdout
        };
        assert_eq!(seen_by(&nvcc_in(&toolkit)), seen_by(Path::new("/bin/grep")));
    }
}

#[cfg(unix)]
#[test]
fn it_works_when_it_is_moved_linked_or_wrapped() {
    let (sandbox, toolkit) = for_architectures("80");
    let moved = sandbox.path("another place");
    std::fs::rename(toolkit, &moved).unwrap();
    std::fs::rename(nvcc_in(&moved), moved.join("bin/nvcc.real")).unwrap();
    std::os::unix::fs::symlink("/bin/false", nvcc_in(&moved)).unwrap();
    std::os::unix::fs::symlink(moved.join("bin/nvcc.real"), sandbox.path("linked")).unwrap();
    let run = |program: PathBuf| {
        let mut nvcc = sandbox.command_of(Command::new(program), "-arch=native");
        Run::from(nvcc.env("PATH", "/usr/bin:/bin").output().unwrap())
    };
    for program in [moved.join("bin/nvcc.real"), sandbox.path("linked")] {
        assert_eq!(run(program).ok().stdout, "-arch\nsm_80\n");
    }
    delete(&nvidias_in(&moved));
    run(sandbox.path("linked"))
        .exits(127)
        .says("run `setup-cuda install` again");
}

#[cfg(all(unix, not(target_feature = "crt-static")))]
#[test]
fn a_launcher_that_this_system_cannot_load_leaves_nvcc_working() {
    let (sandbox, toolkit) = for_architectures("80");
    let launcher = toolkit.join("bin/nvcc-setup-cuda-launcher");
    let mut bytes = std::fs::read(&launcher).unwrap();
    let version = bytes
        .windows(8)
        .position(|name| name == b"GLIBC_2.")
        .unwrap();
    bytes[version + 6] = b'9';
    write(sandbox.path("draft"), bytes);
    let draft = Command::new("/bin/cp")
        .arg(sandbox.path("draft"))
        .arg(launcher)
        .status();
    assert!(draft.unwrap().success());
    assert_eq!(
        passed_on(&sandbox, &toolkit, "-arch=native"),
        "-arch=native"
    );
}

#[test]
fn its_content_changes_with_nvidias_file() {
    let (sandbox, release) = Sandbox::with_cuda();
    let content = || {
        let toolkit = sandbox.install("13.0.99 --cuda-architectures 80");
        std::fs::read(nvcc_in(&toolkit)).unwrap()
    };
    let first = content();
    let other = Archive::new().program(&format!("bin/nvcc{EXE_SUFFIX}"), "other");
    let limits = read(sandbox.install("13.0.99").join("include/crt/host_config.h"));
    release.add(
        "cuda_nvcc",
        "13.0.1",
        other.file("include/crt/host_config.h", limits),
    );
    std::fs::remove_dir_all(sandbox.path("root/metadata")).unwrap();
    assert!(content() != first);
}

#[test]
fn without_a_gpu_native_means_the_architectures_input() {
    let (mut sandbox, toolkit) = for_architectures("80-real,90a,100-virtual");
    let all = |code: &str| {
        format!(
            "-gencode=arch=compute_80,code={code}_80 \
             -gencode=arch=compute_90a,code=[{code}_90a,compute_90a] \
             -gencode=arch=compute_100,code=compute_100"
        )
    };
    for (given, expected) in [
        ("-arch=native k.cu", format!("{} k.cu", all("sm"))),
        (
            "k.cu --gpu-architecture native",
            format!("{} k.cu", all("sm")),
        ),
        ("-dc -dlto -arch native", format!("{} -dc", all("lto"))),
        ("-dlto -arch native", format!("{} -dlto", all("sm"))),
        (
            "-dlto -arch native k.cu",
            "-arch sm_80 -dlto k.cu".to_owned(),
        ),
        ("--cubin -arch=native", "-arch sm_80 --cubin".to_owned()),
    ] {
        assert_eq!(passed_on(&sandbox, &toolkit, given), expected);
    }
    for unchanged in [
        "k.cu",
        "-arch=native -arch=sm_75",
        "-Xptxas -arch=native",
        "-arch",
    ] {
        assert_eq!(passed_on(&sandbox, &toolkit, unchanged), unchanged);
    }

    sandbox
        .set("CUDAARCHS", "86")
        .set("STAND_IN_SHOWS", "NVCC_APPEND_FLAGS");
    sandbox.set("NVCC_APPEND_FLAGS", "-g -arch=native -O2");
    let from_variables = passed_on(&sandbox, &toolkit, "k.cu");
    assert_eq!(from_variables, "-arch sm_86 k.cu NVCC_APPEND_FLAGS=-g -O2");

    let query = toolkit.join("bin").join("__nvcc_device_query");
    write(query.with_extension("says"), "90");
    copy_program(
        &stand_in(),
        &query.with_extension(std::env::consts::EXE_EXTENSION),
    );
    let with_gpu = passed_on(&sandbox, &toolkit, "k.cu");
    assert_eq!(with_gpu, "k.cu NVCC_APPEND_FLAGS=-g -arch=native -O2");
}
