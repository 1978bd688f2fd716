//! What the compat action adds to a workflow's inputs, and the main action's inputs in it.

use std::path::Path;

use serde_json::{Value, json};

use crate::sandbox::*;

const WINDOWS: &str = "windows-x86_64";

/// A dry run for CUDA 12.6.2 on Linux, unless `inputs` say otherwise.
fn dry_run(sandbox: &Sandbox, inputs: &[(&str, &str)]) -> Step {
    let defaults = [
        ("cuda", "12.6.2"),
        ("platform", "linux-x86_64"),
        ("dry-run", "true"),
    ];
    sandbox.action("compat", &[&defaults, inputs].concat())
}

/// The `with` block that the log shows for the main action.
fn main_inputs(run: &Run) -> Value {
    let (_, rest) = run.stdout.split_once("  with:\n").unwrap();
    let (block, _) = rest.split_once("::endgroup::").unwrap();
    serde_yaml::from_str(block).unwrap()
}

fn installed(step: &Step) -> String {
    let components: Value = serde_json::from_str(&step.outputs["components"]).unwrap();
    names(&json!({ "components": components }))
}

#[test]
fn runtime_stubs_are_on_just_where_apt_brought_the_driver() {
    let sandbox = Sandbox::new();
    for (method, sub_packages, others, is_on) in [
        ("network", "", "", true),
        ("Network", "[]", r#"["libcublas"]"#, true),
        ("network", r#"["nvcc", "runtime"]"#, "", true),
        ("network", r#"["demo-suite"]"#, "", true),
        ("network", r#"["nvcc"]"#, r#"["cuda-runtime"]"#, true),
        ("network", r#"["nvcc"]"#, r#"["cuda"]"#, true),
        ("network", r#"["toolkit", "libraries"]"#, "", false),
        ("network", r#"["cudart", "driver-dev"]"#, "", false),
        ("local", "", "", false),
        ("", "", r#"["cuda-runtime"]"#, false),
    ] {
        let inputs = [
            ("method", method),
            ("sub-packages", sub_packages),
            ("non-cuda-sub-packages", others),
        ];
        let run = dry_run(&sandbox, &inputs).run.ok();
        let has_stubs = main_inputs(&run)["runtime-stubs"] == "true";
        let has_notice = run.stdout.contains("::notice::`runtime-stubs` is on");
        assert_eq!([has_stubs, has_notice], [is_on; 2], "{inputs:?}");
    }
}

#[test]
fn runtime_stubs_are_left_to_the_user_who_sets_them_and_are_off_on_windows() {
    let sandbox = Sandbox::new();
    for (input, expected) in [
        (("runtime-stubs", "false"), json!("false")),
        (("runtime-stubs", "true"), json!("true")),
        (("platform", WINDOWS), Value::Null),
    ] {
        let step = dry_run(&sandbox, &[("method", "network"), input]);
        let run = step.run.ok().omits("::notice::");
        assert_eq!(main_inputs(&run)["runtime-stubs"], expected);
    }
}

#[cfg(unix)]
#[test]
fn the_network_method_puts_a_driver_stub_on_the_loaders_path() {
    let (sandbox, _) = Sandbox::with_cuda();
    let step = sandbox.action("compat", &[("cuda", "13.0.99"), ("method", "network")]);
    step.run.ok().says("`runtime-stubs` is on");
    let mut dirs = std::env::split_paths(&step.env["LD_LIBRARY_PATH"]);
    assert!(dirs.any(|dir| dir.join("libcuda.so.1").exists()));
}

#[test]
fn the_default_version_comes_with_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.mirror.cuda("13.2.0", "linux-x86_64");
    let step = dry_run(&sandbox, &[("cuda", "")]);
    assert_eq!(step.outputs["cuda"], "13.2.0");
    step.run.says("::notice::No CUDA version is given");

    write(sandbox.path("work/version.txt"), "12.4.1");
    let inputs = [("cuda", ""), ("cuda-version-file", "version.txt")];
    let step = dry_run(&sandbox, &inputs);
    assert_eq!(step.outputs["cuda"], "12.4.1");
    step.run.omits("::notice::");
}

#[test]
fn every_input_that_both_actions_declare_passes_through() {
    let main: Value = serde_yaml::from_str(include_str!("../../action.yml")).unwrap();
    let compat: Value = serde_yaml::from_str(include_str!("../../compat/action.yml")).unwrap();
    let mut inputs = Vec::new();
    for name in main["inputs"].as_object().unwrap().keys() {
        // The runner fills in the `job-` inputs, and they are not options of the install.
        if compat["inputs"].get(name).is_some() && !name.starts_with("job-") {
            inputs.push((name.as_str(), "linux-sbsa"));
        }
    }
    // The one value is wrong for most inputs, so the step fails once it has shown them.
    let run = dry_run(&Sandbox::new(), &inputs).run.exits(2);
    let shown = main_inputs(&run);
    for (name, value) in inputs {
        let passed = shown[name].as_str().unwrap_or_default();
        assert!(passed.ends_with(value), "{name}");
    }
}

#[test]
fn the_main_actions_inputs_beat_what_the_others_imply() {
    let sandbox = Sandbox::new();
    let inputs = [
        ("use-github-cache", "false"),
        ("cache", "restore-only"),
        ("linux-local-args", r#"["--installpath=theirs"]"#),
        ("install-dir", "ours"),
        ("link-standard-path", "false"),
        ("sub-packages", r#"["nvrtc"]"#),
        (
            "components",
            "curand, -nvtx # not needed, here\n-profiler_api",
        ),
        ("log-file-suffix", "unused"),
    ];
    let step = dry_run(&sandbox, &inputs);
    assert_eq!(
        installed(&step),
        "cuda_cccl cuda_cudart cuda_nvcc cuda_nvrtc libcurand"
    );
    let expected = json!({
        "cuda-version": "12.6.2",
        "components": "nvrtc curand -nvtx -profiler_api",
        "cache": "restore-only",
        "platform": "linux-x86_64",
        "install-dir": "ours",
        "link-standard-path": "false",
        "dry-run": "true",
    });
    assert_eq!(main_inputs(&step.run), expected);
}

#[test]
fn a_lockfile_takes_the_place_of_the_default_version_and_the_whole_toolkit() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.run("lock 13.0.99").ok();
    let step = sandbox.action("compat", &[("lockfile", "cuda.lock")]);
    assert_eq!(step.outputs["cuda"], "13.0.99");
    assert_eq!(installed(&step), "cuda_cudart cuda_nvcc");
    step.run.omits("::notice::");

    let inputs = [("lockfile", "cuda.lock"), ("sub-packages", r#"["cublas"]"#)];
    let run = sandbox.action("compat", &inputs).run;
    run.exits(2).says("the inputs disagree with");
}

#[test]
fn credentials_are_never_shown() {
    let sandbox = Sandbox::new();
    for (typed, shown) in [
        (
            "http://ci:secret@127.0.0.1:9/a?sig=secret",
            "http://***@127.0.0.1:9/a?***",
        ),
        (
            "http://ci:12/secret@127.0.0.1:9/a",
            "http://***@127.0.0.1:9/a",
        ),
        ("ci:secret@127.0.0.1:9/a", "***@127.0.0.1:9/a"),
        ("127.0.0.1/a?sig=secret", "127.0.0.1/a?***"),
    ] {
        // The bad `check-latest` ends the step before it reads from either place.
        let inputs = [
            ("mirror", typed),
            ("cudnn-archive", typed),
            ("check-latest", "?"),
        ];
        let run = dry_run(&sandbox, &inputs).run.exits(2).omits("secret");
        let inputs = main_inputs(&run);
        assert_eq!([&inputs["mirror"], &inputs["cudnn-archive"]], [shown; 2]);
    }
}

#[test]
fn nsight_nvtx_gives_the_library_where_the_release_has_it() {
    let sandbox = Sandbox::new();
    let files = [
        "NvToolsExt/include/nvToolsExt.h",
        "NvToolsExt/lib/x64/nvToolsExt64_1.lib",
        "NvToolsExt/bin/x64/nvToolsExt64_1.dll",
    ];
    let with_library = sandbox.mirror.cuda("11.8.99", WINDOWS);
    with_library.add("nsight_nvtx", "1.2", Archive::of(&files));
    let headers_only = sandbox.mirror.cuda("12.6.99", WINDOWS);
    headers_only.add(
        "cuda_nvtx",
        "1.2",
        Archive::of(&["include/nvtx3/nvToolsExt.h"]),
    );
    let mut inputs = [
        ("cuda", "11.8.99"),
        ("sub-packages", r#"["nsight_nvtx"]"#),
        ("platform", WINDOWS),
    ];

    let step = sandbox.action("compat", &inputs);
    step.run.ok().omits("Not installed");
    let nvtx = Path::new(&step.env["NVTOOLSEXT_PATH"]);
    assert!(nvtx.join("include/nvToolsExt.h").is_file());
    assert!(nvtx.join("lib/x64/nvToolsExt64_1.lib").is_file());
    let mut path = step.path.iter().map(Path::new);
    assert!(path.any(|dir| dir.join("nvToolsExt64_1.dll").is_file()));

    inputs[0].1 = "12.6.99";
    let step = sandbox.action("compat", &inputs);
    assert_eq!(installed(&step), "cuda_cudart cuda_nvcc cuda_nvtx");
    assert!(!step.env.contains_key("NVTOOLSEXT_PATH"));
}

#[test]
fn update_environment_covers_the_compat_actions_own_variables() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/ldconfig", Some(""));
    let set_up = |exports| {
        let inputs = [
            ("cuda", "13.0.99"),
            ("sub-packages", "nvcc"),
            ("update-environment", exports),
        ];
        sandbox.action("compat", &inputs)
    };
    let nothing = set_up("false");
    assert!(nothing.env.is_empty() && nothing.path.is_empty());
    nothing.run.ok();
    let all_but_path = set_up("-PATH");
    assert!(all_but_path.env.contains_key("CUDA_PATH_VX_Y") && all_but_path.path.is_empty());
}
