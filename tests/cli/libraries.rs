use testkit::repository::{DebPackage, publish};

use crate::sandbox::*;

const LINUX: &str = "--platform linux-x86_64";

#[test]
fn cudnn_is_the_newest_match_built_for_the_cuda_with_no_request() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve();
    for (cuda, cudnn, version, in_url) in [
        ("11.8", "latest", "9.10.2.21", "cuda11"),
        ("12.6", "9.5", "9.5.1.17", "cuda12"),
        ("12.6", "8", "8.9.7.29", "cuda12"),
        ("12.6", "8.9.7.29", "8.9.7.29", "cuda12"),
        ("10.2", "latest", "8.7.0.84", "cuda10"),
        ("10.1", "latest", "8.0.5.39", "-10.1-"),
        ("11.0", "8.1", "8.1.1.33", "-11.2-"),
        ("cu100", "true", "7.6.5.32", "-10.0-"),
        ("10.1.243", "true", "7.6.5.32", "-10.1-"),
        ("cu102", "true", "7.6.5.32", "-10.2-"),
        ("cu110", "true", "8.0.5.39", "-11.0-"),
        ("v11.1", "true", "8.0.5.39", "-11.1-"),
        ("11.2.2", "true", "8.1.1.33", "-11.2-"),
        ("cu113", "true", "8.2.1.32", "-11.3-"),
        ("cu114", "true", "8.2.4.15", "-11.4-"),
        ("cu115", "true", "8.3.3.40", "cuda11.5"),
        ("cu116", "true", "8.4.1.50", "cuda11.6"),
        ("cu117", "true", "8.5.0.96", "cuda11"),
    ] {
        let plan = sandbox.plan(&format!("{cuda} --cudnn {cudnn} {LINUX}"));
        assert_eq!(plan["cudnn-version"], version, "{cuda} {cudnn}");
        assert!(
            component(&plan, "cudnn")["url"]
                .as_str()
                .unwrap()
                .contains(in_url),
            "{cuda} {cudnn}"
        );
        assert_eq!(requested(&server), "", "{cuda} {cudnn}");
    }
    sandbox
        .run(&format!("install 13.0 --cudnn 8 {LINUX}"))
        .exits(2)
        .says("no cuDNN 8 for CUDA 13.0")
        .says("work: 9.12.0, 9.13.0");
}

#[test]
fn an_archive_with_no_known_digest_needs_one() {
    let sandbox = Sandbox::new();
    let (wanted, digest) = (
        "11.2 --cudnn true --platform windows-x86_64",
        "AB".repeat(32),
    );
    sandbox
        .run(&format!("install {wanted}"))
        .exits(2)
        .says("set `cudnn-sha256`");
    let plan = sandbox.plan(&format!("{wanted} --cudnn-sha256 {digest}"));
    assert_eq!(
        [
            &component(&plan, "cudnn")["sha256"],
            &component(&plan, "cudnn")["verified-by"]
        ],
        [&digest.to_lowercase(), "input"]
    );
    sandbox
        .run(&format!("install 12.6 --cudnn 9.5 --cudnn-sha256 {digest}"))
        .exits(2)
        .says("is not the SHA-256 of cudnn-");
}

#[test]
fn a_new_cudnn_comes_live_and_is_merged_into_the_toolkit() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    for (label, variant) in [
        ("9.20.0", "cuda12"),
        ("9.20.0", "cuda13"),
        ("9.30.0", "cuda14"),
    ] {
        let release = sandbox
            .mirror
            .release("cudnn", label, HOST)
            .variant(variant);
        release.add(
            "cudnn",
            &format!("{label}.1"),
            Archive::new().file("include/cudnn.h", variant),
        );
        release.add(
            "cudnn_samples",
            &format!("{label}.1"),
            Archive::of(&["src/sample.c"]),
        );
    }
    let server = sandbox.serve();
    let step = sandbox.action("main", &[("cuda-version", "13.0.99"), ("cudnn", "9")]);
    assert_eq!(
        [&step.outputs["cudnn-version"], &step.env["CUDNN_HOME"]],
        ["9.20.0.1", &step.outputs["cuda-path"]]
    );
    assert_eq!(
        read(std::path::Path::new(&step.env["CUDNN_INCLUDE_DIR"]).join("cudnn.h")),
        "cuda13"
    );
    assert!(!requested(&server).contains("samples"));
    assert_eq!(
        names(
            &sandbox
                .run("install 13.0.99 --components cudnn@9 --json")
                .json()
        ),
        "cuda_cudart cuda_nvcc cudnn libcublas"
    );
    assert_eq!(requested(&server), "");
}

