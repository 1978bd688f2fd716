//! Packages whose files have places of their own. The paths are those of NVIDIA's archives.

use std::path::Path;

use crate::sandbox::*;

const WINDOWS: &str = "windows-x86_64";

#[track_caller]
fn assert_has_only(toolkit: &Path, present: &[&str], absent: &[&str]) {
    for path in present {
        assert!(toolkit.join(path).exists(), "{path} is missing");
    }
    for path in absent {
        assert!(!toolkit.join(path).exists(), "{path} is there");
    }
}

#[cfg(unix)]
#[test]
fn nsight_is_in_its_own_folder_and_in_bin_whatever_the_archives_layout() {
    for (ncu, nsys) in [
        ("", ""),
        ("nsight-compute/2023.2.2/", "nsight-systems/2023.2.3/"),
    ] {
        let sandbox = Sandbox::new();
        let release = sandbox.mirror.cuda("13.0.99", "linux-x86_64");
        let compute = Archive::of(&["bin/ncu", &format!("{ncu}ncu"), &format!("{ncu}docs/a")]);
        let systems = Archive::of(&["bin/nsys", &format!("{nsys}target-linux-x64/nsys")]);
        release.add("nsight_compute", "2023.2.2.3", compute);
        release.add("nsight_systems", "2023.2.3.1004", systems);
        let toolkit = sandbox.install("13.0.99 ncu nsight-systems --platform linux-x86_64");
        assert_eq!(read(toolkit.join("bin/ncu")), format!("{ncu}ncu"));
        assert_eq!(
            read(toolkit.join("bin/nsys")),
            format!("{nsys}target-linux-x64/nsys")
        );
        let present = [
            "nsight-compute-2023.2.2/docs/a",
            "licenses/nsight_compute/LICENSE",
        ];
        assert_has_only(&toolkit, &present, &["docs", "ncu", "nsight-compute"]);
    }
}

#[test]
fn on_windows_the_programs_folders_are_on_path() {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", WINDOWS);
    let ncu = "nsight-compute/2025.3.1/target/windows-desktop-win7-x64/ncu.exe";
    release.add("nsight_compute", "2025.3.1.4", Archive::of(&[ncu]));
    release.add(
        "nsight_systems",
        "2025.5.2.1",
        Archive::of(&["target-windows-x64/nsys.exe"]),
    );
    let inputs = [
        ("cuda-version", "13.0.99"),
        ("platform", WINDOWS),
        ("components", "ncu nsys"),
    ];
    let path = sandbox.action("main", &inputs).path;
    for program in ["ncu.exe", "nsys.exe"] {
        assert!(
            path.iter().any(|dir| Path::new(dir).join(program).exists()),
            "{path:?}"
        );
    }
}

