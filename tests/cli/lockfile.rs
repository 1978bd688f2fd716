use crate::sandbox::*;

fn locked() -> Sandbox {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.0.99", "linux-ppc64le");
    sandbox
        .run(&format!(
            "lock 13 --components cublas --platform linux-ppc64le,{HOST}"
        ))
        .ok();
    sandbox
}

#[test]
fn a_lockfile_is_stable_and_installs_its_bytes_with_no_metadata() {
    let mut sandbox = locked();
    let lockfile = read(sandbox.path("work/cuda.lock"));
    assert_eq!(
        sandbox
            .run(&format!(
                "lock 13 --components cublas --platform {HOST} --platform linux-ppc64le -o -"
            ))
            .ok()
            .stdout,
        lockfile
    );
    assert!(!lockfile.contains(sandbox.mirror.0.to_str().unwrap()));

    sandbox.mirror.cuda("13.1.99", HOST);
    let server = sandbox.serve();
    let report = sandbox
        .run("install 13 --components cublas --lockfile cuda.lock --json")
        .json();
    assert_eq!(
        [
            &report["cuda-version"],
            &report["components"][0]["verified-by"]
        ],
        ["13.0.99", "lockfile"]
    );
    assert_eq!(requested(&server), "cuda_cudart cuda_nvcc libcublas");

    sandbox.use_new_root();
    sandbox.mirror.release("cuda", "13.0.99", HOST).add(
        "libcublas",
        "13.0.1",
        Archive::of(&["include/other.h"]),
    );
    sandbox
        .run("install --lockfile cuda.lock")
        .exits(1)
        .says("is not the expected file");
}

#[test]
fn inputs_that_disagree_are_an_error() {
    let sandbox = locked();
    for (arguments, why) in [
        ("12.6", "`cuda-version` asks for 12.6"),
        ("--components curand", "asks for curand"),
        ("--components -cublas", "asks for no cublas"),
        ("--cudnn 9", "`cudnn`"),
        ("--source wheels", "`source`"),
        ("--platform linux-aarch64", "has no plan for linux-aarch64"),
    ] {
        sandbox
            .run(&format!("install --lockfile cuda.lock {arguments}"))
            .exits(2)
            .says(why);
    }
    // On Windows, this input changes no package.
    let run = sandbox.run("install --lockfile cuda.lock --static-libraries false");
    if cfg!(windows) {
        run.ok();
    } else {
        run.exits(2).says("`static-libraries`");
    }
}

#[test]
fn a_lockfile_is_read_however_it_was_saved_or_refused_with_a_cause() {
    let sandbox = locked();
    let (path, expected) = (
        sandbox.path("work/cuda.lock"),
        sandbox.plan("--lockfile cuda.lock"),
    );
    let clean = read(&path);
    let edited = format!(
        "\u{feff}\n{}\n\n",
        clean
            .replace("plans:", "\n# ours\nplans:  ")
            .replace('\n', "\r\n")
    );
    for content in [
        edited.clone().into_bytes(),
        edited.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        write(&path, content);
        assert_eq!(sandbox.plan("--lockfile cuda.lock"), expected);
    }
    let without_digests: String = clean
        .lines()
        .filter(|line| !line.contains("sha256"))
        .map(|line| format!("{line}\n"))
        .collect();
    for (content, why) in [
        (
            clean.replace("lockfile-version: 3", "lockfile-version: 4"),
            "upgrade setup-cuda",
        ),
        (
            clean.replace("name: libcublas", "name: ../x"),
            "not a plain name",
        ),
        (without_digests, "lacks a digest"),
        ("notes".into(), "not a usable lockfile"),
    ] {
        write(&path, content);
        sandbox
            .run("install --lockfile cuda.lock")
            .exits(2)
            .says(why);
    }
    sandbox
        .run("lock 13.0.99")
        .exits(2)
        .says("is not a lockfile");
    assert_eq!(read(path), "notes");
}

#[test]
fn the_inputs_that_wrote_a_lockfile_agree_with_it() {
    let (sandbox, _) = Sandbox::with_cuda();
    let cutensor = sandbox
        .mirror
        .release("cutensor", "2.2.99", HOST)
        .variant("cuda13");
    cutensor.add(
        "libcutensor",
        "2.2.99",
        Archive::of(&["include/cutensor.h"]),
    );
    for components in [
        "cutensor@~2.2 pytorch",
        "libraries -curand",
        "-compiler cublas",
    ] {
        let mut lock = sandbox.command("lock 13.0.99 --check-latest --components");
        Run::from(lock.arg(components).output().unwrap()).ok();
        let mut install = sandbox.command("install --lockfile cuda.lock --components");
        Run::from(install.arg(components).output().unwrap()).ok();
        sandbox.run("install --lockfile cuda.lock").ok();
    }
}

/// Two platforms, with cuDNN 9.98. A later patch, a later release and a later cuDNN appear afterwards.
fn locked_and_outdated(arguments: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let publish = |cuda, cudnn| {
        for platform in [HOST, "linux-ppc64le"] {
            sandbox.mirror.cuda(cuda, platform);
            let release = sandbox.mirror.release("cudnn", cudnn, platform);
            release
                .variant("cuda13")
                .add("cudnn", cudnn, Archive::of(&["include/cudnn.h"]));
        }
    };
    publish("13.98.0", "9.98.0");
    sandbox
        .run(&format!("lock {arguments} --platform {HOST},linux-ppc64le"))
        .ok();
    sandbox.run("lock --check").ok().says("is up to date");
    publish("13.98.1", "9.98.1");
    publish("13.99.0", "9.99.0");
    sandbox
}