#[test]
fn the_users_own_cudnn_comes_by_path_or_url() {
    let (sandbox, _) = Sandbox::with_cuda();
    let header = "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 1\n";
    let archive = Archive::new().file("include/cudnn.h", header);
    for (archive, format) in [
        (archive.clone().under("cuda"), Format::Gzip),
        (archive.clone(), Format::Zip),
    ] {
        write(sandbox.path("work/mine"), archive.pack(format));
        let report = sandbox
            .run("install 13.0.99 --cudnn-archive mine --json")
            .json();
        assert_eq!(
            [
                &report["cudnn-version"],
                &component(&report, "cudnn")["verified-by"]
            ],
            ["8.1.1", "none"]
        );
    }
    let bytes = archive.under("top").pack(Format::Xz);
    write(sandbox.path("files/cudnn.tar.xz"), &bytes);
    let server = Server::folder(&sandbox.path("files"));
    let install = format!(
        "install 13.0.99 --json --cudnn-archive {}/cudnn.tar.xz?key=s3cret",
        server.url()
    );
    sandbox
        .run(&format!("{install} --cudnn-sha256 {}", "0".repeat(64)))
        .exits(1)
        .says("wrong SHA-256")
        .omits("s3cret");
    sandbox
        .run(&format!(
            "{install} --cudnn-sha256 {}",
            testkit::sha256(&bytes)
        ))
        .ok()
        .says("\"input\"")
        .omits("s3cret");
    sandbox
        .run(&install)
        .ok()
        .says("Nothing checks cudnn.tar.xz")
        .omits("s3cret");

    write(
        sandbox.path("work/mine"),
        Archive::of(&["top/README"]).pack(Format::Zip),
    );
    sandbox
        .run("install 13.0.99 --cudnn-archive mine")
        .exits(2)
        .says("no include/cudnn.h");
    sandbox
        .run("install 13.0.99 --cudnn-archive nothing.zip")
        .exits(2)
        .says("is not a file");
}

#[test]
fn any_product_with_manifests_installs() {
    let (sandbox, _) = Sandbox::with_cuda();
    let plan = sandbox.plan(&format!(
        "12.6 --components cutensor@2.2,cusparselt@0.8,cudss@0.7 {LINUX}"
    ));
    assert_eq!(component(&plan, "libcutensor")["version"], "2.2.0.0");
    assert!(
        component(&plan, "libcusparse_lt")["url"]
            .as_str()
            .unwrap()
            .contains("cuda12")
            && names(&plan).contains("libcublas")
    );

    sandbox
        .run(&format!("install 13.0 --components cutensor@2.2 {LINUX}"))
        .exits(2)
        .says("versions that work: 2.3.0, 2.3.1");
    let by_cuda = Archive::of(&["lib/12/newthing.txt", "lib/13/newthing.txt"]);
    sandbox
        .mirror
        .release("newthing", "1.2.0", HOST)
        .add("libnewthing", "1.2.0.4", by_cuda);
    assert_eq!(
        read(
            sandbox
                .install("13.0.99 --components newthing@1")
                .join("lib/newthing.txt")
        ),
        "lib/13/newthing.txt"
    );
    sandbox
        .run("install 13.0.99 --components newthing@2")
        .exits(2)
        .says("no newthing 2");
    // The remembered index does not hide what is published later.
    sandbox
        .mirror
        .release("newthing", "2.0.0", HOST)
        .add("libnewthing", "2.0.0.1", Archive::new());
    assert_eq!(
        component(
            &sandbox.plan("13.0.99 --components newthing@2"),
            "libnewthing"
        )["version"],
        "2.0.0.1"
    );
    assert_eq!(
        names(&sandbox.plan("13.0.99 --components nothing?")),
        "cuda_cudart cuda_nvcc"
    );
}

