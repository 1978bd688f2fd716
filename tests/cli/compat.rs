use serde_json::{Value, json};

use crate::sandbox::*;

const LINUX: &str = "linux-x86_64";
const WINDOWS: &str = "windows-x86_64";

/// Releases after the catalog's last, each with every component that the cases need.
fn with_newer_releases() -> Sandbox {
    let sandbox = Sandbox::new();
    let all = "cuda_nvcc cuda_cudart cuda_cccl cuda_crt libnvvm libnvptxcompiler cuda_nvrtc libcublas libnpp cuda_cuobjdump cuda_tileiras nsight_compute";
    for (label, platform) in [
        ("13.1.0", WINDOWS),
        ("13.1.1", LINUX),
        ("13.2.0", LINUX),
        ("13.2.0", WINDOWS),
    ] {
        all.split(' ').for_each(|name| {
            drop(
                sandbox
                    .mirror
                    .release("cuda", label, platform)
                    .add(name, "1", Archive::new()),
            )
        });
    }
    sandbox
}

/// The release, the source, and the components without NVIDIA's prefixes.
fn plan(sandbox: &Sandbox, platform: &str, inputs: &[(&str, &str)]) -> String {
    let step = sandbox.action(
        "compat",
        &[inputs, &[("platform", platform), ("dry-run", "true")]].concat(),
    );
    step.run.ok();
    let components: Value = serde_json::from_str(&step.outputs["components"]).unwrap();
    let names = names(&json!({ "components": components }));
    let mut names: Vec<_> = names
        .split(' ')
        .map(|name| name.trim_start_matches("cuda_").trim_start_matches("lib"))
        .collect();
    names.sort_unstable();
    format!(
        "{}: {}",
        step.outputs["cuda"],
        names.join(" ").replace("visual_studio_integration", "vs")
    )
}

#[test]
fn subsets_from_public_workflows_plan_as_expected() {
    let sandbox = with_newer_releases();
    let nine = "cublas cublas_dev cuda_profiler_api cudart curand curand_dev nvcc nvrtc nvrtc_dev";
    let six = "nvcc cudart cublas cublas_dev thrust visual_studio_integration";
    for (platform, cuda, sub_packages, others, expected) in [
        (
            LINUX,
            "12.6.2",
            "nvcc cudart",
            "",
            "12.6.2: cccl cudart nvcc nvtx profiler_api",
        ),
        (
            WINDOWS,
            "12.4.1",
            "nvcc cudart",
            "",
            "12.4.1: cccl cudart nvcc nvtx profiler_api vs",
        ),
        (
            WINDOWS,
            "11.8.0",
            "nvcc",
            "libcufile-dev libcudnn8",
            "11.8.0: cccl cudart nvcc nvtx profiler_api vs",
        ),
        (
            LINUX,
            "11.8.0",
            "nvcc",
            "",
            "11.8.0: cccl cudart nvcc nvtx profiler_api",
        ),
        (
            LINUX,
            "",
            "nvcc cudart thrust",
            "libcublas",
            "13.2.0: cccl crt cublas cudart nvcc nvptxcompiler nvvm",
        ),
        (
            WINDOWS,
            "12.8.1",
            nine,
            "",
            "12.8.1: cccl cublas cudart curand nvcc nvrtc nvtx profiler_api vs",
        ),
        (
            WINDOWS,
            "12.4.0",
            six,
            "",
            "12.4.0: cccl cublas cudart nvcc nvtx profiler_api vs",
        ),
        (
            WINDOWS,
            "12.8.1",
            six,
            "",
            "12.8.1: cccl cublas cudart nvcc nvtx profiler_api vs",
        ),
        (
            WINDOWS,
            "11.5.2",
            "nvcc cudart",
            "",
            "11.5.2: cccl cudart nvcc nvprof nvtx vs",
        ),
        (
            WINDOWS,
            "13.0.2",
            "nvcc cudart crt nvvm",
            "",
            "13.0.2: cccl crt cudart nvcc nvptxcompiler nvtx nvvm profiler_api vs",
        ),
        (
            WINDOWS,
            "11.4.0",
            "nvcc visual_studio_integration cublas curand nvrtc cudart",
            "",
            "11.4.0: installer",
        ),
        (
            LINUX,
            "11.4.0",
            "nvcc nvrtc cudart",
            "",
            "11.4.0: installer",
        ),
        (
            WINDOWS,
            "",
            "nvrtc nvrtc_dev cudart",
            "",
            "13.2.0: cccl crt cudart nvcc nvptxcompiler nvrtc nvvm",
        ),
        (
            LINUX,
            "12.6.2",
            "compiler driver-dev",
            "libnvjitlink-dev",
            "12.6.2: cccl cudart cuobjdump cuxxfilt nvcc nvdisasm nvjitlink nvprune nvtx profiler_api",
        ),
        (
            LINUX,
            "12.6.2",
            "libraries-dev",
            "",
            "12.6.2: cccl cublas cudart cufft cufile curand cusolver cusparse npp nvcc nvfatbin nvjitlink nvjpeg nvrtc nvtx opencl profiler_api",
        ),
    ] {
        // As `toJson` writes it.
        let [sub_packages, others] = [sub_packages, others]
            .map(|names| format!("{:#}", json!(names.split_whitespace().collect::<Vec<_>>())));
        let inputs = [
            ("cuda", cuda),
            ("sub-packages", &sub_packages),
            ("non-cuda-sub-packages", &others),
            ("method", "network"),
        ];
        assert_eq!(plan(&sandbox, platform, &inputs), expected);
    }
}

