use crate::sandbox::*;

/// An index with CUDA 12.6.3 and 13.0.2, and cuDNN for the latter.
pub fn with_index() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.stand_in("bin/pip", None);
    sandbox
        .set("STAND_IN_WHEELS", sandbox.path("wheels").display())
        .set("SETUP_CUDA_SOURCE", "wheels");
    let wheel = |name: &str, archive: Archive| {
        write(
            sandbox.path(&format!("wheels/{name}.whl")),
            archive.pack(Format::Zip),
        )
    };
    let nvcc = if cfg!(windows) {
        "bin/nvcc.exe"
    } else {
        "bin/nvcc"
    };
    let contents = [
        (
            "nvidia-cuda-nvcc",
            Archive::new().member(nvcc, testkit::archive::EntryType::Regular, 0o744, ""),
        ),
        (
            "nvidia-nvvm",
            Archive::of(&[
                "lib/libnvvm.so.4",
                "nvvm/libdevice/libdevice.10.bc",
                "__init__.py",
            ]),
        ),
        (
            "nvidia-cuda-runtime",
            Archive::of(&["lib/libcudart.so.13", "bin/x86_64/cudart64_13.dll"]),
        ),
        ("nvidia-curand", Archive::of(&["include/curand.h"])),
    ];
    for (release, suffix) in [("12.6.3", "-cu12"), ("13.0.2.0", "")] {
        let requires = contents.iter().map(|(project, _)| {
            format!("Requires-Dist: {project}{suffix}==1.5.*; extra == 'all'\n")
        });
        wheel(
            &format!("cuda-toolkit-{release}"),
            Archive::new().file("x.dist-info/METADATA", requires.collect::<String>()),
        );
        for (project, files) in &contents {
            wheel(
                &format!("{project}{suffix}-1.5"),
                files
                    .clone()
                    .under("nvidia/cu13")
                    .file("x.dist-info/licenses/License.txt", "terms"),
            );
        }
    }
    ["9.9.0.1", "9.14.0.64"].iter().for_each(|version| {
        wheel(
            &format!("nvidia-cudnn-cu13-{version}"),
            Archive::of(&["nvidia/cudnn/include/cudnn.h"]),
        )
    });
    sandbox
}

#[test]
fn wheels_become_a_toolkit_and_a_second_run_needs_no_pip() {
    let mut sandbox = with_index();
    sandbox
        .set("ACTIONS_RUNTIME_TOKEN", "x")
        .set("GITHUB_TOKEN", "x");
    assert!(component(&sandbox.plan("13.0"), "cuda_nvcc")["sha256"].is_null());
    let report = sandbox
        .run("install 13.0 --cudnn 9 --json")
        .says("no driver stubs")
        .json();
    assert_eq!(
        [&report["cuda-version"], &report["cudnn-version"]],
        ["13.0.2", "9.14.0.64"]
    );
    let wheel = std::fs::read(sandbox.path("wheels/nvidia-cuda-nvcc-1.5.whl")).unwrap();
    assert_eq!(
        component(&report, "cuda_nvcc")["sha256"],
        testkit::sha256(&wheel)
    );
    let toolkit = std::path::Path::new(report["cuda-path"].as_str().unwrap());
    let added: &[&str] = if cfg!(windows) {
        &["bin/x64/cudart64_13.dll"]
    } else {
        &[
            "lib64/libcudart.so",
            "nvvm/lib64/libnvvm.so",
            "pkgconfig/cudart.pc",
        ]
    };
    for file in added
        .iter()
        .chain(&["licenses/libnvvm/LICENSE", "include/cudnn.h"])
    {
        assert!(toolkit.join(file).is_file(), "{file}");
    }
    assert!(!sandbox.take_calls().contains("saw"), "a child saw a token");

    assert_eq!(
        sandbox.run("install 13.0 --cudnn 9 --json").json()["components"],
        report["components"]
    );
    assert_eq!(sandbox.take_calls(), "");
    sandbox.install("13.0 --components curand");
    assert!(
        matches!(sandbox.take_calls().lines().collect::<Vec<_>>()[..], [only] if only.contains("nvidia-curand==1.5"))
    );
}

#[test]
fn what_wheels_cannot_supply_is_said_plainly() {
    let sandbox = with_index();
    sandbox.run("install 12.6").exits(2).says("have no nvcc");
    assert!(
        sandbox
            .install("12.6 --components -compiler,curand")
            .join("include/curand.h")
            .exists()
    );
    sandbox
        .run("install 12.8")
        .exits(2)
        .says("nearest releases: 12.6.3, 13.0.2");
    sandbox
        .run("install 13 --cudnn 8")
        .exits(2)
        .says("versions that work: 9.9.0.1, 9.14.0.64");
    assert_eq!(
        sandbox
            .run("install 13.0.2 --source redist,wheels --json")
            .says("Trying the next source")
            .json()["source"],
        "wheels"
    );
}

#[test]
fn wheels_are_cached_only_when_a_lockfile_gives_their_digests() {
    let (mut sandbox, service) = (with_index(), testkit::cache_service::CacheService::start());
    service
        .variables(true)
        .into_iter()
        .for_each(|(name, value)| _ = sandbox.set(name, value));
    sandbox.set("SETUP_CUDA_CACHE", "true").install("13.0");
    assert!(service.server.take_requests().is_empty());
    sandbox.run("lock 13.0").ok();
    sandbox.install("--lockfile cuda.lock");
    assert_eq!(service.saved_keys().len(), 3);

    sandbox.set("SETUP_CUDA_CACHE", "false").use_new_root();
    write(
        sandbox.path("wheels/nvidia-nvvm-1.5.whl"),
        Archive::new().pack(Format::Zip),
    );
    sandbox
        .run("install --lockfile cuda.lock")
        .exits(1)
        .says("(lockfile)");
}
