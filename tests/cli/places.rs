//! Folders that two requests, two jobs or two runners want at once, and changes that are cut off.

use std::thread;
use std::time::{Duration, SystemTime};

use crate::jobs::{HEADER, add_cudnn, append, as_hosted_runner, dir_of, end_job, set_up};
use crate::sandbox::*;

#[test]
fn two_runners_with_their_own_roots_share_one_install_dir() {
    let (sandbox, release) = Sandbox::with_cuda();
    let mut headers = Archive::new();
    for number in 0..100 {
        headers = headers.file(&format!("include/{number}.h"), noise(2000, number));
    }
    release.add("libcurand", "1", headers);
    let clean = tree_of(&sandbox.install("13.0.99 curand"));
    for round in 0..4 {
        thread::scope(|scope| {
            for root in ["a", "b"] {
                let line = format!("13.0.99 curand --root {root} --install-dir d{round}");
                let (sandbox, clean) = (&sandbox, &clean);
                scope.spawn(move || assert_eq!(tree_of(&sandbox.install(&line)), *clean));
            }
        });
    }
}

#[test]
fn two_steps_that_run_at_the_same_time_add_up() {
    let (sandbox, _) = Sandbox::with_cuda();
    for place in ["", "", "", "install-dir=own"] {
        let [first, second] = thread::scope(|scope| {
            let sandbox = &sandbox;
            let inputs = ["cublas", "curand"].map(|name| format!("components={name} {place}"));
            let steps = inputs.map(|inputs| scope.spawn(move || set_up(sandbox, &inputs)));
            steps.map(|step| step.join().unwrap())
        });
        assert_eq!(dir_of(&first), dir_of(&second));
        for header in ["include/cublas_v2.h", "include/curand.h"] {
            assert!(dir_of(&first).join(header).exists(), "{header}");
        }
        end_job(&sandbox, &[&first, &second]);
    }
}

#[test]
fn a_second_use_keeps_the_options_and_the_lock_of_the_first_wherever_it_is() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/g++-11", Some("gcc version 11.1.0"));
    sandbox.run("lock 13.0.99").ok();
    let mut options = "cuda-architectures=90".to_owned();
    if cfg!(unix) {
        options += " host-compiler=g++-11 runtime-stubs=true";
    }
    for place in ["", "install-dir=own"] {
        let first = set_up(&sandbox, &format!("{options} {place}"));
        let second = set_up(&sandbox, &format!("components=curand {place}"));
        assert_eq!(second.env["CUDAARCHS"], first.env["CUDAARCHS"]);
        if cfg!(unix) {
            assert!(second.outputs["host-compiler"].ends_with("g++-11"));
            assert!(second.env["LD_LIBRARY_PATH"].ends_with("stubs/runtime"));
        }
        end_job(&sandbox, &[&first, &second]);

        let locked = set_up(&sandbox, &format!("lockfile=cuda.lock {place}"));
        assert!(!locked.env.contains_key("CUDAARCHS"));
        let other = set_up(&sandbox, &format!("components=curand {place}"));
        end_job(&sandbox, &[&locked, &other]);
        other.run.says("exactly what is locked");
    }
}

#[test]
fn a_running_job_keeps_what_it_has_in_an_install_dir_or_the_newcomer_is_warned() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let inputs = "install-dir=own components=cublas runtime-stubs=true";
    let cublas =
        dir_of(&set_up(sandbox.set("RUNNER_NAME", "a"), inputs)).join("include/cublas_v2.h");
    sandbox.start_job();
    let adding = set_up(
        sandbox.set("RUNNER_NAME", "b"),
        "install-dir=own components=curand",
    );
    assert!(cublas.exists());
    assert!(
        adding
            .env
            .values()
            .all(|value| !value.contains("stubs/runtime"))
    );
    adding.run.omits("Another job");
    for conflicting in ["cuda-architectures=90", "components=-cublas"] {
        let step = set_up(&sandbox, &format!("install-dir=own {conflicting}"));
        step.run.says("::warning::Another job is using");
    }
}

#[test]
fn a_lease_does_not_follow_a_folder_to_another_path() {
    let (sandbox, _) = Sandbox::with_cuda();
    let dir = dir_of(&set_up(&sandbox, "install-dir=own components=cublas"));
    std::fs::rename(dir, sandbox.path("work/kept")).unwrap();
    let kept = sandbox.install("13.0.99 --install-dir kept");
    assert!(!kept.join("include/cublas_v2.h").exists());
}

/// Wine only pretends to make a junction.
#[cfg(unix)]
#[test]
fn a_running_job_keeps_the_standard_path() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let first = set_up(sandbox.set("RUNNER_NAME", "a"), "link-standard-path=true");
    let link = sandbox.path("system/usr/local/cuda");
    let leads_to = |step| link.canonicalize().unwrap() == dir_of(step).canonicalize().unwrap();
    sandbox.start_job();
    let second = set_up(sandbox.set("RUNNER_NAME", "b"), "link-standard-path=true");
    assert!(leads_to(&first));
    assert!(
        second
            .run
            .all()
            .contains("::warning::The toolkit is not at")
    );

    sandbox.post(&first);
    let third = set_up(&sandbox, "link-standard-path=true");
    assert!(leads_to(&third) && !leads_to(&first));
}