#[cfg(unix)]
#[test]
fn nccl_is_matched_to_the_cuda_from_manifests_or_debs() {
    let sandbox = Sandbox::new();
    ["12.6.99", "12.7.99", "12.9.99", "13.1.99", "13.2.99"]
        .iter()
        .for_each(|label| drop(sandbox.mirror.cuda(label, "linux-x86_64")));
    // The labels for 2.29.2 give one path with two digests, as NVIDIA's do.
    for (version, cuda) in [
        ("2.29.2", "12.9"),
        ("2.29.2", "13.1"),
        ("2.30.1", "13.2"),
        ("2.32.6", "13.5"),
    ] {
        let release =
            sandbox
                .mirror
                .release("nccl", &format!("{version}-cuda{cuda}"), "linux-x86_64");
        release.add(
            "nccl",
            version,
            Archive::new().file("include/nccl.h", format!("manifest {version} {cuda}")),
        );
    }
    let debs = [
        "2.22.3-1+cuda12.6",
        "2.23.4-1+cuda12.6",
        "2.29.2-1+cuda12.9",
        "2.29.2-1+cuda13.1",
    ]
    .iter()
    .flat_map(|version| {
        let headers = Archive::new()
            .file("usr/include/nccl.h", version)
            .link("usr/lib/x86_64-linux-gnu/libnccl.so", "libnccl.so.2");
        let library = Archive::of(&[
            "usr/lib/x86_64-linux-gnu/libnccl.so.2",
            "usr/share/doc/libnccl2/copyright",
        ]);
        [
            DebPackage::new("libnccl-dev", version, headers),
            DebPackage::new("libnccl2", version, library),
        ]
    });
    let repository = sandbox
        .mirror
        .0
        .join("compute/cuda/repos/ubuntu2204/x86_64");
    publish(&repository, "", &debs.collect::<Vec<_>>());
    let install = |arguments: &str| sandbox.install(&format!("{arguments} {LINUX}"));
    for (arguments, header) in [
        ("13.2.99 --components nccl", "manifest 2.30.1 13.2"),
        ("12.9.99 --components nccl", "2.29.2-1+cuda12.9"),
        ("12.6.99 --components nccl", "2.23.4-1+cuda12.6"),
        ("12.7.99 --components nccl@2.22", "2.22.3-1+cuda12.6"),
    ] {
        assert_eq!(read(install(arguments).join("include/nccl.h")), header);
    }
    let toolkit = install("12.6.99 --components nccl");
    assert!(
        toolkit.join("lib64/libnccl.so").is_file()
            && toolkit.join("licenses/libnccl2/LICENSE").is_file()
    );
    sandbox
        .run(&format!("install 12.6.99 --components nccl@2.32 {LINUX}"))
        .exits(2)
        .says("versions that work: 2.22.3, 2.23.4");
    sandbox
        .run("install 12.6 --components nccl --platform windows-x86_64")
        .exits(2)
        .says("no NCCL for CUDA 12.6 on windows");

    write(
        repository.join("libnccl2_2.29.2-1+cuda13.1_amd64.deb"),
        DebPackage::new("a", "1", Archive::new()).pack(),
    );
    sandbox
        .run(&format!("install 13.1.99 --components nccl {LINUX}"))
        .exits(1)
        .says("(index)");
}

#[test]
fn hip_is_chosen_to_work_with_the_cuda() {
    let sandbox = Sandbox::new();
    for rocm in ["6.4.4", "7.2.4"] {
        let package = |name, file| {
            DebPackage::new(
                name,
                "1.0-1~22.04",
                Archive::of(&[file]).under(&format!("opt/rocm-{rocm}")),
            )
        };
        let packages = [
            package("hip-dev", "include/hip/hip_runtime.h"),
            package("hipcc-nvidia", "bin/hipcc"),
            package("rocm-llvm", "x"),
        ];
        publish(
            &sandbox.mirror.0.join("rocm/apt").join(rocm),
            "dists/jammy/main/binary-amd64",
            &packages,
        );
    }
    for (cuda, rocm) in [("12.6", "6.4.4"), ("13.0", "7.2.4")] {
        let plan = sandbox.plan(&format!("{cuda} --hip true {LINUX}"));
        assert!(
            component(&plan, "hipcc-nvidia")["url"]
                .as_str()
                .unwrap()
                .contains(rocm)
                && !names(&plan).contains("llvm")
        );
    }
    sandbox
        .run(&format!("install 13.0 --hip 6.4 {LINUX}"))
        .exits(2)
        .says("versions that work: 7.2.1, 7.2.4");
    sandbox
        .run("install 12.6 --hip true --platform windows-x86_64")
        .exits(2)
        .says("only on linux-x86_64");
    if HOST == "linux-x86_64" {
        sandbox.mirror.cuda("12.6.99", HOST);
        let step = sandbox.action("main", &[("cuda-version", "12.6.99"), ("hip", "6")]);
        assert_eq!(
            [&step.env["HIP_PLATFORM"], &step.env["HIP_PATH"]],
            ["nvidia", &step.env["ROCM_PATH"]]
        );
        assert_eq!(read(format!("{}/hipcc", step.path[0])), "bin/hipcc");
    }
}
