//! What users have stored must keep opening. The files in tests/stored are never rewritten: a new
//! format gets new files beside them.

use testkit::cache_service::CacheService;

use crate::sandbox::*;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");
const WANTED: &str = "--lockfile small.lock --platform linux-x86_64";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in ["small.lock", "cuda.lock", "link-only.lock"] {
        std::fs::copy(format!("{STORED}/{file}"), sandbox.path("work").join(file)).unwrap();
    }
    sandbox
}

#[test]
fn a_lockfile_of_version_1() {
    let plan = sandbox().plan("--lockfile cuda.lock --platform windows-x86_64");
    assert_eq!(
        [&plan["cuda-version"], &plan["cudnn-version"]],
        ["12.6.3", "9.5.1.17"]
    );
}

#[test]
fn a_lockfile_of_version_3() {
    let sandbox = Sandbox::new();
    write(
        sandbox.path("work/cuda.lock"),
        include_str!("../stored/request.lock"),
    );
    let plan = sandbox.plan("--lockfile cuda.lock --platform linux-x86_64");
    assert_eq!(plan["cuda-version"], "12.6.2");
    sandbox.run("lock --check").ok();
}

#[test]
fn a_lockfile_of_version_1_keeps_its_request() {
    let updated = sandbox()
        .run("lock --dry-run")
        .ok()
        .says("version: 9.5.1.17");
    updated
        .says("release: 12.6.3")
        .says("platform: windows-x86_64");
}

fn with_root_of_format_1() -> Sandbox {
    with_root(include_bytes!("../stored/root-1.tar.gz"))
}

fn with_root(stored: &[u8]) -> Sandbox {
    let sandbox = sandbox();
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(stored));
    archive.unpack(sandbox.path("")).unwrap();
    sandbox
}

#[test]
fn read_only_files_become_writable_with_no_download() {
    let sandbox = with_root_of_format_1();
    let toolkit = sandbox.install(WANTED);
    let step = sandbox.action(
        "main",
        &[("lockfile", "small.lock"), ("platform", "linux-x86_64")],
    );
    assert_eq!(step.outputs["cache-hit"], "true");
    for dir in [toolkit, step.outputs["cuda-path"].clone().into()] {
        let library = dir.join("targets/x86_64-linux/lib/libx.so.1");
        assert!(!library.metadata().unwrap().permissions().readonly());
    }
}

