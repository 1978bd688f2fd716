//! Choosing and installing the host compiler on Linux, with stand-ins for the compilers.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::launcher::{has_launcher, nvcc_in, passed_on};
use crate::readiness::accepting_gcc_12;
use crate::sandbox::*;

fn add_gcc(sandbox: &Sandbox, path: &str, major: u32) -> String {
    let banner = format!("Target: x86_64-linux-gnu\ngcc version {major}.1.0 (GCC)");
    sandbox.stand_in(path, Some(&banner));
    sandbox.path(path).display().to_string()
}

/// Each call is a job of its own, and the earlier ones still run.
fn set_up(sandbox: &Sandbox, host_compiler: &str) -> Step {
    sandbox.start_job();
    sandbox.action(
        "main",
        &[
            ("cuda-version", "12.2.99"),
            ("host-compiler", host_compiler),
        ],
    )
}

/// The arguments that the real nvcc gets when `bin/nvcc` is run. `None` if those are one file.
fn real_arguments(sandbox: &Sandbox, step: &Step, arguments: &str) -> Option<String> {
    let toolkit = Path::new(&step.outputs["cuda-path"]);
    has_launcher(toolkit).then(|| passed_on(sandbox, toolkit, arguments))
}

const VARIABLES: [&str; 3] = ["CUDAHOSTCXX", "NVCC_CCBIN", "NVCC_PREPEND_FLAGS"];

fn variables(step: &Step) -> [Option<&str>; 3] {
    VARIABLES.map(|name| step.env.get(name).map(String::as_str))
}

#[test]
fn a_compiler_that_is_too_new_gives_way_to_the_newest_that_works() {
    let sandbox = accepting_gcc_12("12.2.99");
    set_up(&sandbox, "auto")
        .run
        .ok()
        .says("::warning::GCC 13 (")
        .says("apt-get install g++-12");
    sandbox
        .run("doctor")
        .exits(1)
        .says("error   host-compiler: ");
    sandbox.stand_in("bin/clang++-16", Some("Debian clang version 16.0.6"));
    [11, 12, 14].iter().for_each(|major| {
        sandbox.stand_in(
            &format!("bin/g++-{major}"),
            Some(&format!("gcc version {major}.1.0")),
        )
    });

    let (step, chosen) = (
        set_up(&sandbox, "auto"),
        sandbox.path("bin/g++-12").display().to_string(),
    );
    assert_eq!(step.outputs["host-compiler"], chosen);
    // A project's own choice must not lose to a variable.
    assert_eq!(variables(&step), [None; 3]);
    step.run.omits("::warning::");
    assert!(set_up(&sandbox, "g++-11").outputs["host-compiler"].ends_with("g++-11"));
    set_up(&sandbox, "g++-14")
        .run
        .ok()
        .says("::warning::GCC 14");
    set_up(&sandbox, "/no/g++")
        .run
        .exits(2)
        .says("does not exist");
}

#[test]
fn a_toolkit_that_is_not_ours_gets_variables_which_the_next_takes_back() {
    let mut sandbox = accepting_gcc_12("12.2.99");
    let theirs = sandbox.install("12.2.99 --host-compiler none --install-dir theirs");
    sandbox.set("CUDA_PATH", theirs.display());
    let use_theirs = |compiler| {
        sandbox.start_job();
        sandbox.action("main", &[("source", "system"), ("host-compiler", compiler)])
    };
    // nvcc cannot take a path with a space from its variable.
    let spaced = add_gcc(&sandbox, "it's here/g++", 11);
    let flags = use_theirs(&spaced).env["NVCC_PREPEND_FLAGS"].clone();
    let wrapper = std::process::Command::new(flags.strip_prefix("-ccbin ").unwrap());
    Run::from(sandbox.command_of(wrapper, "").output().unwrap())
        .ok()
        .says("gcc version 11");

    let chosen = add_gcc(&sandbox, "bin/g++-12", 12);
    let step = use_theirs("auto");
    let flag = format!("-ccbin {chosen}");
    assert_eq!(variables(&step), [&*chosen, &chosen, &flag].map(Some));

    for (name, value) in &step.env {
        sandbox.set(name, value);
    }
    // nvcc fails on an empty NVCC_CCBIN.
    assert_eq!(
        variables(&set_up(&sandbox, "none")),
        ["", "g++", ""].map(Some)
    );
    assert_eq!(
        variables(&set_up(&sandbox, "auto")),
        ["", &chosen, ""].map(Some)
    );
}

