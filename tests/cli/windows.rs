//! Windows toolkits, which are laid out alike on every machine.

use crate::sandbox::*;

const WINDOWS: &str = "--platform windows-x86_64";

#[test]
fn libraries_and_dlls_are_placed_by_content() {
    let sandbox = Sandbox::new();
    let cudnn = sandbox.mirror.release("cudnn", "9.99.0", "windows-x86_64");
    cudnn.variant("cuda11").add(
        "cudnn",
        "9.99.0",
        Archive::of(&["bin/x64/cudnn.dll", "lib/x64/cudnn.lib"]),
    );
    cudnn.variant("cuda13").add(
        "cudnn",
        "9.99.0",
        Archive::of(&["bin/cudnn.dll", "lib/cudnn.lib"]),
    );
    for (label, cudart, dlls) in [
        ("11.4.99", ["lib/cudart.dll", "lib/cudart.lib"], "bin"),
        (
            "13.0.99",
            ["bin/x64/cudart.dll", "lib/x64/cudart.lib"],
            "bin/x64",
        ),
    ] {
        sandbox.mirror.cuda(label, "windows-x86_64").add(
            "cuda_cudart",
            label,
            Archive::of(&cudart),
        );
        let inputs = [
            ("cuda-version", label),
            ("cudnn", "9.99"),
            ("check-latest", "true"),
            ("platform", "windows-x86_64"),
        ];
        let step = sandbox.action("main", &inputs);
        step.run.ok();
        let toolkit = std::path::Path::new(&step.outputs["cuda-path"]);
        for name in ["cudart", "cudnn"] {
            assert!(
                toolkit.join(format!("{dlls}/{name}.dll")).is_file()
                    && toolkit.join(format!("lib/x64/{name}.lib")).is_file(),
                "{label} {name}"
            );
        }
        assert_eq!(
            std::path::Path::new(&step.outputs["runtime-library-path"]),
            toolkit.join(dlls)
        );
        assert!(
            step.path.contains(&step.outputs["runtime-library-path"])
                && !step.env.contains_key("LD_LIBRARY_PATH")
        );
        assert!(
            walkdir::WalkDir::new(toolkit)
                .into_iter()
                .all(|entry| !entry.unwrap().file_type().is_symlink())
        );
    }
}

#[test]
fn arm64_has_its_own_folders_natively_and_as_a_target() {
    let sandbox = Sandbox::new();
    sandbox.mirror.cuda("13.4.99", "windows-x86_64");
    let arm = sandbox.mirror.cuda("13.4.99", "windows-arm64");
    arm.add(
        "cuda_cudart",
        "13.4.1",
        Archive::of(&["bin/arm64/cudart.dll", "lib/cudart.lib"]),
    );
    for arguments in [
        "--platform windows-arm64",
        "--platform windows-x86_64 --target windows-arm64",
    ] {
        let toolkit = sandbox.install(&format!("13.4.99 {arguments}"));
        assert!(
            toolkit.join("lib/arm64/cudart.lib").is_file()
                && toolkit.join("bin/arm64/cudart.dll").is_file()
        );
    }
}

#[test]
fn long_paths_with_spaces_and_other_letters_work() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.set(
        "SETUP_CUDA_ROOT",
        sandbox
            .path(&["Grüße 世界 of some length"; 12].join("/"))
            .display(),
    );
    let header = sandbox
        .install("13.0.99")
        .join("include")
        .join("cuda_runtime.h");
    assert!(header.to_str().unwrap().chars().count() > 260 && header.is_file());
    sandbox.run("uninstall 13").ok();
    assert!(!header.exists());
}

#[test]
fn every_visual_studio_gets_the_msbuild_files() {
    let sandbox = Sandbox::new();
    let props = "visual_studio_integration/MSBuildExtensions/CUDA 12.6.props";
    sandbox.mirror.cuda("12.6.99", "windows-x86_64").add(
        "visual_studio_integration",
        "1",
        Archive::of(&[props]),
    );
    for (studio, toolset) in [("2022", "v170"), ("2026", "v180"), ("locked", "v170")] {
        std::fs::create_dir_all(sandbox.path(&format!("{studio}/MSBuild/Microsoft/VC/{toolset}")))
            .unwrap();
    }
    write(
        sandbox.path("locked/MSBuild/Microsoft/VC/v170/BuildCustomizations"),
        "not a folder",
    );
    let found = ["2022", "2026", "locked"].map(|studio| sandbox.path(studio).display().to_string());
    sandbox.stand_in("bin/vswhere", Some(&found.join("\r\n")));

    let run = sandbox
        .run(&format!("install 12.6.99 {WINDOWS}"))
        .ok()
        .says("Give CMake `-T \"cuda=");
    assert!(
        std::path::Path::new(run.stdout.trim())
            .join("extras")
            .join(props)
            .is_file()
    );
    for folder in [
        "2022/MSBuild/Microsoft/VC/v170",
        "2026/MSBuild/Microsoft/VC/v180",
    ] {
        assert_eq!(
            read(sandbox.path(&format!("{folder}/BuildCustomizations/CUDA 12.6.props"))),
            props
        );
    }
    write(
        sandbox.path("2022/MSBuild/Microsoft/VC/v170/BuildCustomizations/CUDA 13.0.props"),
        "",
    );
    sandbox
        .run(&format!("install 12.6.99 {WINDOWS}"))
        .ok()
        .says("also has CUDA 13.0");
}