#[test]
fn an_install_dir_cannot_be_a_toolkit_of_a_root() {
    let (sandbox, _) = Sandbox::with_cuda();
    for dir in [sandbox.install("13.0.99"), dir_of(&set_up(&sandbox, ""))] {
        let mut install = sandbox.command("install 13.0.99 curand --install-dir");
        let run = Run::from(install.arg(&dir).output().unwrap());
        run.exits(2).says("a toolkit of setup-cuda's own");
        assert!(!dir.join("include/curand.h").exists());
    }
}

#[test]
fn a_file_that_takes_anothers_path_looks_newer_and_the_rest_do_not() {
    let a_moment_ago = SystemTime::now() - Duration::from_secs(60);
    for place in ["", "install-dir=own"] {
        let (sandbox, _) = Sandbox::with_cuda();
        add_cudnn(&sandbox, "9.98.0");
        add_cudnn(&sandbox, "9.99.0");
        let mut new_files = Vec::new();
        for cudnn in ["9.99", "9.98", "false", "9.99"] {
            let step = set_up(&sandbox, &format!("cudnn={cudnn} {place}"));
            let mut names = vec!["include/cudnn.h", HEADER];
            names.retain(|name| {
                let metadata = dir_of(&step).join(name).metadata();
                metadata.is_ok_and(|found| found.modified().unwrap() > a_moment_ago)
            });
            new_files.push(names.join(" "));
            end_job(&sandbox, &[&step]);
        }
        assert_eq!(new_files, ["", "include/cudnn.h", "", "include/cudnn.h"]);

        sandbox.run("prune --max-size 0").ok();
        let header =
            dir_of(&set_up(&sandbox, &format!("cudnn=9.98 {place}"))).join("include/cudnn.h");
        assert!(header.metadata().unwrap().modified().unwrap() > a_moment_ago);
    }
}

#[test]
fn two_releases_of_one_hosted_job_share_no_edit() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    as_hosted_runner(&mut sandbox);
    for release in ["13.0.99", "13.0.98", "13.0.97"] {
        sandbox.mirror.cuda(release, HOST);
    }
    let dirs = [
        dir_of(&set_up(&sandbox, "")),
        dir_of(&set_up(&sandbox, "cuda-version=13.0.98")),
        sandbox.install("13.0.97"),
    ];
    assert_eq!(
        sandbox
            .path("temp/setup-cuda/store")
            .read_dir()
            .unwrap()
            .count(),
        2
    );
    for dir in &dirs {
        append(&dir.join(HEADER), " edited");
    }
    for dir in &dirs {
        assert_eq!(read(dir.join(HEADER)), format!("{HEADER} edited"));
    }
}

#[test]
fn an_edit_that_keeps_a_files_size_and_time_is_not_lost_in_an_upgrade() {
    let (sandbox, _) = Sandbox::with_cuda();
    let header = sandbox
        .install("13.0.99 curand --install-dir d")
        .join("include/curand.h");
    tamper(&header, "include/CURAND.h", true);
    sandbox.install("13.0.99 --install-dir d");
    assert_eq!(read(header), "include/CURAND.h");
}

#[cfg(target_os = "linux")]
mod kills {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn a_second_use_that_dies_while_copying_is_finished_by_its_retry() {
        let (sandbox, release) = Sandbox::with_cuda();
        let library = Archive::new().file("lib/libcurand.so.1", vec![7; 8 << 20]);
        release.add("libcurand", "1", library);
        let clean = tree_of(&sandbox.install("13.0.99 curand"));
        let dir = dir_of(&set_up(&sandbox, ""));
        let inputs = [("cuda-version", "13.0.99"), ("components", "curand")];
        let killed = sandbox.action_of(dying_at(MIB), "main", &inputs);
        assert_eq!(killed.run.code, None);
        assert!(!dir.join("lib64/libcurand.so.1").exists());

        let retry = set_up(&sandbox, "components=curand");
        assert_eq!(tree_of(&dir_of(&retry)), clean);
        retry.run.omits("Keeping your changes");
    }

    #[test]
    fn an_upgrade_that_was_killed_is_not_taken_for_an_edit() {
        let (sandbox, _) = Sandbox::with_cuda();
        let newer = sandbox.mirror.cuda("13.1.99", HOST);
        let large = Archive::new().file("lib/libcurand.so.1", vec![7; 2 << 20]);
        newer.add("libcurand", "1", large);
        sandbox.install("13.1.99 curand");
        let dir = sandbox.install("13.0.99 --install-dir d");
        let clean = tree_of(&dir);
        let mut upgrade =
            sandbox.command_of(dying_at(MIB), "install 13.1.99 curand --install-dir d");
        assert_eq!(upgrade.output().unwrap().status.code(), None);
        assert!(read(dir.join("bin/nvcc")).contains("13.1"));
        sandbox
            .run("env --install-dir d")
            .exits(1)
            .says("did not finish");

        sandbox
            .run("install 13.0.99 --install-dir d")
            .ok()
            .omits("Keeping");
        assert_eq!(tree_of(&dir), clean);
        sandbox.run("env --install-dir d").ok();
    }
}