#[test]
fn a_ccbin_that_nvcc_would_refuse_is_replaced() {
    let mut sandbox = accepting_gcc_12("12.2.99");
    let chosen = add_gcc(&sandbox, "bin/g++-12", 12);
    add_gcc(&sandbox, "bin/g++-11", 11);
    add_gcc(&sandbox, "bin/c++", 13);
    add_gcc(&sandbox, "work/new/gcc", 14);
    sandbox.stand_in(
        "bin/clang++",
        Some("clang version 18.1.3\nTarget: x86_64-pc-linux-gnu"),
    );
    sandbox.stand_in(
        "bin/cross",
        Some("Target: aarch64-linux-gnu\ngcc version 14.2.0"),
    );
    sandbox.stand_in(
        "bin/icc",
        Some("icc version 19.1 (gcc version 13.0 compatibility)"),
    );
    write(sandbox.path("work/options"), "-O2\n\"-ccbin\" c++");
    let step = set_up(&sandbox, "auto");
    let replaced = format!("-ccbin {chosen} k.cu");
    for refused in [
        "-ccbin=c++",
        "--compiler-bindir new",
        "-ccbin g++-11 -ccbin clang++",
    ] {
        let given = format!("k.cu {refused}");
        assert_eq!(real_arguments(&sandbox, &step, &given).unwrap(), replaced);
    }
    for kept in [
        "-ccbin=g++-11",
        "-ccbin c++ -allow-unsupported-compiler",
        "-ccbin cross",
        "-ccbin icc",
        "-ccbin missing",
        "--options-file options",
    ] {
        assert_eq!(real_arguments(&sandbox, &step, kept).unwrap(), kept);
    }

    // This release's own nvcc does not read the first variable.
    sandbox.set("NVCC_CCBIN", "c++");
    assert_eq!(
        real_arguments(&sandbox, &step, "k.cu").unwrap(),
        "-ccbin c++ k.cu"
    );
    sandbox
        .set("NVCC_PREPEND_FLAGS", "-ccbin c++ -g")
        .set("STAND_IN_SHOWS", "NVCC_PREPEND_FLAGS");
    let expected = format!("{replaced} NVCC_PREPEND_FLAGS=-g");
    assert_eq!(real_arguments(&sandbox, &step, "k.cu").unwrap(), expected);
}

#[test]
fn the_launchers_content_changes_when_its_compiler_is_upgraded() {
    let sandbox = accepting_gcc_12("12.2.99");
    let content = |version: &str| {
        sandbox.stand_in("bin/g++-12", Some(&format!("gcc version {version}")));
        std::fs::read(nvcc_in(&sandbox.install("12.2.99"))).unwrap()
    };
    assert!(content("12.2.0") != content("12.3.0"));
}

#[test]
fn a_gcc_that_passes_nvccs_check_and_then_fails_is_not_chosen() {
    for (cuda, expected) in [("11.5.99", "g++-10"), ("11.6.99", "g++-11")] {
        let sandbox = accepting_gcc_12(cuda);
        add_gcc(&sandbox, "bin/g++-10", 10);
        add_gcc(&sandbox, "bin/g++-11", 11);
        let step = sandbox.action("main", &[("cuda-version", cuda)]);
        assert!(step.outputs["host-compiler"].ends_with(expected));
    }
}

#[test]
fn each_compiler_gets_a_toolkit_of_its_own_that_works_without_it_too() {
    let sandbox = accepting_gcc_12("12.2.99");
    let gcc_12 = add_gcc(&sandbox, "bin/g++-12", 12);
    add_gcc(&sandbox, "it's here/g++", 11);
    let auto = set_up(&sandbox, "auto");
    let named = set_up(&sandbox, "../it's here/g++");
    let none = set_up(&sandbox, "none");

    let default_of = |step: &Step| real_arguments(&sandbox, step, "k.cu");
    assert_eq!(default_of(&auto).unwrap(), format!("-ccbin {gcc_12} k.cu"));
    assert!(default_of(&named).unwrap().ends_with("it's here/g++ k.cu"));
    for own in ["k.cu -ccbin=mine", "--compiler-bindir mine k.cu"] {
        assert_eq!(real_arguments(&sandbox, &auto, own).unwrap(), own);
    }
    assert_eq!(default_of(&none), None);
    assert_eq!(auto.outputs["host-compiler"], gcc_12);
    assert_eq!(none.outputs["host-compiler"], "");
    assert_eq!(sandbox.listed("store").len(), 2);

    std::fs::remove_file(gcc_12).unwrap();
    assert_eq!(default_of(&auto).unwrap(), "k.cu");
}

