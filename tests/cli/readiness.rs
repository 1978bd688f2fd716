use crate::sandbox::*;

pub fn accepting_gcc_12(label: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let limits = "#if __GNUC__ > 12\n#error no\n#endif\n#if (__clang_major__ >= 17)\n";
    sandbox.mirror.cuda(label, HOST).add(
        "cuda_nvcc",
        "1",
        Archive::new()
            .program("bin/nvcc", "#!/bin/sh\n")
            .file("include/crt/host_config.h", limits),
    );
    sandbox.stand_in(
        "bin/g++",
        Some("gcc version 13.2.0 (Ubuntu 13.2.0-4ubuntu3)"),
    );
    sandbox
}

#[test]
fn the_driver_picks_a_release_or_warns_of_one() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox
        .run("install driver")
        .exits(2)
        .says("needs an NVIDIA driver");
    sandbox.stand_in(
        "bin/nvidia-smi",
        Some("| NVIDIA-SMI 550.90.07    Driver Version: 550.90.07    CUDA Version: 12.4  |"),
    );
    assert_eq!(sandbox.plan("Driver")["cuda-version"], "12.4.1");
    sandbox
        .run("install 13.0.99")
        .ok()
        .says("warning: the driver 550.90.07 runs CUDA up to 12.4")
        .says("to 580.65 or later");
}

#[test]
fn runtime_stubs_are_only_the_drivers_and_never_hide_a_real_one() {
    let (sandbox, release) = Sandbox::with_cuda();
    release.add(
        "cuda_nvml_dev",
        "1",
        Archive::of(&["lib/stubs/libcublas.so"]).file(
            "lib/stubs/libnvidia-ml.so",
            testkit::elf::exporting(&["nvmlInit"]),
        ),
    );
    let loaded = || {
        sandbox
            .action(
                "main",
                &[("cuda-version", "13.0.99"), ("runtime-stubs", "true")],
            )
            .env["LD_LIBRARY_PATH"]
            .clone()
    };
    let stubs = std::fs::read_dir(loaded().split_once(':').unwrap().1).unwrap();
    let mut stubs: Vec<_> = stubs.map(|entry| entry.unwrap().file_name()).collect();
    stubs.sort();
    assert_eq!(
        stubs,
        [
            "libcuda.so",
            "libcuda.so.1",
            "libnvidia-ml.so",
            "libnvidia-ml.so.1"
        ]
    );

    write(sandbox.path("system/usr/lib64/libcuda.so.570.86.10"), "");
    std::os::unix::fs::symlink(
        "libcuda.so.570.86.10",
        sandbox.path("system/usr/lib64/libcuda.so.1"),
    )
    .unwrap();
    assert!(!loaded().contains("stubs"));
    assert_eq!(sandbox.plan("driver")["cuda-version"], "12.8.1");
}

#[test]
fn the_drivers_archive_stays_off_every_search_path() {
    let (sandbox, release) = Sandbox::with_cuda();
    release.add("nvidia_driver", "1", Archive::of(&["lib/libcuda.so.1"]));
    let toolkit = sandbox.install("13.0.99 --components nvidia_driver");
    assert!(
        toolkit.join("nvidia_driver/lib/libcuda.so.1").exists()
            && !toolkit.join("lib64/libcuda.so.1").exists()
    );
}

#[test]
fn doctor_names_each_fault_with_its_remedy() {
    let mut sandbox = accepting_gcc_12("12.2.99");
    sandbox.stand_in("bin/g++", Some("gcc version 12.1.0"));
    sandbox.set("SETUP_CUDA_ROOT", sandbox.path("a root").display());
    let faults = |code| {
        let report: serde_json::Value =
            serde_json::from_str(&sandbox.run("doctor --json").exits(code).stdout).unwrap();
        assert_eq!(report["ok"], code == 0);
        let faults = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["remedy"].is_string());
        faults
            .map(|finding| format!("{}:{}", finding["check"], finding["status"]).replace('"', ""))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(faults(1), "toolkit:error");
    let toolkit = sandbox.install("12.2.99");
    assert_eq!(faults(0), "path:warning spaces:warning");
    sandbox.stand_in("bin/nvcc", Some(""));
    tamper(
        &toolkit.join("bin/nvcc"),
        "#!/bin/sh\necho fatal: no; exit 1",
        true,
    );
    assert_eq!(
        faults(1),
        "integrity:error path:error spaces:warning trial-build:error"
    );
}
