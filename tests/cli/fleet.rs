use std::process::Stdio;
use std::time::{Duration, SystemTime};

use crate::sandbox::*;

#[test]
fn sixteen_processes_download_each_package_once() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve_with(|_, reply| {
        std::thread::sleep(Duration::from_millis(200));
        reply
    });
    let start = |n: usize| {
        let mut command = sandbox.command(&format!(
            "install 13.0.99 --components {}",
            ["nvcc", "cublas", "curand", "cublas,curand"][n % 4]
        ));
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in (0..16).map(start).collect::<Vec<_>>() {
        let run = Run::from(child.wait_with_output().unwrap()).ok();
        assert!(
            std::path::Path::new(run.stdout.trim())
                .join("include/cuda_runtime.h")
                .is_file()
        );
    }
    assert_eq!(
        server
            .take_requests()
            .iter()
            .filter(|request| !request.path.ends_with(".json"))
            .count(),
        4
    );
    assert_eq!(sandbox.listed("toolkits").len(), 4);
}

#[test]
fn a_shared_store_serves_with_no_request_and_is_left_alone() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let (server, shared) = (sandbox.serve(), sandbox.path("shared"));
    sandbox.install("13.0.99 --components cublas --root ../shared");
    server.take_requests();
    let count = || walkdir::WalkDir::new(&shared).into_iter().count();
    let before = count();
    sandbox.set(
        "SETUP_CUDA_SHARED_STORES",
        format!("{}, {}", sandbox.path("absent").display(), shared.display()),
    );
    assert_eq!(
        sandbox.run("install 13.0.99 --json").json()["cache-hit"],
        true
    );
    assert!(requested(&server).is_empty() && sandbox.listed("store").is_empty());
    sandbox.run("prune --max-size 0").ok();
    assert_eq!(count(), before);
}

#[test]
fn uninstall_removes_a_toolkit_and_the_packages_that_only_it_holds() {
    let (sandbox, _) = Sandbox::with_cuda();
    let (small, large) = (
        sandbox.install("13.0.99"),
        sandbox.install("13.0.99 --components cublas"),
    );
    let listed = sandbox.run("list --installed --json").json();
    assert_eq!(
        [&listed[0]["path"], &listed[1]["path"]],
        [large.to_str().unwrap(), small.to_str().unwrap()]
    );
    sandbox
        .run("uninstall 12")
        .exits(2)
        .says("no installed toolkit matches");
    sandbox
        .run("uninstall 13 --dry-run")
        .ok()
        .says("Would free");
    sandbox
        .run(&format!(
            "uninstall {}",
            listed[0]["name"].as_str().unwrap()
        ))
        .ok();
    assert!(!large.exists() && small.exists() && sandbox.listed("store").len() == 2);
    sandbox.run("uninstall --all").ok();
    assert!(sandbox.listed("store").is_empty());
}

#[test]
fn prune_takes_the_least_recently_used_and_nothing_that_is_not_ours() {
    let (sandbox, release) = Sandbox::with_cuda();
    ["libcublas", "libcurand"].iter().for_each(|name| {
        drop(release.add(name, "1", Archive::new().file(name, noise(100_000, 9))))
    });
    let toolkits = ["nvcc", "cublas", "curand"]
        .map(|name| sandbox.install(&format!("13.0.99 --components {name}")));
    for (toolkit, days) in toolkits.iter().zip([40, 20]) {
        let marker = std::fs::File::options()
            .write(true)
            .open(sandbox.path("root/used").join(toolkit.file_name().unwrap()));
        marker
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(days * 86_400))
            .unwrap();
    }
    let mine = ["store", "staging", "toolkits"]
        .map(|folder| sandbox.path(&format!("root/{folder}/mine/notes")));
    mine.iter().for_each(|file| write(file, ""));
    for (rule, left) in [
        ("--older-than 30d", [false, true, true]),
        ("--max-size 150kB", [false, false, true]),
        ("--max-size 0", [false; 3]),
    ] {
        sandbox.run(&format!("prune {rule}")).ok();
        assert_eq!(
            toolkits.clone().map(|toolkit| toolkit.exists()),
            left,
            "{rule}"
        );
    }
    assert!(mine.iter().all(|file| file.exists()));
}

#[test]
fn a_job_or_a_command_keeps_its_toolkit_until_it_ends() {
    let (sandbox, _) = Sandbox::with_cuda();
    let step = sandbox.action("main", &[("cuda-version", "13.0.99")]);
    sandbox
        .run("prune --max-size 0")
        .ok()
        .says("which is in use");
    sandbox
        .run("uninstall 13")
        .exits(1)
        .says("in use, and not removed");
    sandbox.post(&step);

    sandbox.stand_in("bin/build", None);
    let mut build = sandbox
        .command("exec 13.0.99 -- build beat")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while !sandbox.path("calls.beats").exists() && build.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let beside_the_build = sandbox.run("prune --max-size 0");
    build.kill().and_then(|()| build.wait()).unwrap();
    beside_the_build.ok().says("which is in use");
    assert_eq!(sandbox.listed("store").len(), 2);
    sandbox.run("prune --max-size 0").ok();
    assert!(sandbox.listed("toolkits").is_empty());
}
