//! The `cuda-architectures` input.

use crate::sandbox::*;

const VARIABLES: [&str; 3] = ["CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP"];

fn set_up(sandbox: &Sandbox, release: &str, architectures: &str) -> Step {
    let inputs = [
        ("cuda-version", release),
        ("cuda-architectures", architectures),
    ];
    sandbox.action("main", &inputs)
}

/// The three variables, separated by spaces.
fn exported(sandbox: &Sandbox, architectures: &str) -> String {
    let step = set_up(sandbox, "13.0.99", architectures);
    step.run.ok();
    VARIABLES.map(|name| step.env[name].as_str()).join(" ")
}

#[test]
fn each_variable_has_its_own_spelling() {
    let (sandbox, _) = Sandbox::with_cuda();
    for (typed, expected) in [
        ("90;80", "80;90 8.0+PTX;9.0+PTX 80"),
        ("8.0 9.0+PTX", "80-real;90 8.0;9.0+PTX 80"),
        ("sm_80,sm_90a", "80;90a 8.0+PTX;9.0a+PTX 80"),
        ("compute_120", "120-virtual 12.0+PTX 120"),
        ("10.0 10.0f", "100-real;100f-real 10.0 100"),
        (
            "all-major",
            "75-real;80-real;90-real;100-real;110-real;120 7.5;8.0;9.0;10.0;11.0;12.0+PTX 75",
        ),
    ] {
        assert_eq!(exported(&sandbox, typed), expected);
    }
}

#[test]
fn all_leaves_out_for_pytorch_what_it_refuses() {
    let (sandbox, _) = Sandbox::with_cuda();
    let all = exported(&sandbox, "all");
    assert!(all.contains("87-real;88-real;89-real"), "{all}");
    assert!(all.ends_with("8.7;8.9;9.0;10.0;10.3;11.0;12.0+PTX;12.1 75"));
}

#[test]
fn without_the_input_nothing_is_exported_and_an_earlier_list_is_taken_back() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let plain = set_up(&sandbox, "13.0.99", "").env;
    assert!(VARIABLES.iter().all(|name| !plain.contains_key(*name)));

    for (name, value) in set_up(&sandbox, "13.0.99", "80").env {
        sandbox.set(&name, value);
    }
    // Calls for one release add up.
    assert_eq!(set_up(&sandbox, "13.0.99", "").env["CUDAARCHS"], "80");
    sandbox.mirror.cuda("12.6.99", HOST);
    let next = set_up(&sandbox, "12.6.99", "").env;
    assert_eq!(next["CUDAARCHS"], "");
    assert_eq!(next["TORCH_CUDA_ARCH_LIST"], "");
    assert!(!next.contains_key("CUDA_COMPUTE_CAP"));
}

#[test]
fn what_the_release_cannot_build_is_refused_before_any_download() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve();
    for (arguments, refused, remedy) in [
        ("13.0 --cuda-architectures 70,80", "70", ">=9.2 <13.0\""),
        (
            "12.6 --cuda-architectures 12.0 --dry-run",
            "120",
            ">=12.8\"",
        ),
        ("12.8 --cuda-architectures 100f", "100f", ">=12.9\""),
        ("11.8 --cuda-architectures 90a", "90a", ">=12.0\""),
        (
            "13.5 --cuda-architectures 80a",
            "80a",
            "90, 90a, 100, 100a, 100f",
        ),
    ] {
        sandbox
            .run(&format!("install {arguments}"))
            .exits(2)
            .says(&format!("cannot build for the architecture {refused}\n"))
            .says("80, 86, 87")
            .says(remedy);
    }
    sandbox
        .run("install 13.0 --cuda-architectures gfx90a")
        .exits(2)
        .says("cannot list `gfx90a`");
    assert_eq!(requested(&server), "");
}

#[test]
fn a_release_beyond_the_catalog_may_have_new_architectures() {
    let sandbox = Sandbox::new();
    sandbox.mirror.cuda("19.0.0", HOST);
    let step = set_up(&sandbox, "19.0.0", "190");
    assert_eq!(step.env["CUDAARCHS"], "190");
    step.run.ok().says("190 is passed on unchecked");
    set_up(&sandbox, "19.0.0", "70").run.exits(2);
}

#[test]
fn native_means_the_machines_gpus() {
    let (sandbox, _) = Sandbox::with_cuda();
    let without_gpu = set_up(&sandbox, "13.0.99", "native");
    without_gpu.run.exits(2).says("needs a GPU");

    sandbox.stand_in("bin/nvidia-smi", Some("9.0\r\n8.6\r\n[N/A]\r\n9.0"));
    assert_eq!(exported(&sandbox, "Native"), "86-real;90-real 8.6;9.0 86");
    let query = "nvidia-smi --query-gpu=compute_cap --format=csv,noheader";
    assert!(sandbox.take_calls().contains(query));
}

#[test]
fn exec_remembers_the_installs_list_and_a_flag_beats_it() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    sandbox.install("13.0.99 --cuda-architectures 8.6,90a");
    for (flag, expected) in [("", "86-real;90a"), ("--cuda-architectures 75", "75")] {
        let run = sandbox.run(&format!("exec {flag} -- print CUDAARCHS"));
        assert_eq!(run.ok().stdout.trim(), expected);
    }
}

#[test]
fn one_list_serves_a_matrix_if_its_ends_are_optional() {
    let sandbox = Sandbox::new();
    for (release, expected) in [("11.8", "70;80"), ("12.8", "70;80;120"), ("13.0", "80;120")] {
        let release = format!("{release}.99");
        sandbox.mirror.cuda(&release, HOST);
        let inputs = [
            ("cuda-version", &*release),
            ("cuda-architectures", "70?;80;120?"),
        ];
        assert_eq!(sandbox.action("main", &inputs).env["CUDAARCHS"], expected);
    }
    sandbox
        .run("install 13.0.99 --cuda-architectures 70?;90")
        .says("Leaving out the optional 70, which CUDA 13.0.99 cannot build for");
    sandbox
        .run("env --cuda-architectures 70?;86")
        .ok()
        .says("'86'");
    sandbox
        .run("install 13.0.99 --cuda-architectures 60?;70?")
        .exits(2)
        .says("can build for none of the architectures 60, 70");
    sandbox
        .run("install 13.0.99 --cuda-architectures 70;80?")
        .exits(2);
}
