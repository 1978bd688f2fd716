use std::path::Path;

use crate::sandbox::*;

#[test]
fn the_action_writes_variables_outputs_a_log_and_a_summary() {
    let (sandbox, _) = Sandbox::with_cuda();
    let step = sandbox.action(
        "main",
        &[
            ("cuda-version", " 13.0.99 "),
            ("components", "- cuBLAS # this, too\n- curand,\n"),
            ("cudnn", ""),
        ],
    );
    step.run
        .ok()
        .says("::group::")
        .says("::endgroup::")
        .omits("::add-matcher::");
    let toolkit = &step.outputs["cuda-path"];
    for name in [
        "CUDA_PATH",
        "CUDA_HOME",
        "CUDA_ROOT",
        "CUDAToolkit_ROOT",
        "CUDA_PATH_V13_0",
    ] {
        assert_eq!(&step.env[name], toolkit);
    }
    assert_eq!(
        step.env["CUDA_TOOLKIT_ROOT_DIR"],
        toolkit.replace('\\', "/")
    );
    assert_eq!(step.env["CUDACXX"], step.outputs["nvcc-path"]);
    assert_eq!(
        step.path.iter().map(Path::new).collect::<Vec<_>>(),
        [
            &Path::new(toolkit).join("bin"),
            std::path::absolute(BINARY).unwrap().parent().unwrap()
        ]
    );
    assert!(!step.env.contains_key("PATH") && Path::new(&step.outputs["libdevice-path"]).is_file());
    let plain = [
        "cuda-version",
        "cuda-major-minor",
        "cuda-tag",
        "source",
        "cache-hit",
        "cudnn-version",
    ]
    .map(|name| &*step.outputs[name]);
    assert_eq!(plain, ["13.0.99", "13.0", "cu130", "redist", "false", ""]);
    assert!(step.outputs["architectures"].starts_with("75;80;"));
    let components: serde_json::Value = serde_json::from_str(&step.outputs["components"]).unwrap();
    assert_eq!(
        components,
        sandbox.plan("13.0.99 --components cublas,curand")["components"]
    );
    assert!(
        step.summary.contains(" B | downloaded |"),
        "{}",
        step.summary
    );
    assert_eq!(std::fs::read_dir(sandbox.path("work")).unwrap().count(), 0);
}

#[test]
fn a_dry_run_and_update_environment_false_export_nothing() {
    let (sandbox, _) = Sandbox::with_cuda();
    for (input, value, installs) in [
        ("dry-run", "True", false),
        ("update-environment", "FALSE", true),
    ] {
        let step = sandbox.action("main", &[("cuda-version", "13.0.99"), (input, value)]);
        assert!(step.env.is_empty() && step.path.is_empty());
        assert_eq!(Path::new(&step.outputs["nvcc-path"]).exists(), installs);
    }
}

#[test]
fn an_install_adds_the_problem_matcher_that_the_shim_names() {
    let (sandbox, _) = Sandbox::with_cuda();
    for (front, version) in [("main", "cuda-version"), ("compat", "cuda")] {
        let arguments = format!("{front} /my~action/matcher.json");
        let install = sandbox.action(&arguments, &[(version, "13.0.99")]).run;
        install
            .ok()
            .says("::add-matcher::/my action/matcher.json\n");
        let inputs = [(version, "13.0.99"), ("dry-run", "true")];
        let dry_run = sandbox.action(&arguments, &inputs).run;
        dry_run.ok().omits("::add-matcher::");
    }
}

#[test]
fn an_input_beats_the_administrators_variable() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.set("SETUP_CUDA_SOURCE", "wheels");
    sandbox
        .action("main", &[("cuda-version", "13.0.99")])
        .run
        .exits(1)
        .says("needs pip");
    sandbox
        .action("main", &[("cuda-version", "13.0.99"), ("source", "Redist")])
        .run
        .ok();
    sandbox
        .action(
            "main",
            &[
                ("cuda-version", "13.0.99"),
                ("source", "wheels, system,auto"),
            ],
        )
        .run
        .ok()
        .says("Trying the next source");
}

#[test]
fn a_number_from_yaml_gets_advice() {
    let (sandbox, _) = Sandbox::with_cuda();
    let dry_run = |input, value| {
        sandbox
            .action(
                "main",
                &[
                    ("cuda-version", "12.6"),
                    (input, value),
                    ("dry-run", "true"),
                ],
            )
            .run
            .ok()
    };
    dry_run("cuda-version", "13")
        .says("resolved to 13.0.99")
        .says("\"13.0\"");
    dry_run("cudnn", "9.1")
        .says("resolved to 9.1.1.17")
        .says("\"9.10\"");
    dry_run("cudnn", "9.5").omits("quotes");
}

#[test]
fn text_from_outside_stays_text() {
    let (mut sandbox, release) = Sandbox::with_cuda();
    let is_inert = |run: &Run| {
        let commands = run
            .stdout
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("::")?.split("::").next());
        let unknown: Vec<_> = commands
            .filter(|name| !["group", "endgroup", "error", "warning", "add-matcher"].contains(name))
            .collect();
        assert!(
            unknown.is_empty() && !run.all().contains("##["),
            "{}",
            run.all()
        );
    };
    let attack = "x\n::set-output name=a::b\r##[add-mask]c%0A";
    for input in [
        "cuda-version",
        "components",
        "source",
        "mirror",
        "root",
        "cudnn",
        "lockfile",
        "dry-run",
    ] {
        let run = sandbox
            .action("main", &[("cuda-version", "13.0.99"), (input, attack)])
            .run
            .exits(2)
            .says("::error::");
        is_inert(&run);
    }
    release.add("libcurand", "1", Archive::of(&["../##[error]x"]));
    is_inert(
        &sandbox
            .action(
                "main",
                &[("cuda-version", "13.0.99"), ("components", "curand")],
            )
            .run
            .exits(1),
    );
    release.edit(|manifest| manifest["libcublas"]["version"] = attack.into());
    sandbox.use_new_root();
    is_inert(
        &sandbox
            .action(
                "main",
                &[("cuda-version", "13.0.99"), ("components", "cublas")],
            )
            .run
            .exits(1)
            .says("not a plain name"),
    );

    sandbox.set("LDFLAGS", "a\nEOF\nINJECTED=1");
    let step = sandbox.action(
        "main",
        &[("cuda-version", "13.0.99"), ("root", "[a](b) ##[c] `d`")],
    );
    is_inert(&step.run);
    assert!(
        step.env.contains_key("CUDA_PATH")
            && !step.env.contains_key("INJECTED")
            && !step.summary.contains("[a](b)")
    );
}
