//! The compat action's real folder at /usr/local/cuda-X.Y. `cargo xtask e2e` covers sudo.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use crate::jobs::{dir_of, end_job};
use crate::sandbox::*;

const FOLDER: &str = "system/usr/local/cuda-13.0";
const LINK: &str = "system/usr/local/cuda";

fn sandbox() -> Sandbox {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/ldconfig", Some(""));
    sandbox
}

fn set_up(sandbox: &Sandbox, sub_package: &str) -> Step {
    let step = sandbox.action(
        "compat",
        &[("cuda", "13.0.99"), ("sub-packages", sub_package)],
    );
    assert_eq!(step.run.code, Some(0), "{}", step.run.all());
    step
}

#[test]
fn the_folder_is_real_needs_nothing_outside_it_and_is_known_to_the_loader() {
    let sandbox = sandbox();
    let step = set_up(&sandbox, "cublas");
    let folder = sandbox.path(FOLDER);
    assert_eq!(PathBuf::from(&step.env["CUDA_PATH"]), folder);
    assert_eq!(sandbox.path(LINK).read_link().unwrap(), folder);
    let config = read(sandbox.path("system/etc/ld.so.conf.d/setup-cuda-13-0.conf"));
    assert!(
        config.ends_with("\n/usr/local/cuda-13.0/lib64\n"),
        "{config}"
    );
    let ldconfig = format!("ldconfig -X -r {}\n", sandbox.path("system").display());
    assert!(sandbox.take_calls().contains(&ldconfig));

    end_job(&sandbox, &[&step]);
    std::fs::remove_dir_all(sandbox.path("root")).unwrap();
    assert!(!folder.is_symlink());
    assert_eq!(
        read(folder.join("lib64/libcublas.so")),
        "lib/libcublas.so.1"
    );
}

#[test]
fn both_actions_add_to_it_and_the_next_job_resets_it() {
    let sandbox = sandbox();
    let folder = sandbox.path(FOLDER);
    let first = set_up(&sandbox, "cublas");
    let second = sandbox.action(
        "main",
        &[("cuda-version", "13.0.99"), ("components", "curand")],
    );
    assert_eq!(dir_of(&second), folder);
    assert!(
        folder.join("include/cublas_v2.h").exists() && folder.join("include/curand.h").exists()
    );
    write(folder.join("include/cudnn.h"), "");
    end_job(&sandbox, &[&first, &second]);

    assert_eq!(dir_of(&set_up(&sandbox, "nvcc")), folder);
    for header in ["cublas_v2.h", "curand.h", "cudnn.h"] {
        assert!(!folder.join("include").join(header).exists(), "{header}");
    }
}

#[test]
fn a_live_job_keeps_it() {
    let sandbox = sandbox();
    set_up(&sandbox, "cublas");
    sandbox.start_job();
    let other = set_up(&sandbox, "nvcc");
    assert!(dir_of(&other).starts_with(sandbox.path("root")));
    other
        .run
        .says("::warning::The toolkit is not at")
        .says("another job is using it");
    assert!(sandbox.path(LINK).join("include/cublas_v2.h").exists());
}

#[test]
fn what_is_not_ours_is_never_replaced() {
    let theirs: [fn(&Sandbox); 3] = [
        |sandbox| write(sandbox.path(FOLDER).join("version.json"), "{}"),
        |sandbox| {
            write(sandbox.path("system/usr/local/other/version.json"), "{}");
            symlink("other", sandbox.path(FOLDER)).unwrap();
        },
        |sandbox| {
            sandbox.install(&format!("13.0.99 --install-dir ../{FOLDER}"));
            write(sandbox.path(FOLDER).join("version.json"), "{}");
        },
    ];
    for put_theirs_there in theirs {
        let sandbox = sandbox();
        put_theirs_there(&sandbox);
        let step = set_up(&sandbox, "cublas");
        assert!(dir_of(&step).join("include/cublas_v2.h").exists());
        step.run.says("something else is installed there");
        assert_eq!(read(sandbox.path(FOLDER).join("version.json")), "{}");
        assert!(!sandbox.path(LINK).exists() && !sandbox.path("system/etc").exists());
    }

    let sandbox = sandbox();
    write(
        sandbox.path("system/usr/local/cuda-12.2/version.json"),
        "{}",
    );
    symlink("cuda-12.2", sandbox.path(LINK)).unwrap();
    assert_eq!(dir_of(&set_up(&sandbox, "nvcc")), sandbox.path(FOLDER));
    assert_eq!(read(sandbox.path(LINK).join("version.json")), "{}");
}

#[test]
fn the_links_that_an_earlier_release_left_give_way() {
    let sandbox = sandbox();
    let linked = sandbox.install("13.0.99 --components curand --link-standard-path");
    set_up(&sandbox, "nvcc");
    assert!(!sandbox.path(FOLDER).is_symlink());
    assert_eq!(
        sandbox.path(LINK).read_link().unwrap(),
        sandbox.path(FOLDER)
    );
    assert!(linked.join("include/curand.h").exists());
}

#[test]
fn a_failing_ldconfig_is_only_a_warning() {
    let (sandbox, _) = Sandbox::with_cuda();
    std::fs::create_dir(sandbox.path("bin")).unwrap();
    symlink("/bin/false", sandbox.path("bin/ldconfig")).unwrap();
    let step = set_up(&sandbox, "nvcc");
    assert_eq!(dir_of(&step), sandbox.path(FOLDER));
    step.run
        .says("::warning::Programs will find CUDA's libraries only through");
}