#[test]
fn the_compat_action_installs_nsight_only_when_it_is_named() {
    let (sandbox, release) = Sandbox::with_cuda();
    release.add("nsight_compute", "2025.3.1.4", Archive::of(&["ncu"]));
    for (packages, is_installed) in [(r#"["nvcc"]"#, false), (r#"["nsight-compute"]"#, true)] {
        let inputs = [
            ("cuda", "13.0.99"),
            ("method", "network"),
            ("sub-packages", packages),
            ("dry-run", "true"),
        ];
        let step = sandbox.action("compat", &inputs);
        assert_eq!(
            step.outputs["components"].contains("nsight_compute"),
            is_installed
        );
        step.run.ok().omits("Not installed");
    }
}

#[cfg(unix)]
#[test]
fn samples_and_docs_go_where_the_installer_puts_them() {
    let (sandbox, release) = Sandbox::with_cuda();
    let cupti = [
        "include/cupti.h",
        "lib/libcupti.so",
        "doc/html/a",
        "samples/b/Makefile",
    ];
    let cufile = [
        "include/cufile.h",
        "etc/cufile.json",
        "README",
        "tools/gdscheck",
    ];
    release.add("cuda_cupti", "1", Archive::of(&cupti));
    release.add("libcufile", "1", Archive::of(&cufile));
    let toolkit = sandbox.install("13.0.99 cupti cufile");
    let present = [
        "extras/CUPTI/doc/html/a",
        "extras/CUPTI/samples/b/Makefile",
        "extras/CUPTI/include/cupti.h",
        "extras/CUPTI/lib64/libcupti.so",
        "gds/cufile.json",
        "gds/README",
        "gds/tools/gdscheck",
    ];
    let absent = ["doc", "samples", "etc", "README", "tools"];
    assert_has_only(&toolkit, &present, &absent);
}

#[test]
fn on_windows_a_cmake_package_finds_its_files_and_so_does_nvcc() {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", WINDOWS);
    release.add("libcublas", "1", Archive::of(&["bin/x64/cublas64_13.dll"]));
    let cudss = [
        "bin/13/cudss64_0.dll",
        "lib/13/cudss.lib",
        "lib/13/cmake/cudss/cudss-config.cmake",
    ];
    let product = sandbox.mirror.release("cudss", "9.0.0", WINDOWS);
    product
        .variant("cuda13")
        .add("libcudss", "9.0.0.1", Archive::of(&cudss));
    for link_only in [false, true] {
        let toolkit = sandbox.install(&format!(
            "13.0.99 cudss --platform {WINDOWS} --link-only={link_only}"
        ));
        let present = [
            "bin/cudss64_0.dll",
            "lib/cudss.lib",
            "lib/x64/cudss.lib",
            "lib/cmake/cudss",
        ];
        assert_has_only(&toolkit, &present, &[]);
    }
}

#[test]
fn a_product_brings_every_library_that_its_own_need() {
    let (sandbox, _) = Sandbox::with_cuda();
    // From the `NEEDED` entries of the real libraries, and what cuSPARSELt loads.
    for (product, needed) in [
        (
            "cuquantum@25.9",
            "libcublas libcurand libcusolver libcusparse libnvjitlink libcutensor cuda_nvml_dev",
        ),
        ("cudss@0.7", "libcublas"),
        ("cusparselt@0.8", "libcusparse cuda_nvrtc"),
    ] {
        let plan = sandbox.plan(&format!(
            "13.0.2 {product} cutensor@2.3? --platform linux-x86_64"
        ));
        for name in needed.split(' ') {
            assert!(names(&plan).contains(name), "{product} lacks {name}");
        }
    }
}

#[test]
fn cupy_finds_cutensor() {
    let (sandbox, _) = Sandbox::with_cuda();
    let release = sandbox.mirror.release("cutensor", "9.0.0", HOST);
    release.variant("cuda13").add(
        "libcutensor",
        "9.0.0.1",
        Archive::of(&["include/cutensor.h"]),
    );
    let step = sandbox.action(
        "main",
        &[("cuda-version", "13.0.99"), ("components", "cutensor")],
    );
    assert!(
        Path::new(&step.env["CUTENSOR_PATH"])
            .join("include/cutensor.h")
            .exists()
    );
}

#[test]
fn the_windows_installers_get_the_names_of_more_components() {
    let sandbox = Sandbox::new();
    let lock = |words| {
        let run = sandbox.run(&format!(
            "lock {words} --source installer --platform {WINDOWS} -o -"
        ));
        run.ok()
    };
    lock("11.2 nvtx sanitizer")
        .says("- nvtx_11.2")
        .says("- sanitizer_11.2");
    lock("11.2 tools")
        .omits("- nvtx_11.2")
        .omits("- sanitizer_11.2");
    lock("13.4.1 occupancy_calculator ctadvisor")
        .says("- occupancy_calculator_13.4")
        .says("- ctadvisor_13.4");
}

#[test]
fn nsight_is_not_promised_by_an_installer() {
    let sandbox = Sandbox::new();
    for platform in ["linux-x86_64", WINDOWS] {
        let run = |name| {
            sandbox.run(&format!(
                "install 11.2 {name} --platform {platform} --dry-run"
            ))
        };
        run("ncu").exits(2).says("there is no nsight_compute");
        run("ncu?")
            .ok()
            .says("warning: nsight_compute is not installed");
    }
}
