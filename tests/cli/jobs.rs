//! A job's toolkit: its stable path, calls that add up, and edits that stay in the job.

use std::io::Write;
use std::path::{Path, PathBuf};

use testkit::cache_service::CacheService;

use crate::sandbox::*;

pub const HEADER: &str = "include/cuda_runtime.h";

/// Uses the action for 13.0.99. `inputs` are `name=value` words.
pub fn set_up(sandbox: &Sandbox, inputs: &str) -> Step {
    let mut pairs = vec![("cuda-version", "13.0.99")];
    pairs.extend(
        inputs
            .split_whitespace()
            .map(|word| word.split_once('=').unwrap()),
    );
    let step = sandbox.action("main", &pairs);
    assert_eq!(step.run.code, Some(0), "{}", step.run.all());
    step
}

pub fn dir_of(step: &Step) -> PathBuf {
    step.outputs["cuda-path"].clone().into()
}

pub fn end_job(sandbox: &Sandbox, steps: &[&Step]) {
    for step in steps.iter().rev() {
        sandbox.post(step);
    }
    sandbox.start_job();
}

pub fn append(file: &Path, text: &str) {
    let mut file = std::fs::File::options().append(true).open(file).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

pub fn add_cudnn(sandbox: &Sandbox, version: &str) {
    let release = sandbox.mirror.release("cudnn", version, HOST);
    let archive = Archive::new().file("include/cudnn.h", version);
    release.variant("cuda13").add("cudnn", version, archive);
}

pub fn as_hosted_runner(sandbox: &mut Sandbox) {
    let tool_cache = sandbox.path("tool-cache");
    sandbox
        .set("SETUP_CUDA_ROOT", "")
        .set("GITHUB_EVENT_NAME", "push")
        .set("RUNNER_ENVIRONMENT", "github-hosted");
    sandbox.set("RUNNER_TOOL_CACHE", tool_cache.display());
}

#[test]
fn the_path_is_the_same_in_every_job_and_a_later_job_starts_from_nothing() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let planned = set_up(&sandbox, "dry-run=true");
    let first = set_up(&sandbox, "components=cublas");
    assert_eq!(dir_of(&planned), dir_of(&first));
    assert!(dir_of(&first).starts_with(sandbox.path("root")));
    end_job(&sandbox, &[&first]);

    let second = set_up(sandbox.set("GITHUB_RUN_ID", 2), "components=curand");
    let dir = dir_of(&second);
    assert_eq!(dir, dir_of(&first));
    assert!(dir.join("include/curand.h").exists());
    assert!(!dir.join("include/cublas_v2.h").exists());
}

#[test]
fn calls_add_up_and_keep_the_jobs_edits() {
    let (sandbox, _) = Sandbox::with_cuda();
    add_cudnn(&sandbox, "9.99.0");
    let first = set_up(&sandbox, "components=curand static-libraries=false");
    append(&dir_of(&first).join(HEADER), " edited");
    let second = set_up(&sandbox, "cudnn=9.99 components=curand");
    let third = set_up(&sandbox, "");

    let dir = dir_of(&third);
    assert_eq!([dir_of(&first), dir_of(&second)], [dir.as_path(); 2]);
    for header in ["curand.h", "cudnn.h", "cublas_v2.h"] {
        assert!(dir.join("include").join(header).exists(), "{header}");
    }
    assert!(read(dir.join(HEADER)).ends_with(" edited"));
    assert_eq!(third.outputs["cudnn-version"], "9.99.0");
    assert_eq!(third.env["CUDNN_HOME"], dir.to_str().unwrap());
}

