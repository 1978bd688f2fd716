use std::path::PathBuf;

use crate::sandbox::*;

/// As in an nvidia/cuda image: no version.json, and cuDNN in /usr.
fn container() -> (Sandbox, PathBuf) {
    let mut sandbox = Sandbox::new();
    let dir = sandbox.path("system/usr/local/cuda-12.6");
    sandbox.stand_in(
        "system/usr/local/cuda-12.6/bin/nvcc",
        Some("Cuda compilation tools, release 12.6, V12.6.85"),
    );
    for file in [
        "include/cuda_runtime.h",
        "include/curand.h",
        "lib64/stubs/libcuda.so",
    ] {
        write(dir.join(file), file);
    }
    write(
        sandbox.path("system/usr/include/cudnn_version.h"),
        "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 5\n#define CUDNN_PATCHLEVEL 1\n",
    );
    sandbox.set("SETUP_CUDA_SOURCE", "system");
    (sandbox, dir.canonicalize().unwrap())
}

#[test]
fn a_toolkit_is_used_when_its_version_and_components_fit() {
    let (mut sandbox, dir) = container();
    let server = sandbox.serve();
    for version in ["12", "12.6", "12.6.3"] {
        let report = sandbox
            .run(&format!(
                "install {version} --components curand,cufft? --cudnn 9 --components -cublas,-nvrtc --json"
            ))
            .json();
        assert_eq!(
            [
                &report["cuda-path"],
                &report["cuda-version"],
                &report["cudnn-version"]
            ],
            [dir.to_str().unwrap(), "12.6.3", "9.5.1"]
        );
    }
    assert_eq!(requested(&server), "");
    sandbox
        .run("install 12.6.2")
        .exits(2)
        .says("it is CUDA 12.6.3");
    sandbox
        .run("install 12.6 --components cublas")
        .exits(2)
        .says("it lacks cublas")
        .says("`source: system, auto`");
    sandbox
        .run("install 12.6 --components libraries")
        .exits(2)
        .says("cufft");
    sandbox
        .run("install 12.6 --install-dir copy")
        .exits(2)
        .says("cannot fill an `install-dir`");
    assert_eq!(
        sandbox.plan("12.6 --components cublas --source system,auto")["source"],
        "redist"
    );
}

#[test]
fn what_it_lacks_goes_in_a_side_prefix() {
    let (sandbox, dir) = container();
    sandbox
        .mirror
        .release("cudnn", "9.99.0", HOST)
        .variant("cuda12")
        .add(
            "cudnn",
            "9.99.0",
            Archive::of(&["include/cudnn.h", "lib/libcudnn.so.9"]),
        );
    let tree = || {
        walkdir::WalkDir::new(sandbox.path("system"))
            .into_iter()
            .count()
    };
    let before = tree();
    let step = sandbox.action(
        "main",
        &[
            ("cuda-version", "12.6"),
            ("cudnn", "9.99"),
            ("components", "-cublas -nvrtc"),
        ],
    );
    step.run.ok();
    let side = &step.env["CUDNN_HOME"];
    assert_eq!(
        [&step.env["CUDA_PATH"], &step.env["CPATH"]],
        [dir.to_str().unwrap(), &format!("{side}/include")]
    );
    assert!(
        side.starts_with(sandbox.path("root").to_str().unwrap())
            && step.env["LD_LIBRARY_PATH"].contains(side)
    );
    assert_eq!(
        (read(format!("{side}/stubs/link/libcuda.so.1")), tree()),
        ("lib64/stubs/libcuda.so".into(), before)
    );
}

#[test]
fn an_earlier_install_does_not_vouch_for_a_component_that_the_toolkit_lacks() {
    let (sandbox, dir) = container();
    sandbox.stand_in("bin/print", None);
    sandbox.install("12.6");
    let exec = "exec 12.6 --source system --components cublas -- print CUDA_PATH";
    sandbox.run(exec).exits(2).says("it lacks cublas");
    write(dir.join("include/cublas_v2.h"), "");
    sandbox.run(exec).ok().says(dir.to_str().unwrap());
}
