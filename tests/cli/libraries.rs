//! cuDNN, NCCL, HIP, and other products with versions of their own.

use std::path::Path;

use serde_json::Value;
use testkit::repository::{DebPackage, publish};

use crate::sandbox::*;

const LINUX: &str = "--platform linux-x86_64";

fn url_of<'a>(plan: &'a Value, name: &str) -> &'a str {
    component(plan, name)["url"].as_str().unwrap()
}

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
        assert!(url_of(&plan, "cudnn").contains(in_url), "{cuda} {cudnn}");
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
    let wanted = "11.2 --cudnn 8.1.1 --platform windows-x86_64";
    let digest = "AB".repeat(32);
    sandbox
        .run(&format!("install {wanted}"))
        .exits(2)
        .says("set `cudnn-sha256`");
    let plan = sandbox.plan(&format!("{wanted} --cudnn-sha256 {digest}"));
    assert_eq!(component(&plan, "cudnn")["sha256"], digest.to_lowercase());
    assert_eq!(component(&plan, "cudnn")["verified-by"], "input");
    sandbox
        .run(&format!("install 12.6 --cudnn 9.5 --cudnn-sha256 {digest}"))
        .exits(2)
        .says("is not the SHA-256 of cudnn-");
}

#[test]
fn the_customary_cudnn_gives_way_to_the_nearest_that_has_a_digest() {
    let sandbox = Sandbox::new();
    for (cuda, version) in [
        ("11.0", "8.0.4.30"),
        ("11.1", "8.0.4.30"),
        ("11.2", "8.1.0.77"),
    ] {
        let install = format!("install {cuda} --cudnn true --platform windows-x86_64 --dry-run");
        sandbox
            .run(&install)
            .ok()
            .says(&format!("Using cuDNN {version}, since"));
    }
    let digest = "ab".repeat(32);
    let plan = sandbox.plan(&format!(
        "11.2 cudnn --platform windows-x86_64 --cudnn-sha256 {digest}"
    ));
    assert_eq!(plan["cudnn-version"], "8.1.1.33");
}

#[test]
fn cudnn_is_understood_as_dockerfiles_name_it() {
    let sandbox = Sandbox::new();
    for (typed, version) in [
        ("10.2 --cudnn 7.6.5.32-1+cuda10.2", "7.6.5.32"),
        ("11.8 --cudnn libcudnn8", "8.9.7.29"),
        (
            "11.8 libcudnn8=8.7.0.84-1+cuda11.8 libcudnn8-dev",
            "8.7.0.84",
        ),
        ("12.6 libcudnn9-dev-cuda-12=9.5.1.17-1", "9.5.1.17"),
    ] {
        assert_eq!(
            sandbox.plan(&format!("{typed} {LINUX}"))["cudnn-version"],
            version
        );
    }
}

#[test]
fn cudnn_jit_comes_alone_from_cudnns_manifests() {
    let (sandbox, _) = Sandbox::with_cuda();
    let plan = sandbox.plan(&format!("12.6 cudnn_jit@9.14 {LINUX}"));
    assert!(
        url_of(&plan, "cudnn_jit")
            .replace('\\', "/")
            .contains("/cudnn/redist/cudnn_jit/")
    );
    assert!(names(&plan).ends_with("cuda_nvrtc cuda_nvtx cuda_profiler_api cudnn_jit"));
    let run = |words| sandbox.run(&format!("install 12.6 {words} --dry-run {LINUX}"));
    run("cudnn_jit@8.9").exits(2).says("no cuDNN JIT 8.9");
    run("cudnn@9.14 cudnn_jit?").ok().omits("cudnn_jit");
    run("cudnn cudnn_jit").exits(2).says("remove `cudnn_jit`");
}