#[test]
fn no_sub_packages_means_the_whole_toolkit() {
    let sandbox = with_newer_releases();
    let common = "cccl cublas cudart cufft cuobjdump cupti curand cusolver cusparse cuxxfilt npp nvcc nvdisasm nvjpeg nvml_dev nvprune nvrtc nvtx sanitizer_api";
    let whole = |more: &str| {
        let mut names: Vec<_> = common.split(' ').chain(more.split(' ')).collect();
        names.sort_unstable();
        names.join(" ")
    };
    let made_up =
        "cccl crt cublas cudart cuobjdump npp nvcc nvptxcompiler nvrtc nvvm tileiras".to_owned();
    let of_12_4 = "cufile gdb nvfatbin nvjitlink nvprof opencl profiler_api";
    for (platform, input, typed, release, expected) in [
        (
            WINDOWS,
            "cuda",
            "11.7.0",
            "11.7.0",
            whole("memcheck nvprof vs"),
        ),
        (
            WINDOWS,
            "cuda",
            "11.4.4",
            "11.4.4",
            whole("memcheck nvprof vs"),
        ),
        (
            WINDOWS,
            "cuda",
            "12.1.0",
            "12.1.0",
            whole("nvjitlink nvprof opencl profiler_api vs"),
        ),
        (
            WINDOWS,
            "cuda",
            "12.2.0",
            "12.2.0",
            whole("nvjitlink nvprof opencl profiler_api vs"),
        ),
        (
            WINDOWS,
            "cuda",
            "13.0.1",
            "13.0.1",
            whole("crt nvfatbin nvjitlink nvptxcompiler nvvm opencl profiler_api vs"),
        ),
        (WINDOWS, "cuda", "13.1.0", "13.1.0", made_up.clone()),
        (
            LINUX,
            "cuda",
            "11.8.0",
            "11.8.0",
            whole("cufile gdb memcheck nvprof profiler_api"),
        ),
        (LINUX, "cuda", "12.4.0", "12.4.0", whole(of_12_4)),
        (LINUX, "cuda", "12.6.2", "12.6.2", whole(of_12_4)),
        (
            LINUX,
            "version",
            "12.8",
            "12.8.1",
            whole(&format!("{of_12_4} sandbox_dev")),
        ),
        (LINUX, "cuda", "13.1.1", "13.1.1", made_up.clone()),
        (LINUX, "cuda", "", "13.2.0", made_up),
        (WINDOWS, "version", "10.1.2", "10.1.243", "installer".into()),
    ] {
        let ignored = [
            ("method", "local"),
            ("linux-local-args", r#"["--toolkit", "--override"]"#),
            ("use-local-cache", "false"),
            ("log-file-suffix", "x"),
        ];
        assert_eq!(
            plan(
                &sandbox,
                platform,
                &[&ignored[..], &[(input, typed)]].concat()
            ),
            format!("{release}: {expected}")
        );
    }
}

#[test]
fn their_outputs_variables_and_paths_are_set_and_what_is_left_out_is_said_once() {
    let (sandbox, _) = Sandbox::with_cuda();
    let step = sandbox.action(
        "compat",
        &[
            ("cuda", "13.0.99"),
            (
                "sub-packages",
                r#"["nvcc", "Display.Driver", "samples", "nsight_vse", "cublas_dev"]"#,
            ),
        ],
    );
    let run = step
        .run
        .ok()
        .says("cuda-version: \"13.0.99\"")
        .says("components: \"nvcc nvptxcompiler? cublas\"");
    assert_eq!(run.stdout.matches("Not installed").count(), 1);
    run.says("Nsight, samples, the driver");
    assert_eq!(
        [
            &step.outputs["cuda"],
            &step.outputs["version"],
            &step.env["CUDA_PATH_VX_Y"]
        ],
        ["13.0.99", "13.0.99", "CUDA_PATH_V13_0"]
    );
    assert_eq!(
        [&step.outputs["CUDA_PATH"], &step.env["CUDA_HOME"]],
        [&step.outputs["cuda-path"]; 2]
    );
    if cfg!(windows) {
        assert!(step.path.iter().any(|dir| dir.contains("\\lib\\")));
    } else {
        assert!(sandbox.path("system/usr/local/cuda/bin/nvcc").exists());
    }
    sandbox
        .action(
            "compat",
            &[("cuda", "12.6.2"), ("sub-packages", r#"["cubals"]"#)],
        )
        .run
        .exits(2)
        .says("cublas");
    let quiet = [
        ("cuda", "12.6.2"),
        ("sub-packages", r#"["driver-dev", "opencl", "nsight_nvtx"]"#),
        ("use-github-cache", "False"),
        ("dry-run", "true"),
    ];
    sandbox
        .action("compat", &quiet)
        .run
        .ok()
        .omits("::warning::")
        .says("cache: \"false\"");
}