#[test]
fn a_store_and_a_toolkit_of_format_1() {
    let sandbox = with_root_of_format_1();
    let stored = sandbox.run("list --installed --json").json()[0]["path"].clone();
    let variables = sandbox.run(&format!("env {WANTED}")).ok();
    variables.says(stored.as_str().unwrap());
    assert_eq!(
        read(
            sandbox
                .install(&format!("{WANTED} --install-dir copy"))
                .join("lib64/libx.so")
        ),
        "x\n"
    );

    let receipt = sandbox.install(WANTED).join(".setup-cuda/receipt.json");
    write(&receipt, r#"{"format": 3}"#);
    sandbox
        .run(&format!("install {WANTED}"))
        .exits(1)
        .says("written by a newer setup-cuda");
    sandbox.run("prune --max-size 0").ok();
    assert!(receipt.exists());
    assert!(!std::path::Path::new(stored.as_str().unwrap()).exists());
}

#[test]
fn a_lockfile_and_a_receipt_of_version_2() {
    let sandbox = with_root(include_bytes!("../stored/root-2.tar.gz"));
    let stored = sandbox.run("list --installed --json").json()[0]["path"].clone();
    let wanted = "--lockfile link-only.lock --platform linux-x86_64";
    let variables = sandbox.run(&format!("env {wanted}")).ok();
    variables.says(stored.as_str().unwrap());
    let run = sandbox.run(&format!("install {wanted} --json"));
    assert_eq!(run.says("Link-only: cublas").json()["cache-hit"], true);
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_only_root_of_format_1_serves_an_install_as_it_is() {
    let sandbox = with_root_of_format_1();
    let stored = sandbox.listed("toolkits").remove(0);
    let script =
        r#"PATH=/usr/bin:/bin mount -o bind,ro "$SETUP_CUDA_ROOT" "$SETUP_CUDA_ROOT" && exec "$@""#;
    let mut unshare = std::process::Command::new("/usr/bin/unshare");
    unshare.args([
        "--map-root-user",
        "--mount",
        "/bin/sh",
        "-c",
        script,
        "-",
        BINARY,
    ]);
    let mut install = sandbox.command_of(unshare, &format!("install {WANTED}"));
    Run::from(install.output().unwrap()).ok().says(&stored);
}

#[test]
fn a_cache_entry_of_format_1() {
    let (mut sandbox, service) = (sandbox(), CacheService::start());
    service
        .variables(true)
        .into_iter()
        .for_each(|(name, value)| _ = sandbox.set(name, value));
    let (key, version) = include_str!("../stored/cache-1.key")
        .trim()
        .split_once(' ')
        .unwrap();
    service
        .state()
        .add(key, version, include_bytes!("../stored/cache-1.bin"));
    assert_eq!(
        read(
            sandbox
                .install(&format!("{WANTED} --cache true"))
                .join("lib64/libx.so")
        ),
        "x\n"
    );
}

#[test]
fn a_bundle_of_format_1() {
    let (mut sandbox, service) = (sandbox(), CacheService::start());
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    let stored = include_str!("../stored/bundle-1.key");
    let (key, version) = stored.trim().split_once(' ').unwrap();
    let bundle = include_bytes!("../stored/bundle-1.bin");
    service.state().add(key, version, bundle);
    let toolkit = sandbox.install(&format!("{WANTED} --cache true"));
    assert_eq!(read(toolkit.join("lib64/libx.so")), "x\n");
}

#[test]
fn saved_inputs_of_format_1() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/g++-11", Some("gcc version 11.1.0"));
    sandbox.stand_in("bin/g++", Some("gcc version 12.1.0"));
    let saved = sandbox.install("13.0.99").join(".setup-cuda/inputs.json");
    write(&saved, include_str!("../stored/inputs-1.json"));
    sandbox
        .run("env")
        .ok()
        .says("g++-11'")
        .says("stubs/runtime");

    write(&saved, r#"{"format": 3}"#);
    sandbox.install("13.0.99");
    assert_eq!(read(saved), r#"{"format": 3}"#);
}

#[test]
fn a_job_record_and_a_lease_of_format_1() {
    let (sandbox, _) = Sandbox::with_cuda();
    let set_up = |components| {
        let inputs = [("cuda-version", "13.0.99"), ("components", components)];
        sandbox.action("main", &inputs)
    };
    let first = set_up("");
    let dir = crate::jobs::dir_of(&first);
    write(
        dir.join(".setup-cuda/job.json"),
        include_str!("../stored/job-1.json"),
    );
    let second = set_up("cublas");
    crate::jobs::end_job(&sandbox, &[&first, &second]);
    second.run.says("exactly what is locked");

    let marker = sandbox
        .path("root/leases")
        .join(dir.file_name().unwrap())
        .join("job-1");
    for content in [include_str!("../stored/lease-1.json"), ""] {
        write(&marker, content);
        let step = set_up("");
        crate::jobs::end_job(&sandbox, &[&step]);
        step.run.says("another job is using it");
    }
}

#[test]
fn a_job_record_and_saved_inputs_of_format_2() {
    let (sandbox, _) = Sandbox::with_cuda();
    let dir = sandbox.path("root/toolkits/13.0.99-linux-x86_64-job-0123456789ab");
    write(
        dir.join(".setup-cuda/job.json"),
        include_str!("../stored/job-2.json"),
    );
    let first = crate::jobs::set_up(&sandbox, "");
    let saved = crate::jobs::dir_of(&first).join(".setup-cuda/inputs.json");
    write(saved, include_str!("../stored/inputs-2.json"));
    sandbox.run("env").ok().says("stubs/runtime");
    let second = crate::jobs::set_up(&sandbox, "components=cublas");
    second.run.says("exactly what is locked");

    sandbox.run("prune --max-size 0").ok();
    assert!(!dir.exists());
}

#[test]
fn a_journal_of_format_1() {
    let (sandbox, _) = Sandbox::with_cuda();
    let dir = sandbox.install("13.0.99 --install-dir d");
    let clean = tree_of(&dir);
    write(dir.join("version.json"), "x\n");
    write(
        dir.join(".setup-cuda/journal.json"),
        include_str!("../stored/journal-1.json"),
    );
    assert_eq!(tree_of(&sandbox.install("13.0.99 --install-dir d")), clean);
}

#[test]
fn a_launcher_of_format_1() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/g++", Some("gcc version 12.1.0"));
    sandbox.install("13.0.99 --host-compiler /bin/sh --install-dir old");
    write(
        sandbox.path("sample"),
        include_bytes!("../stored/launcher-1.bin"),
    );
    let old = sandbox.path("work/old");
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args([
        "-c",
        r#"rm -f "$2"/bin/*launcher; cat "$0" "$1" > "$2/bin/nvcc""#,
        BINARY,
    ]);
    assert!(
        shell
            .arg(sandbox.path("sample"))
            .arg(&old)
            .status()
            .unwrap()
            .success()
    );
    let passed_on = crate::launcher::passed_on(&sandbox, &old, "-arch=native");
    assert_eq!(passed_on, "-arch sm_86 -ccbin /bin/sh");
    sandbox
        .run("env --install-dir old")
        .ok()
        .omits("NVCC_CCBIN");
}
