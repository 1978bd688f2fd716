//! From a version and a list of components to a plan.

use std::fs;

use serde_json::json;

use crate::sandbox::*;

const LINUX: &str = "--platform linux-x86_64";

#[test]
fn a_pinned_release_resolves_with_no_request_and_leaves_nothing() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve();
    for (typed, release, source) in [
        ("12.6.3", "12.6.3", "redist"),
        ("cu126", "12.6.3", "redist"),
        ("v11.4", "11.4.4", "redist"),
        ("11.4.0", "11.4.0", "installer"),
        ("10", "10.2.89", "installer"),
        ("cu92", "9.2.148", "installer"),
    ] {
        let plan = sandbox.plan(&format!("{typed} {LINUX}"));
        assert_eq!(plan["cuda-version"], release);
        assert_eq!(plan["source"], source);
        assert_eq!(plan["components"][0]["verified-by"], "catalog");
    }
    assert_eq!(requested(&server), "");
    assert!(!sandbox.path("root").exists());
}

#[test]
fn open_specs_ask_the_index_and_fall_back_on_the_catalog() {
    let mut sandbox = Sandbox::new();
    let run = sandbox
        .run(&format!("install >=12.4~<13 --dry-run --json {LINUX}"))
        .says("warning: ")
        .says("Using CUDA 12.9.2");
    assert_eq!(run.json()["cuda-version"], "12.9.2");

    for label in ["12.6.99", "13.3.99", "13.10.0", "13.9.0", "11.2.2"] {
        sandbox.mirror.cuda(label, "linux-x86_64");
    }
    sandbox.mirror.cuda("13.9.0", "windows-arm64");
    let _server = sandbox.serve();
    for (arguments, release) in [
        ("", "13.10.0"),
        ("12.x", "12.6.99"),
        ("13.3", "13.3.99"),
        ("12.6", "12.6.3"),
        ("12.6 --check-latest", "12.6.99"),
    ] {
        let plan = sandbox.plan(&format!("{arguments} {LINUX}"));
        assert_eq!(plan["cuda-version"], release, "{arguments}");
    }
    let plan = sandbox.plan("latest --platform windows-arm64");
    assert_eq!(plan["cuda-version"], "13.9.0");
}

#[test]
fn what_does_not_exist_is_named_with_its_neighbours() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve();
    let whole = "error: CUDA 12.7 does not exist\n  nearest releases: 12.6.3, 12.8.0\n  hint: ";
    for (arguments, message) in [
        ("12.7", whole),
        ("12.6.9", "12.6.3, 12.8.0"),
        ("twelve", "not a CUDA version"),
        (
            "12.6 --platform windows-arm64",
            "not built for windows-arm64",
        ),
        ("12.6 --components cubals", "nearest names: cublas"),
        ("12.6 --components cusolverdn", "nearest names: cusolver"),
        (
            "12.6 --components cufile --platform windows-x86_64",
            "`cufile?`",
        ),
        ("12.6 --components driver", "never installs a driver"),
    ] {
        let run = sandbox.run(&format!("install {arguments}"));
        run.exits(2).says(message);
    }
    for request in server.take_requests() {
        let path = &request.path;
        let is_document = path.ends_with('/') || path.ends_with(".json") || path.ends_with(".html");
        assert!(is_document, "{path}");
    }
}

#[test]
fn dependencies_follow_across_splits() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        (
            "11.4.4",
            "cuda_cccl cuda_cudart cuda_nvcc cuda_nvprof cuda_nvtx",
        ),
        (
            "12.6 --components crt,libcudart-dev",
            "cuda_cccl cuda_cudart cuda_nvcc cuda_nvtx cuda_profiler_api",
        ),
        (
            "13.0 --components -nvtx",
            "cuda_cccl cuda_crt cuda_cudart cuda_culibos cuda_nvcc cuda_profiler_api libnvvm",
        ),
        (
            "12.6 --components -compiler,cuSOLVER",
            "cuda_cccl cuda_cudart libcublas libcusolver libcusparse libnvjitlink",
        ),
        (
            "11.8 --components -compiler,cusparse,nvfatbin?",
            "cuda_cccl cuda_cudart libcusparse",
        ),
        (
            "13.0 --components -compiler,nvrtc",
            "cuda_nvrtc libnvptxcompiler",
        ),
        (
            "13.0 --components -compiler,nvrtc --static-libraries false",
            "cuda_nvrtc",
        ),
        (
            "12.6 --components -compiler,nsight_compute",
            "nsight_compute",
        ),
        (
            "12.6 --components none,libraries,-libraries",
            "cuda_cccl cuda_cudart cuda_nvcc cuda_nvtx cuda_profiler_api",
        ),
    ] {
        let plan = sandbox.plan(&format!("{arguments} {LINUX}"));
        assert_eq!(names(&plan), expected, "{arguments}");
    }
    let whole = names(&sandbox.plan("12.6 --components toolkit --platform windows-x86_64"));
    assert!(whole.contains("visual_studio_integration"));
    assert!(whole.contains("libnpp"));
    assert!(!whole.contains("nsight"));
    assert!(!whole.contains("driver"));
}