#[test]
fn a_new_cudnn_comes_live_and_is_merged_into_the_toolkit() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    for (label, variant) in [
        ("9.29.0", "cuda12"),
        ("9.29.0", "cuda13"),
        ("9.30.0", "cuda14"),
    ] {
        let release = sandbox
            .mirror
            .release("cudnn", label, HOST)
            .variant(variant);
        let version = format!("{label}.1");
        let headers = Archive::new().file("include/cudnn.h", variant);
        release.add("cudnn", &version, headers);
        release.add("cudnn_samples", &version, Archive::of(&["src/sample.c"]));
    }
    let server = sandbox.serve();
    let step = sandbox.action("main", &[("cuda-version", "13.0.99"), ("cudnn", "9")]);
    assert_eq!(step.outputs["cudnn-version"], "9.29.0.1");
    assert_eq!(step.env["CUDNN_HOME"], step.outputs["cuda-path"]);
    let include = Path::new(&step.env["CUDNN_INCLUDE_DIR"]);
    assert_eq!(read(include.join("cudnn.h")), "cuda13");
    assert!(!requested(&server).contains("samples"));

    let again = sandbox.run("install 13.0.99 --components cudnn@9 --json");
    assert_eq!(
        names(&again.json()),
        "cuda_cudart cuda_nvcc cudnn libcublas"
    );
    assert_eq!(requested(&server), "");
}

fn own_cudnn() -> Archive {
    let header = "#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 1\n#define CUDNN_PATCHLEVEL 1\n";
    Archive::new().file("include/cudnn.h", header)
}

#[test]
fn the_users_own_cudnn_comes_by_path() {
    let (sandbox, _) = Sandbox::with_cuda();
    let install = "install 13.0.99 --cudnn-archive mine --json";
    let in_a_folder = own_cudnn().under("cuda").pack(Format::Gzip);
    let at_the_top = own_cudnn().pack(Format::Zip);
    for bytes in [in_a_folder, at_the_top] {
        write(sandbox.path("work/mine"), bytes);
        let report = sandbox.run(install).json();
        assert_eq!(report["cudnn-version"], "8.1.1");
        assert_eq!(component(&report, "cudnn")["verified-by"], "none");
    }

    let not_cudnn = Archive::of(&["top/README"]).pack(Format::Zip);
    write(sandbox.path("work/mine"), not_cudnn);
    sandbox.run(install).exits(2).says("no include/cudnn.h");
    sandbox
        .run("install 13.0.99 --cudnn-archive nothing.zip")
        .exits(2)
        .says("is not a file");
}

#[test]
fn the_users_own_cudnn_comes_by_a_url_whose_query_is_never_shown() {
    let (sandbox, _) = Sandbox::with_cuda();
    let bytes = own_cudnn().under("top").pack(Format::Xz);
    write(sandbox.path("files/cudnn.tar.xz"), &bytes);
    let server = Server::folder(&sandbox.path("files"));
    let url = format!("{}/cudnn.tar.xz?key=s3cret", server.url());
    let install = format!("install 13.0.99 --json --cudnn-archive {url}");
    let wrong = "0".repeat(64);
    let right = testkit::sha256(&bytes);
    sandbox
        .run(&format!("{install} --cudnn-sha256 {wrong}"))
        .exits(1)
        .says("wrong SHA-256")
        .omits("s3cret");
    sandbox
        .run(&format!("{install} --cudnn-sha256 {right}"))
        .ok()
        .says("\"input\"")
        .omits("s3cret");
    sandbox
        .run(&install)
        .ok()
        .says("Nothing checks cudnn.tar.xz")
        .omits("s3cret");
}

#[test]
fn a_pinned_product_is_matched_to_the_cuda() {
    let (sandbox, _) = Sandbox::with_cuda();
    let products = "cutensor@2.2,cusparselt@0.8,cudss@0.7";
    let plan = sandbox.plan(&format!("12.6 --components {products} {LINUX}"));
    assert_eq!(component(&plan, "libcutensor")["version"], "2.2.0.0");
    assert!(url_of(&plan, "libcusparse_lt").contains("cuda12"));
    assert!(names(&plan).contains("libcublas"));
    sandbox
        .run(&format!("install 13.0 --components cutensor@2.2 {LINUX}"))
        .exits(2)
        .says("versions that work: 2.3.0, 2.3.1");
}