#[test]
fn a_bare_lock_resolves_the_recorded_request_again() {
    const REQUEST: &str = "13.98 cublas curand --cudnn 9.98 --link-only=-curand";
    for is_older_format in [false, true] {
        let sandbox = locked_and_outdated(REQUEST);
        let file = sandbox.path("work/cuda.lock");
        if is_older_format {
            let mut yaml: serde_yaml::Mapping = serde_yaml::from_str(&read(&file)).unwrap();
            yaml.remove("request").unwrap();
            yaml.insert("lockfile-version".into(), 2.into());
            write(
                &file,
                serde_yaml::to_string(&yaml).unwrap().replace('\n', "\r\n"),
            );
        }
        let before = read(&file);
        sandbox
            .run("lock --check")
            .exits(1)
            .says("is not up to date");
        assert_eq!(read(&file), before);

        sandbox.run("lock").ok();
        let line = format!("lock {REQUEST} --platform {HOST},linux-ppc64le -o -");
        let plans = |text: &str| text.split_once("plans:").unwrap().1.trim().to_owned();
        assert_eq!(plans(&read(&file)), plans(&sandbox.run(&line).ok().stdout));
        let report = sandbox.plan("--lockfile cuda.lock --platform linux-ppc64le");
        assert_eq!(
            [&report["cuda-version"], &report["cudnn-version"]],
            ["13.98.1", "9.98.1"]
        );
        sandbox.run("lock --check").ok();
    }
}

#[test]
fn a_flag_changes_the_recorded_request_and_a_version_starts_a_new_one() {
    let sandbox = locked_and_outdated("13.98 cublas --cudnn 9.98");
    let locked = || names(&sandbox.plan("--lockfile cuda.lock"));
    sandbox.run("lock --components curand").ok().says("13.98.1");
    assert_eq!(locked(), "cuda_cudart cuda_nvcc cudnn libcublas libcurand");
    sandbox.run("lock 13.99").ok().omits("ppc64le");
    assert_eq!(locked(), "cuda_cudart cuda_nvcc");

    write(sandbox.path("work/.cuda-version"), "13.98.0");
    sandbox.run("lock curand").ok().says("not what is locked");
    sandbox
        .run("lock --cuda-version-file .cuda-version")
        .ok()
        .says("CUDA 13.98.0");
    assert!(locked().contains("libcurand"));
    sandbox.run("lock curand -o other.lock").ok();
    write(sandbox.path("work/.cuda-version"), "13.98.1");
    sandbox.run("lock -o other.lock").ok().says("13.98.1");
    assert!(read(sandbox.path("work/other.lock")).contains("libcurand"));
}

#[test]
fn the_recorded_request_has_no_secret_and_names_no_server() {
    let (mut sandbox, release) = Sandbox::with_cuda();
    release.add("own", "1", Archive::of(&["include/cudnn.h"]));
    let url = sandbox.serve();
    let extension = if cfg!(windows) { "zip" } else { "tar.xz" };
    let mirror = url.url().replace("://", "://ci:s3cret@");
    let archive = format!("{mirror}/compute/cuda/redist/own/{HOST}/own-1.{extension}?sig=s3cret");
    sandbox
        .run(&format!(
            "lock 13.0.99 --mirror {mirror} --cudnn-archive {archive}"
        ))
        .ok();
    let text = read(sandbox.path("work/cuda.lock"));
    assert!(
        !text.contains("s3cret") && !text.contains("mirror:"),
        "{text}"
    );

    let edited = text.replace("request:\n", "request:\n  mirror: nowhere\n");
    write(sandbox.path("work/cuda.lock"), edited);
    sandbox.run("lock --check").ok();
}

#[test]
fn only_a_lockfile_is_replaced_and_a_link_to_one_stays() {
    let (sandbox, _) = Sandbox::with_cuda();
    write(sandbox.path("work/.npmrc"), "lockfile-version=3\n");
    let mut refused = vec![".npmrc", "."];
    #[cfg(unix)]
    {
        use std::os::unix::fs::symlink;
        write(sandbox.path("work/real.lock"), "");
        symlink("real.lock", sandbox.path("work/cuda.lock")).unwrap();
        sandbox.run("lock 13.0.99").ok();
        assert!(read(sandbox.path("work/real.lock")).contains("13.0.99"));
        symlink("missing", sandbox.path("work/dangling")).unwrap();
        symlink("/dev/null", sandbox.path("work/device")).unwrap();
    }
    if cfg!(unix) {
        refused.extend(["dangling", "device"]);
    }
    for name in refused {
        let before = tree_of(&sandbox.path("work"));
        let run = sandbox.run(&format!("lock 13.0.99 -o {name}"));
        run.exits(2).says("is not a lockfile");
        assert_eq!(tree_of(&sandbox.path("work")), before);
    }
}

#[test]
fn an_older_file_never_goes_back_to_the_catalogs_patch() {
    let (sandbox, _) = Sandbox::with_cuda();
    let text = sandbox.run("lock 13.0.99 -o -").ok().stdout;
    let (_, rest) = text.split_once("\ncomponents:").unwrap();
    write(
        sandbox.path("work/cuda.lock"),
        format!("lockfile-version: 1\ncomponents:{rest}"),
    );
    sandbox.run("lock --check").ok();
}