#[test]
fn the_quirks_of_newer_manifests_are_read() {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.5.99", HOST);
    release.add("cccl", "13.3.5.0.6", Archive::of(&["include/cccl/cub.h"]));
    release.add("cuda_future", "1.0", Archive::of(&["include/future.h"]));
    release
        .variant("cuda13.3")
        .add("cuda_compat", "610.1", Archive::of(&["compat/old"]));
    release
        .variant("cuda13.6")
        .add("cuda_compat", "610.1", Archive::of(&["compat/new"]));
    let pooled = Archive::of(&["top/bin/tileiras"]).pack(Format::Tar);
    write(sandbox.path("mirror/pool/a1/t.tar"), &pooled);
    release.edit(|manifest| {
        manifest["cuda_tileiras"] = json!({
            "version": "13.5.1",
            "cuda_variant": ["13"],
            HOST: {
                "relative_path": "../../../pool/a1/t.tar",
                "sha256": testkit::sha256(&pooled),
                "size": pooled.len(),
            },
        });
        manifest["release_product"] = "something-else".into();
        manifest["samples"] = json!({
            "version": "1",
            "source": { "cuda12": { "relative_path": "x" } },
        });
    });
    let toolkit = sandbox.install("13.5.99 --components future,cuda_compat,tileiras");
    for file in [
        "include/cccl/cub.h",
        "include/future.h",
        "compat/old",
        "bin/tileiras",
    ] {
        assert!(toolkit.join(file).exists(), "{file}");
    }
}

#[test]
fn a_server_cannot_replace_a_pinned_digest() {
    let sandbox = Sandbox::new();
    let plan = sandbox.plan("12.6.3");
    let in_mirror = component(&plan, "cuda_nvtx")["url"].as_str().unwrap();
    let release = sandbox.mirror.release("cuda", "12.6.3", HOST);
    let forged = release.add("cuda_nvtx", "12.6.77", Archive::of(&["include/x.h"]));
    write(in_mirror, fs::read(forged).unwrap());
    sandbox
        .run("install 12.6.3 --components -compiler,nvtx --source redist,wheels")
        .exits(1)
        .says("wrong SHA-256")
        .says("(catalog)")
        .omits("pip");
}

#[test]
fn version_files_are_read_however_they_were_saved() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "\u{feff}12.4\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for content in [
        &b"12.4"[..],
        b"\xef\xbb\xbf# pinned\r\n\r\n 'v12.4' \r\n",
        b"12.4,\n",
        &utf16,
    ] {
        write(sandbox.path("work/.cuda-version"), content);
        assert_eq!(sandbox.plan("")["cuda-version"], "12.4.1");
    }
    assert_eq!(sandbox.plan("12.6")["cuda-version"], "12.6.3");
    write(
        sandbox.path("work/.tool-versions"),
        "python 3.12\ncuda 12.1.0\n",
    );
    assert_eq!(
        sandbox.plan("--cuda-version-file .tool-versions")["cuda-version"],
        "12.1.0"
    );
    sandbox
        .run("install --cuda-version-file nothing")
        .exits(2)
        .says("cannot read the version file");
}

fn list(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.run(&format!("list --json {arguments}")).ok().stdout
}

#[test]
fn list_feeds_a_matrix() {
    let sandbox = Sandbox::new();
    assert_eq!(
        list(&sandbox, ">=12.4~<12.7 --newest-per minor"),
        "[\"12.4.1\",\"12.5.1\",\"12.6.3\"]\n"
    );
    assert_eq!(
        list(&sandbox, "<12 --newest-per major --platform windows-x86_64"),
        "[\"9.2.148\",\"10.2.89\",\"11.8.0\"]\n"
    );
    assert_eq!(list(&sandbox, "12.3 --platform linux-aarch64"), "[]\n");
    sandbox.mirror.cuda("14.1.0", "linux-sbsa");
    assert_eq!(list(&sandbox, "14"), "[\"14.1.0\"]\n");
    assert_eq!(list(&sandbox, "14 --platform linux-x86_64"), "[]\n");
    sandbox
        .run("list --components")
        .ok()
        .says("cusolver")
        .says("nccl");
    sandbox
        .run("completions fish")
        .ok()
        .says("static-libraries");
}

#[test]
fn a_jetson_takes_cuda_13_from_the_arm_servers_packages() {
    let sandbox = Sandbox::new();
    let runtime_url = |arguments: &str| {
        let plan = sandbox.plan(arguments);
        component(&plan, "cuda_cudart")["url"].to_string()
    };
    for (version, platform) in [
        ("13", "-linux-sbsa-"),
        ("13.0.2", "-linux-sbsa-"),
        (">=13", "-linux-sbsa-"),
        ("12.6", "-linux-aarch64-"),
        (">=12.6", "-linux-aarch64-"),
    ] {
        let url = runtime_url(&format!("{version} --platform linux-aarch64"));
        assert!(url.contains(platform), "{version}: {url}");
    }
    let cross = |target| sandbox.plan(&format!("13.0 --platform linux-x86_64 --target {target}"));
    assert_eq!(cross("linux-aarch64"), cross("linux-sbsa"));

    let both = "lock 13.0 --platform linux-aarch64,linux-sbsa";
    sandbox.run(both).ok();
    let lockfile = read(sandbox.path("work/cuda.lock"));
    assert_eq!(lockfile.matches("/cuda_cudart/linux-sbsa/").count(), 1);
}