#[test]
fn any_product_with_manifests_installs() {
    let (sandbox, _) = Sandbox::with_cuda();
    let by_cuda = Archive::of(&["lib/12/newthing.txt", "lib/13/newthing.txt"]);
    let release = sandbox.mirror.release("newthing", "1.2.0", HOST);
    release.add("libnewthing", "1.2.0.4", by_cuda);
    let toolkit = sandbox.install("13.0.99 --components newthing@1");
    assert_eq!(
        read(toolkit.join("lib/newthing.txt")),
        "lib/13/newthing.txt"
    );
    sandbox
        .run("install 13.0.99 --components newthing@2")
        .exits(2)
        .says("no newthing 2");

    // The remembered index does not hide what is published later.
    let release = sandbox.mirror.release("newthing", "2.0.0", HOST);
    release.add("libnewthing", "2.0.0.1", Archive::new());
    let plan = sandbox.plan("13.0.99 --components newthing@2");
    assert_eq!(component(&plan, "libnewthing")["version"], "2.0.0.1");

    let plan = sandbox.plan("13.0.99 --components nothing?");
    assert_eq!(names(&plan), "cuda_cudart cuda_nvcc");
}

#[cfg(unix)]
const NCCL_REPOSITORY: &str = "mirror/compute/cuda/repos/ubuntu2204/x86_64";

/// A mirror with NCCL in manifests and in debs. Each build's nccl.h says which it is.
#[cfg(unix)]
fn with_nccl() -> Sandbox {
    let sandbox = Sandbox::new();
    for label in ["12.6.99", "12.7.99", "12.9.99", "13.1.99", "13.2.99"] {
        sandbox.mirror.cuda(label, "linux-x86_64");
    }
    // The labels for 2.29.2 give one path with two digests, as NVIDIA's do.
    for (version, cuda) in [
        ("2.29.2", "12.9"),
        ("2.29.2", "13.1"),
        ("2.30.1", "13.2"),
        ("2.32.6", "13.5"),
    ] {
        let label = format!("{version}-cuda{cuda}");
        let release = sandbox.mirror.release("nccl", &label, "linux-x86_64");
        let headers = Archive::new().file("include/nccl.h", format!("manifest {version} {cuda}"));
        release.add("nccl", version, headers);
    }
    let mut debs = Vec::new();
    for version in [
        "2.22.3-1+cuda12.6",
        "2.23.4-1+cuda12.6",
        "2.29.2-1+cuda12.9",
        "2.29.2-1+cuda13.1",
    ] {
        let headers = Archive::new()
            .file("usr/include/nccl.h", version)
            .link("usr/lib/x86_64-linux-gnu/libnccl.so", "libnccl.so.2");
        let library = Archive::of(&[
            "usr/lib/x86_64-linux-gnu/libnccl.so.2",
            "usr/share/doc/libnccl2/copyright",
        ]);
        debs.push(DebPackage::new("libnccl-dev", version, headers));
        debs.push(DebPackage::new("libnccl2", version, library));
    }
    publish(&sandbox.path(NCCL_REPOSITORY), "", &debs);
    sandbox
}

#[cfg(unix)]
#[test]
fn nccl_is_matched_to_the_cuda_from_manifests_or_debs() {
    let sandbox = with_nccl();
    for (arguments, header) in [
        ("13.2.99 --components nccl", "manifest 2.30.1 13.2"),
        ("12.9.99 --components nccl", "2.29.2-1+cuda12.9"),
        ("12.6.99 --components nccl", "2.23.4-1+cuda12.6"),
        ("12.7.99 --components nccl@2.22", "2.22.3-1+cuda12.6"),
    ] {
        let toolkit = sandbox.install(&format!("{arguments} {LINUX}"));
        assert_eq!(read(toolkit.join("include/nccl.h")), header);
    }
    let toolkit = sandbox.install(&format!("12.6.99 --components nccl {LINUX}"));
    assert!(toolkit.join("lib64/libnccl.so").is_file());
    assert!(toolkit.join("licenses/libnccl2/LICENSE").is_file());
    sandbox
        .run(&format!("install 12.6.99 --components nccl@2.32 {LINUX}"))
        .exits(2)
        .says("versions that work: 2.22.3, 2.23.4");
    sandbox
        .run("install 12.6 --components nccl --platform windows-x86_64")
        .exits(2)
        .says("no NCCL for CUDA 12.6 on windows");
}

