//! The `wheels` source, through a stand-in for pip.

use std::fs;
use std::path::Path;

use testkit::archive::EntryType;
use testkit::cache_service::CacheService;

use crate::sandbox::*;

/// An index with CUDA 12.6.3 and 13.0.2, and cuDNN for the latter.
pub fn with_index() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.stand_in("bin/pip", None);
    sandbox
        .set("STAND_IN_WHEELS", sandbox.path("wheels").display())
        .set("SETUP_CUDA_SOURCE", "wheels");
    add_release(&sandbox, "12.6.3", "-cu12");
    add_release(&sandbox, "13.0.2.0", "");
    for version in ["9.9.0.1", "9.14.0.64"] {
        let files = Archive::of(&["nvidia/cudnn/include/cudnn.h"]);
        add_wheel(&sandbox, &format!("nvidia-cudnn-cu13-{version}"), files);
    }
    sandbox
}

/// `suffix` ends the name of each of the release's projects.
fn add_release(sandbox: &Sandbox, release: &str, suffix: &str) {
    let program = if cfg!(windows) {
        "bin/nvcc.exe"
    } else {
        "bin/nvcc"
    };
    let nvcc = Archive::new().member(program, EntryType::Regular, 0o744, "");
    let nvvm = Archive::of(&[
        "lib/libnvvm.so.4",
        "nvvm/libdevice/libdevice.10.bc",
        "__init__.py",
    ]);
    let cudart = Archive::of(&["lib/libcudart.so.13", "bin/x86_64/cudart64_13.dll"]);
    let curand = Archive::of(&["include/curand.h"]);

    let mut metadata = String::new();
    for (project, files) in [
        ("nvidia-cuda-nvcc", nvcc),
        ("nvidia-nvvm", nvvm),
        ("nvidia-cuda-runtime", cudart),
        ("nvidia-curand", curand),
    ] {
        metadata += &format!("Requires-Dist: {project}{suffix}==1.5.*; extra == 'all'\n");
        let files = files
            .under("nvidia/cu13")
            .file("x.dist-info/licenses/License.txt", "terms");
        add_wheel(sandbox, &format!("{project}{suffix}-1.5"), files);
    }
    let toolkit = Archive::new().file("x.dist-info/METADATA", metadata);
    add_wheel(sandbox, &format!("cuda-toolkit-{release}"), toolkit);
}

fn add_wheel(sandbox: &Sandbox, name: &str, files: Archive) {
    let path = sandbox.path(&format!("wheels/{name}.whl"));
    write(path, files.pack(Format::Zip));
}

#[test]
fn wheels_become_a_toolkit() {
    let mut sandbox = with_index();
    sandbox
        .set("ACTIONS_RUNTIME_TOKEN", "x")
        .set("GITHUB_TOKEN", "x");
    assert!(component(&sandbox.plan("13.0"), "cuda_nvcc")["sha256"].is_null());
    let report = sandbox
        .run("install 13.0 --cudnn 9 --json")
        .says("no driver stubs")
        .json();
    assert_eq!(report["cuda-version"], "13.0.2");
    assert_eq!(report["cudnn-version"], "9.14.0.64");
    let wheel = fs::read(sandbox.path("wheels/nvidia-cuda-nvcc-1.5.whl")).unwrap();
    assert_eq!(
        component(&report, "cuda_nvcc")["sha256"],
        testkit::sha256(&wheel)
    );

    let toolkit = Path::new(report["cuda-path"].as_str().unwrap());
    let mut expected = vec!["licenses/libnvvm/LICENSE", "include/cudnn.h"];
    if cfg!(windows) {
        expected.push("bin/x64/cudart64_13.dll");
    } else {
        expected.extend([
            "lib64/libcudart.so",
            "nvvm/lib64/libnvvm.so",
            "pkgconfig/cudart.pc",
        ]);
    }
    for file in expected {
        assert!(toolkit.join(file).is_file(), "{file}");
    }
    assert!(!sandbox.take_calls().contains("saw"), "a child saw a token");
}

#[test]
fn a_later_run_asks_pip_only_for_what_is_new() {
    let sandbox = with_index();
    let first = sandbox.run("install 13.0 --cudnn 9 --json").json();
    sandbox.take_calls();
    let second = sandbox.run("install 13.0 --cudnn 9 --json").json();
    assert_eq!(second["components"], first["components"]);
    assert_eq!(sandbox.take_calls(), "");

    sandbox.install("13.0 --components curand");
    let calls = sandbox.take_calls();
    assert_eq!(calls.lines().count(), 1, "{calls}");
    assert!(calls.contains("nvidia-curand==1.5"), "{calls}");
}

#[test]
fn a_product_without_a_wheel_is_told_from_an_unknown_name() {
    let sandbox = with_index();
    sandbox
        .run("install 13.0 --components nvcomp")
        .exits(2)
        .says("error: the `wheels` source does not offer nvCOMP")
        .says("use `source: redist`");
    sandbox
        .run("install 13.0 --components curandom")
        .exits(2)
        .says("error: `curandom` is not a component")
        .says("nearest names: curand")
        .says("does not offer curandom");
    let plan = sandbox.plan("13.0 --components nvcomp?,curandom?");
    assert_eq!(names(&plan), "cuda_cudart cuda_nvcc libnvvm");
}

#[test]
fn what_wheels_cannot_supply_is_said_plainly() {
    let sandbox = with_index();
    sandbox.run("install 12.6").exits(2).says("have no nvcc");
    let toolkit = sandbox.install("12.6 --components -compiler,curand");
    assert!(toolkit.join("include/curand.h").exists());
    sandbox
        .run("install 12.8")
        .exits(2)
        .says("nearest releases: 12.6.3, 13.0.2");
    sandbox
        .run("install 13 --cudnn 8")
        .exits(2)
        .says("versions that work: 9.9.0.1, 9.14.0.64");
    let report = sandbox
        .run("install 13.0.2 --source redist,wheels --json")
        .says("Trying the next source")
        .json();
    assert_eq!(report["source"], "wheels");
}

#[test]
fn wheels_are_cached_only_when_a_lockfile_gives_their_digests() {
    let mut sandbox = with_index();
    let service = CacheService::start();
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    sandbox.set("SETUP_CUDA_CACHE", "true").install("13.0");
    assert!(service.server.take_requests().is_empty());
    sandbox.run("lock 13.0").ok();
    sandbox.install("--lockfile cuda.lock");
    assert_eq!(service.saved_keys().len(), 3);

    sandbox.set("SETUP_CUDA_CACHE", "false").use_new_root();
    add_wheel(&sandbox, "nvidia-nvvm-1.5", Archive::new());
    sandbox
        .run("install --lockfile cuda.lock")
        .exits(1)
        .says("(lockfile)");
}