#[test]
fn it_is_still_ours_after_a_step_deleted_it_and_a_call_filled_it_again() {
    let sandbox = sandbox();
    let first = set_up(&sandbox, "nvcc");
    std::fs::remove_dir_all(sandbox.path(FOLDER)).unwrap();
    let second = set_up(&sandbox, "nvcc");
    end_job(&sandbox, &[&first, &second]);
    assert_eq!(dir_of(&set_up(&sandbox, "nvcc")), sandbox.path(FOLDER));
}

#[test]
fn commands_find_it_though_cuda_path_names_another() {
    let sandbox = sandbox();
    set_up(&sandbox, "cublas");
    let folder = format!("CUDA_PATH='{}'", sandbox.path(FOLDER).display());
    sandbox.run("env 13.0").ok().says(&folder);
}

#[test]
fn it_is_no_longer_ours_once_nvidias_runfile_or_packages_have_installed_into_it() {
    for sign in [
        &format!("{FOLDER}/bin/cuda-uninstaller"),
        "bin/dpkg-query",
        "bin/rpm",
    ] {
        let sandbox = sandbox();
        end_job(&sandbox, &[&set_up(&sandbox, "nvcc")]);
        write(sandbox.path(FOLDER).join("bin/ncu"), "theirs");
        // As a package manager, it succeeds, which says that a package owns the folder.
        symlink("/bin/true", sandbox.path(sign)).unwrap();
        set_up(&sandbox, "nvcc")
            .run
            .says("something else is installed there");
        assert_eq!(read(sandbox.path(FOLDER).join("bin/ncu")), "theirs");
    }
}

#[test]
fn a_later_jobs_link_replaces_it_and_a_live_jobs_does_not() {
    let sandbox = sandbox();
    let inputs = [("cuda-version", "13.0.99"), ("link-standard-path", "true")];
    let compat = set_up(&sandbox, "cublas");
    sandbox.start_job();
    sandbox
        .action("main", &inputs)
        .run
        .says("The toolkit is not at");
    assert!(sandbox.path(FOLDER).join("include/cublas_v2.h").exists());

    end_job(&sandbox, &[&compat]);
    let linked = dir_of(&sandbox.action("main", &inputs));
    for link in [FOLDER, LINK] {
        assert_eq!(sandbox.path(link).canonicalize().unwrap(), linked);
    }
}

#[test]
fn the_loader_learns_of_added_libraries_and_forgets_an_earlier_jobs() {
    let sandbox = sandbox();
    let config = |line| sandbox.path(&format!("system/etc/ld.so.conf.d/setup-cuda-{line}.conf"));
    sandbox.mirror.cuda("12.6.99", HOST);
    let older = sandbox.action("compat", &[("cuda", "12.6.99"), ("sub-packages", "nvcc")]);
    let newer = set_up(&sandbox, "nvcc");
    assert!(config("12-6").exists());
    end_job(&sandbox, &[&older, &newer]);

    set_up(&sandbox, "nvcc");
    assert!(config("13-0").exists() && !config("12-6").exists());
    sandbox.take_calls();
    sandbox.action(
        "main",
        &[("cuda-version", "13.0.99"), ("components", "curand")],
    );
    assert!(sandbox.take_calls().contains("ldconfig"));
}

#[test]
fn it_is_the_users_once_they_have_installed_into_it() {
    let sandbox = sandbox();
    end_job(&sandbox, &[&set_up(&sandbox, "nvcc")]);
    let folder = sandbox.install(&format!("13.0.99 curand --install-dir ../{FOLDER}"));
    write(folder.join("notes.txt"), "mine");
    let before = tree_of(&folder);
    let compat = set_up(&sandbox, "nvcc");
    compat.run.says("something else is installed there");
    let inputs = [("cuda-version", "13.0.99"), ("link-standard-path", "true")];
    sandbox.start_job();
    sandbox.action("main", &inputs).run.ok();
    assert_eq!(tree_of(&folder), before);
}

#[cfg(target_os = "linux")]
#[test]
fn it_stays_ours_however_early_its_first_install_ends() {
    for size in [0, 50, 300, 1000] {
        let sandbox = sandbox();
        sandbox.install("13.0.99");
        // This is what a full disk leaves.
        write(sandbox.path(FOLDER).join(".setup-cuda/job.json.1.tmp"), "");
        let inputs = [("cuda", "13.0.99"), ("sub-packages", "nvcc")];
        let killed = sandbox.action_of(dying_at(size), "compat", &inputs);
        assert_eq!(killed.run.code, None);
        sandbox.start_job();
        assert_eq!(dir_of(&set_up(&sandbox, "nvcc")), sandbox.path(FOLDER));
    }
}

#[test]
fn a_record_of_version_1_counts_only_if_nothing_has_happened_since() {
    for (age, added, is_ours) in [
        (0, None, true),
        (60, None, false),
        (0, Some("notes"), false),
        (0, Some("bin/nvcc"), false),
    ] {
        let sandbox = sandbox();
        let folder = sandbox.path(FOLDER);
        end_job(&sandbox, &[&set_up(&sandbox, "nvcc")]);
        let record = folder.join(".setup-cuda/job.json");
        write(&record, include_str!("../stored/job-1.json"));
        let time = std::time::SystemTime::now() - std::time::Duration::from_secs(age);
        std::fs::File::open(record)
            .unwrap()
            .set_modified(time)
            .unwrap();
        added.inspect(|name| write(folder.join(name), "mine"));
        assert_eq!(dir_of(&set_up(&sandbox, "nvcc")) == folder, is_ours);
    }
}

#[test]
fn the_system_source_takes_it_only_in_its_own_job() {
    let sandbox = sandbox();
    let inputs = [("cuda-version", "13.0.99"), ("source", "system, auto")];
    let source = || sandbox.action("main", &inputs).outputs["source"].clone();
    set_up(&sandbox, "nvcc");
    assert_eq!(source(), "system");
    sandbox.start_job();
    assert_eq!(source(), "redist");
}