#[cfg(unix)]
#[test]
fn a_deb_is_checked_against_its_index() {
    let sandbox = with_nccl();
    let deb = sandbox.path(&format!(
        "{NCCL_REPOSITORY}/libnccl2_2.29.2-1+cuda12.9_amd64.deb"
    ));
    write(deb, DebPackage::new("a", "1", Archive::new()).pack());
    sandbox
        .run(&format!("install 12.9.99 --components nccl {LINUX}"))
        .exits(1)
        .says("(index)");
}

fn publish_rocm(sandbox: &Sandbox, rocm: &str) {
    let mut packages = Vec::new();
    for (name, file) in [
        ("hip-dev", "include/hip/hip_runtime.h"),
        ("hipcc-nvidia", "bin/hipcc"),
        ("rocm-llvm", "x"),
    ] {
        let files = Archive::of(&[file]).under(&format!("opt/rocm-{rocm}"));
        packages.push(DebPackage::new(name, "1.0-1~22.04", files));
    }
    let repository = sandbox.path(&format!("mirror/rocm/apt/{rocm}"));
    publish(&repository, "dists/jammy/main/binary-amd64", &packages);
}

#[test]
fn hip_is_chosen_to_work_with_the_cuda() {
    let sandbox = Sandbox::new();
    publish_rocm(&sandbox, "6.4.4");
    publish_rocm(&sandbox, "7.2.4");
    for (cuda, rocm) in [("12.6", "6.4.4"), ("13.0", "7.2.4")] {
        let plan = sandbox.plan(&format!("{cuda} --hip true {LINUX}"));
        assert!(url_of(&plan, "hipcc-nvidia").contains(rocm));
        assert!(!names(&plan).contains("llvm"));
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
        assert_eq!(step.env["HIP_PLATFORM"], "nvidia");
        assert_eq!(step.env["HIP_PATH"], step.env["ROCM_PATH"]);
        assert_eq!(read(format!("{}/hipcc", step.path[0])), "bin/hipcc");
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn opt_rocm_is_linked_unless_it_is_a_folder_and_goes_with_its_toolkit() {
    let sandbox = Sandbox::new();
    publish_rocm(&sandbox, "6.4.4");
    sandbox.mirror.cuda("12.6.99", HOST);
    let install = "install 12.6.99 --hip 6 --link-standard-path";
    let link = sandbox.path("system/opt/rocm");
    sandbox.run(install).ok();
    assert_eq!(read(link.join("bin/hipcc")), "bin/hipcc");
    sandbox.run("uninstall --all").ok();
    assert!(!link.is_symlink());

    write(link.join("mine"), "kept");
    sandbox.run(install).ok().says("HIP is not at");
    assert_eq!(read(link.join("mine")), "kept");
}

#[cfg(unix)]
#[test]
fn the_size_on_the_server_tells_which_of_two_manifests_is_right() {
    let mut sandbox = Sandbox::new();
    for label in ["12.9.99", "13.1.99"] {
        sandbox.mirror.cuda(label, HOST);
    }
    for (cuda, padding) in [("12.9", 100), ("13.1", 5000)] {
        let release = sandbox
            .mirror
            .release("nccl", &format!("2.31.0-cuda{cuda}"), HOST);
        release.add(
            "nccl",
            "2.31.0",
            Archive::new().file("include/nccl.h", noise(padding, 1)),
        );
    }
    let server = sandbox.serve();
    let toolkit = sandbox.install("13.1.99 libnccl2 libnccl-dev");
    assert_eq!(
        toolkit.join("include/nccl.h").metadata().unwrap().len(),
        5000
    );
    server.take_requests();
    sandbox.install("13.1.99 nccl");
    assert_eq!(requested(&server), "");

    let run = sandbox.run("install 12.9.99 nccl@2.31").exits(2);
    run.says("there is no NCCL 2.31").omits("2.31.0");

    // The right size with the wrong bytes is a mismatch like any other.
    sandbox.use_new_root();
    let file = format!("mirror/compute/nccl/redist/nccl/{HOST}/nccl-2.31.0.tar.xz");
    let mut bytes = std::fs::read(sandbox.path(&file)).unwrap();
    bytes[500] ^= 1;
    write(sandbox.path(&file), bytes);
    sandbox
        .run("install 13.1.99 nccl")
        .exits(1)
        .says("wrong SHA-256");
}
