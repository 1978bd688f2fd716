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
                "lock 13.0.99 --components libcublas-dev --platform {HOST} --platform linux-ppc64le -o -"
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
            clean.replace("lockfile-version: 1", "lockfile-version: 3"),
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
