//! Commands as a new user types them.

use serde_json::{Value, json};

use crate::sandbox::*;

#[test]
fn words_after_the_version_are_components() {
    let (sandbox, _) = Sandbox::with_cuda();
    let expected = names(&sandbox.plan("13.0.2 --components cufft --cudnn 9.14"));
    assert!(expected.contains("cudnn") && expected.contains("libcufft"));
    for typed in [
        "13.0.2 cufft cudnn@9.14",
        "13.0.2 cufft,cudnn@9.14",
        "cufft cudnn@9.14 --cuda-version 13.0.2",
        "13.0.2 cudnn@9.14 --components cufft",
    ] {
        assert_eq!(names(&sandbox.plan(typed)), expected, "{typed}");
    }
    assert_eq!(
        names(&sandbox.plan("13.0.99 -nvcc curand")),
        "cuda_cudart libcurand"
    );
    sandbox
        .run("mirror copy --cuda-version 13.0.99 curand --dry-run")
        .ok()
        .says("libcurand");
    sandbox
        .run("install 13.0.99 cublass")
        .exits(2)
        .says("nearest names: cublas");
    sandbox
        .run("install 13 12.6")
        .exits(2)
        .says("`12.6` is a version");
    sandbox
        .run("install 13 --cuda-version 12")
        .exits(2)
        .says("both `13` and `12`");
}

#[test]
fn exec_needs_no_double_dash() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    sandbox
        .run("exec 13.0.99 print CUDA_PATH")
        .ok()
        .says("13.0.99");
    sandbox.run("exec print CUDA_PATH").ok().says("13.0.99");
    sandbox
        .run("exec 13.0.99 curand -- print CUDA_PATH")
        .ok()
        .says("libcurand");
    sandbox.stand_in("bin/tool", Some("tool 1.0"));
    sandbox.run("exec tool --version").ok().says("tool 1.0");
}

#[test]
fn list_gives_the_releases_of_one_source() {
    let mut sandbox = Sandbox::new();
    sandbox.set("SETUP_CUDA_MIRROR", "");
    let listed = |words| {
        sandbox
            .run(&format!("list {words} --json --platform linux-x86_64"))
            .json()
    };
    assert_eq!(listed("11 --source wheels"), json!(["11.8.0"]));
    assert_eq!(
        listed("11.4 --source redist"),
        json!(["11.4.2", "11.4.3", "11.4.4"])
    );
    assert_eq!(listed("11.4 --source installer")[0], "11.4.0");
    assert_eq!(listed("--source system"), json!([]));
}

#[test]
fn list_gives_the_components_of_one_release_with_their_sizes() {
    let sandbox = Sandbox::new();
    let find = |words: &str, name: &str| -> Option<Value> {
        let all = sandbox
            .run(&format!("list --components {words} --json"))
            .json();
        all.as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .cloned()
    };
    let linux = "12.6 --platform linux-x86_64";
    let plan = sandbox.plan(&format!("{linux} cublas"));
    let cublas = find(linux, "cublas").unwrap();
    assert_eq!(cublas["size"], component(&plan, "libcublas")["size"]);
    assert_eq!(cublas["version"], "12.6.4.1");
    assert_eq!(find(linux, "tensorrt").unwrap()["kind"], "library");
    assert_eq!(find(linux, "tileiras"), None);
    assert_eq!(find("12.6 --platform windows-x86_64", "cufile"), None);
    assert_eq!(find(&format!("{linux} --source wheels"), "nvcc"), None);
    assert!(find("13.0 --platform linux-x86_64 --source wheels", "nvcc").unwrap()["size"].is_u64());
}