#[test]
fn a_call_that_conflicts_gets_a_folder_of_its_own_and_says_why() {
    let (sandbox, _) = Sandbox::with_cuda();
    add_cudnn(&sandbox, "9.98.0");
    add_cudnn(&sandbox, "9.99.0");
    sandbox.run("lock 13.0.99").ok();
    let mut cases = vec![
        ("cudnn=9.98", "cudnn=9.99", "it has cudnn 9.98.0"),
        (
            "components=cublas",
            "components=-cublas",
            "asks for no cublas",
        ),
        ("", "components=-compiler", "asks for no compiler"),
        (
            "components=cublas",
            "lockfile=cuda.lock",
            "exactly what is locked",
        ),
        (
            "lockfile=cuda.lock",
            "components=cublas",
            "exactly what is locked",
        ),
    ];
    if cfg!(unix) {
        sandbox.mirror.cuda("13.0.99", "linux-ppc64le");
        cases.push(("", "target=linux-ppc64le", "it builds for linux-"));
        let without_static = "components=cublas static-libraries=false";
        cases.push((
            "components=cublas",
            without_static,
            "another `static-libraries`",
        ));
    }
    for (first, second, why) in cases {
        let first = set_up(&sandbox, first);
        let before = read(dir_of(&first).join(".setup-cuda/receipt.json"));
        let second = set_up(&sandbox, second);
        assert_eq!(
            second.outputs["cuda-path"],
            format!("{}-2", first.outputs["cuda-path"])
        );
        assert_eq!(
            read(dir_of(&first).join(".setup-cuda/receipt.json")),
            before
        );
        end_job(&sandbox, &[&first, &second]);
        second.run.says("gets a folder of its own").says(why);
    }
}

#[test]
fn turning_the_cache_off_after_a_restore_is_a_conflict() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let service = CacheService::start();
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    end_job(&sandbox, &[&set_up(&sandbox, "cache=true")]);
    sandbox.use_new_root();
    let restored = set_up(&sandbox, "cache=true");
    assert_eq!(restored.outputs["cache-hit"], "true");
    let verified = set_up(&sandbox, "cache=false");
    assert_ne!(dir_of(&verified), dir_of(&restored));
    assert_eq!(verified.outputs["cache-hit"], "false");
}

#[test]
fn a_live_job_keeps_its_folder_and_a_dead_one_does_not() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let pod_1 = set_up(sandbox.set("RUNNER_NAME", "pod-1"), "components=cublas");
    sandbox.start_job();
    let pod_2 = set_up(sandbox.set("RUNNER_NAME", "pod-2"), "components=curand");
    assert_eq!(
        pod_2.outputs["cuda-path"],
        format!("{}-2", pod_1.outputs["cuda-path"])
    );
    assert!(pod_2.run.stdout.contains("another job is using it"));
    assert!(dir_of(&pod_1).join("include/cublas_v2.h").exists());

    // The second job stays in its folder, though the first one becomes free.
    sandbox.post(&pod_1);
    assert_eq!(dir_of(&set_up(&sandbox, "")), dir_of(&pod_2));

    // A runner's new job shows that its last one is over, even with no post step.
    let killed = set_up(sandbox.set("RUNNER_NAME", "pod-3"), "");
    sandbox.start_job();
    assert_eq!(dir_of(&set_up(&sandbox, "")), dir_of(&killed));
}

#[test]
fn each_runner_that_shares_a_root_has_its_own_folder() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let first = set_up(&sandbox, "");
    sandbox.post(&first);
    let other_temp = sandbox.path("other-temp");
    let second = set_up(sandbox.set("RUNNER_TEMP", other_temp.display()), "");
    assert_ne!(dir_of(&first), dir_of(&second));
}

#[test]
fn no_edit_reaches_the_store_or_the_next_job() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let first = set_up(&sandbox, "components=cublas,curand");
    let dir = dir_of(&first);
    assert!(
        !dir.join(HEADER)
            .metadata()
            .unwrap()
            .permissions()
            .readonly()
    );
    append(&dir.join(HEADER), " edited");
    // This one keeps the file's size and time.
    tamper(&dir.join("include/curand.h"), "include/CURAND.h", true);
    write(dir.join("include/dropped/cudnn.h"), "");
    let untouched = dir.join("include/cublas_v2.h");
    let identity = file_identity(&untouched);
    end_job(&sandbox, &[&first]);

    let server = sandbox.serve();
    let second = set_up(&sandbox, "components=cublas,curand");
    assert!(!requested(&server).contains("cu"));
    assert_eq!(dir_of(&second), dir);
    assert_eq!(read(dir.join(HEADER)), HEADER);
    assert_eq!(read(dir.join("include/curand.h")), "include/curand.h");
    assert!(!dir.join("include/dropped").exists());
    assert_eq!(file_identity(&untouched), identity);
}