#[test]
fn nvcc_follows_the_users_cudahostcxx_where_its_default_is_too_new() {
    let mut sandbox = accepting_gcc_12("12.2.99");
    let gcc_11 = add_gcc(&sandbox, "bin/g++-11", 11);
    add_gcc(&sandbox, "bin/g++-12", 12);
    let step = set_up(sandbox.set("CUDAHOSTCXX", "g++-11"), "auto");
    assert_eq!(variables(&step), [None; 3]);
    let arguments = real_arguments(&sandbox, &step, "k.cu");
    assert_eq!(arguments.unwrap(), format!("-ccbin {gcc_11} k.cu"));

    add_gcc(&sandbox, "bin/g++", 12);
    let step = set_up(&sandbox, "auto");
    assert!(!step.env.contains_key("NVCC_CCBIN"));
    assert_eq!(real_arguments(&sandbox, &step, "k.cu"), None);
}

#[test]
fn a_second_run_needs_no_package_to_know_the_limits() {
    let sandbox = accepting_gcc_12("12.2.99");
    add_gcc(&sandbox, "bin/g++-12", 12);
    let first = sandbox.install("12.2.99");
    std::fs::remove_dir_all(sandbox.path("root/store")).unwrap();
    assert_eq!(sandbox.install("12.2.99"), first);
    assert!(sandbox.listed("store").is_empty());
}

fn add_script(sandbox: &Sandbox, name: &str, body: &str) {
    // Another thread's child may still hold a file that we wrote, and then it could not run.
    let draft = sandbox.path("work/draft");
    write(&draft, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut copy = std::process::Command::new("/bin/cp");
    assert!(
        copy.arg(draft)
            .arg(sandbox.path("bin").join(name))
            .status()
            .unwrap()
            .success()
    );
}

/// A package manager whose repositories have only GCC 11, which it links to `installed`.
fn with_package_manager(program: &str, installed: &str) -> Sandbox {
    let sandbox = accepting_gcc_12("12.2.99");
    let packaged = add_gcc(&sandbox, "repository/g++", 11);
    let installed = sandbox.path(installed);
    std::fs::create_dir_all(installed.parent().unwrap()).unwrap();
    let manager = format!(
        r#"echo "{program} $*" >> "$STAND_IN_LOG"
        case $* in
            *info*-11-*|*update) ;;
            *install*11*) [ -z "$LOCKED" ] && /bin/ln -s {packaged} {} ;;
            *) exit 1 ;;
        esac"#,
        installed.display()
    );
    add_script(&sandbox, program, &manager);
    add_script(&sandbox, "apt-cache", "echo Package: g++-11");
    add_script(&sandbox, "env", r#"exec /usr/bin/env "$@""#);
    // For a test that does not run as root: sudo's own arguments end before `env`.
    add_script(
        &sandbox,
        "sudo",
        r#"while [ "$1" != env ]; do shift; done; exec "$@""#,
    );
    sandbox
}

#[test]
fn a_compiler_is_installed_when_asked_for_or_on_a_hosted_runner() {
    let mut sandbox = with_package_manager("apt-get", "bin/g++-11");
    sandbox.set("RUNNER_ENVIRONMENT", "self-hosted");
    set_up(&sandbox, "auto")
        .run
        .ok()
        .says("set `host-compiler: install`");
    sandbox.set("RUNNER_ENVIRONMENT", "github-hosted");
    set_up(&sandbox, "none").run.ok();
    sandbox.run("env --host-compiler auto").ok();
    sandbox.run("doctor --host-compiler install").exits(1);
    assert!(!sandbox.take_calls().contains("apt-get"));

    let step = set_up(&sandbox, "auto");
    assert!(step.outputs["host-compiler"].ends_with("g++-11"));
    step.run.ok().says("Installed g++-11").omits("::warning::");
    assert!(
        sandbox
            .take_calls()
            .contains("install -y --no-install-recommends --no-remove g++-11\n")
    );
    set_up(&sandbox, "install").run.ok();
    assert!(!sandbox.take_calls().contains("apt-get"));

    let red_hat = with_package_manager("dnf", "system/opt/rh/gcc-toolset-11/root/usr/bin/g++");
    let step = set_up(&red_hat, "install");
    assert!(step.outputs["host-compiler"].contains("gcc-toolset-11"));
    assert!(
        red_hat
            .take_calls()
            .contains("install -y --setopt=install_weak_deps=False gcc-toolset-11-gcc-c++\n")
    );
}

#[test]
fn a_failed_compiler_install_is_a_warning_that_names_the_package() {
    let mut sandbox = with_package_manager("apt-get", "bin/g++-11");
    let step = set_up(sandbox.set("LOCKED", "yes"), "install");
    step.run
        .ok()
        .says("::warning::GCC 13")
        .says("could not install g++-11")
        .says("conda create -y -p $HOME/gcc-12 -c conda-forge gxx=12")
        .omits("`apt-get install");
}