/// Changes when the file is written anew.
fn file_identity(file: &Path) -> String {
    let metadata = file.metadata().unwrap();
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        format!(
            "{} {} {}",
            metadata.ino(),
            metadata.ctime(),
            metadata.ctime_nsec()
        )
    }
    #[cfg(not(unix))]
    format!("{:?}", metadata.created())
}

#[test]
fn no_edit_reaches_a_shared_store() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let baked = sandbox.install("13.0.99 --root baked");
    let shared = sandbox.path("work/baked");
    as_hosted_runner(sandbox.set("SETUP_CUDA_SHARED_STORES", shared.display()));
    append(&dir_of(&set_up(&sandbox, "")).join(HEADER), " by a job");
    append(&sandbox.install("13.0.99").join(HEADER), " by a person");
    assert_eq!(read(baked.join(HEADER)), HEADER);
}

#[test]
fn a_hosted_job_needs_no_tool_cache_and_saves_only_what_is_unchanged() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    as_hosted_runner(&mut sandbox);
    let service = CacheService::start();
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    let step = set_up(&sandbox, "");
    assert!(dir_of(&step).starts_with(sandbox.path("temp")));
    assert!(!sandbox.path("tool-cache").exists());
    append(&dir_of(&step).join(HEADER), " edited");
    end_job(&sandbox, &[&step]);

    let next = set_up(&sandbox, "");
    assert_eq!(read(dir_of(&next).join(HEADER)), HEADER);
    next.run.says("cuda_nvcc 13.0.1: restored");
}

#[test]
fn the_tool_cache_serves_a_self_hosted_runner_or_one_whose_image_filled_it() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    as_hosted_runner(&mut sandbox);
    let own = set_up(sandbox.set("RUNNER_ENVIRONMENT", "self-hosted"), "");
    assert!(dir_of(&own).starts_with(sandbox.path("tool-cache")));
    end_job(&sandbox, &[&own]);

    let hosted = set_up(sandbox.set("RUNNER_ENVIRONMENT", "github-hosted"), "");
    assert_eq!(hosted.outputs["cache-hit"], "true");
    std::fs::remove_dir_all(sandbox.path("tool-cache")).unwrap();
    sandbox.post(&hosted);
}

#[test]
fn commands_in_the_job_use_its_toolkit_as_it_is_and_others_never_do() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    let used = || PathBuf::from(sandbox.run("exec -- print CUDA_PATH").ok().stdout.trim());
    let dir = dir_of(&set_up(&sandbox, "components=cublas"));
    append(&dir.join(HEADER), " edited");
    assert_eq!(used(), dir);
    sandbox
        .run("doctor")
        .says("note    integrity: this job has changed");

    sandbox.start_job();
    sandbox.run("env").exits(2).says("no matching toolkit");
    sandbox.run("exec 13.0.99 cublas -- print PATH").ok();
    let other = used();
    assert_ne!(other, dir);
    assert_eq!(read(other.join(HEADER)), HEADER);
    assert!(other.join("include/cublas_v2.h").exists());
    assert!(read(dir.join(HEADER)).ends_with(" edited"));
}

#[test]
fn prune_removes_the_folders_of_jobs_that_have_ended() {
    let (sandbox, _) = Sandbox::with_cuda();
    let running = set_up(&sandbox, "");
    sandbox.start_job();
    let ended = set_up(&sandbox, "components=cublas");
    sandbox.post(&ended);
    sandbox.run("prune --max-size 0").ok();
    assert!(dir_of(&running).join(HEADER).exists());
    assert!(!dir_of(&ended).exists());
}

#[test]
fn install_says_when_it_makes_a_second_toolkit_of_a_release() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.run("install 13.0.99").ok().omits("second toolkit");
    let other = "install 13.0.99 --components cublas";
    sandbox
        .run(other)
        .ok()
        .says("second toolkit of CUDA 13.0.99");
    sandbox.run(other).ok().omits("second toolkit");
}

#[test]
fn a_folder_that_was_moved_into_the_toolkit_is_an_edit_too() {
    let (sandbox, _) = Sandbox::with_cuda();
    write(sandbox.path("work/fork/cuda_runtime.h"), "a fork");
    let first = set_up(&sandbox, "");
    let include = dir_of(&first).join("include").canonicalize().unwrap();
    std::fs::remove_dir_all(&include).unwrap();
    std::fs::rename(sandbox.path("work/fork"), include).unwrap();
    end_job(&sandbox, &[&first]);
    assert_eq!(read(dir_of(&set_up(&sandbox, "")).join(HEADER)), HEADER);
}

#[cfg(unix)]
#[test]
fn a_link_and_a_folder_take_each_others_place_between_jobs() {
    let (sandbox, release) = Sandbox::with_cuda();
    let with_link = Archive::new()
        .file("share/real/a.h", "a")
        .link("share/part", "real");
    release.add("linked", "1", with_link);
    release.add("plain", "1", Archive::new().file("share/part/a.h", "a"));
    for component in ["linked", "plain", "linked"] {
        let step = set_up(&sandbox, &format!("components={component}"));
        assert_eq!(read(dir_of(&step).join("share/part/a.h")), "a");
        end_job(&sandbox, &[&step]);
    }
}

#[cfg(unix)]
#[test]
fn a_second_call_writes_nothing_through_a_link_that_a_step_made() {
    let (sandbox, _) = Sandbox::with_cuda();
    let include = dir_of(&set_up(&sandbox, ""))
        .join("include")
        .canonicalize()
        .unwrap();
    let own = sandbox.path("work/own");
    std::fs::create_dir(&own).unwrap();
    std::fs::remove_dir_all(&include).unwrap();
    std::os::unix::fs::symlink(&own, include).unwrap();
    set_up(&sandbox, "components=curand")
        .run
        .says("Keeping your changes");
    assert_eq!(own.read_dir().unwrap().count(), 0);
}

#[test]
fn two_toolkits_of_one_hosted_job_share_no_edit() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    as_hosted_runner(&mut sandbox);
    let first = set_up(&sandbox, "components=cublas");
    let second = set_up(&sandbox, "components=-cublas");
    append(&dir_of(&second).join(HEADER), " edited");
    assert_eq!(read(dir_of(&first).join(HEADER)), HEADER);
}

#[test]
fn calls_add_up_in_an_install_dir_but_jobs_do_not() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.set("RUNNER_NAME", "runner");
    let has = |header| sandbox.path("work/own/include").join(header).exists();
    set_up(&sandbox, "install-dir=own components=cublas");
    set_up(&sandbox, "install-dir=own components=curand");
    assert!(has("cublas_v2.h") && has("curand.h"));
    let conflicting = set_up(&sandbox, "install-dir=own components=curand,-cublas");
    conflicting.run.says("This toolkit replaces the one in");
    assert!(!has("cublas_v2.h") && has("curand.h"));

    sandbox.start_job();
    set_up(&sandbox, "install-dir=own");
    assert!(!has("curand.h"));
}

#[cfg(unix)]
#[test]
fn a_link_in_place_of_the_toolkit_goes_and_its_target_stays() {
    let (sandbox, _) = Sandbox::with_cuda();
    let first = set_up(&sandbox, "");
    let dir = dir_of(&first);
    let own = sandbox.path("work/own");
    std::fs::rename(&dir, &own).unwrap();
    write(own.join("notes.txt"), "mine");
    std::os::unix::fs::symlink(&own, &dir).unwrap();
    let second = set_up(&sandbox, "components=curand");
    assert_ne!(dir_of(&second), dir);
    end_job(&sandbox, &[&first, &second]);

    assert_eq!(dir_of(&set_up(&sandbox, "components=curand")), dir);
    assert!(!dir.is_symlink() && dir.join("include/curand.h").exists());
    assert_eq!(read(own.join("notes.txt")), "mine");
    assert!(!own.join("include/curand.h").exists());
}
