//! TensorRT, which has no manifests. A lockfile gives a small stand-in the place of its archive.

use std::path::Path;

use crate::sandbox::*;

#[test]
fn the_newest_build_for_the_cudas_major_version_is_chosen_with_no_request() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve();
    for (wanted, platform, file) in [
        (
            "12.6 tensorrt@10.13",
            "linux-x86_64",
            "10.13.3.9.Linux.x86_64-gnu.cuda-12.9.tar.gz",
        ),
        (
            "13.0 libnvinfer10",
            "linux-sbsa",
            "10.16.1.11.Linux.aarch64-gnu.cuda-13.2.tar.gz",
        ),
        (
            "11.8 tensorrt",
            "linux-x86_64",
            "10.13.0.35.Linux.x86_64-gnu.cuda-11.8.tar.gz",
        ),
        (
            "13.2 TensorRT",
            "linux-x86_64",
            "11.5.0.63-Linux-x86_64-cuda-13.5-Release-external.tar.zst",
        ),
        (
            "12.6 tensorrt",
            "windows-x86_64",
            "10.16.1.11.Windows.amd64.cuda-12.9.zip",
        ),
    ] {
        let plan = sandbox.plan(&format!("{wanted} --platform {platform}"));
        let tensorrt = component(&plan, "tensorrt");
        assert!(
            tensorrt["url"].as_str().unwrap().ends_with(file),
            "{tensorrt}"
        );
        assert_eq!(tensorrt["verified-by"], "catalog");
    }
    let run = sandbox
        .run("install 13.0 tensorrt@10.7 --platform linux-x86_64")
        .exits(2);
    run.says("no TensorRT 10.7 for CUDA 13.0")
        .says("work: 10.13.2.6, ");
    assert_eq!(requested(&server), "");
}

/// Writes cuda.lock with the archive's digest, and puts the archive in the mirror.
fn with_tensorrt(platform: &str, flags: &str, archive: Archive, format: Format) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.mirror.cuda("13.0.99", platform);
    let wanted = format!("13.0.99 tensorrt --platform {platform} {flags}");
    let plan = sandbox.plan(&wanted);
    let pinned = component(&plan, "tensorrt");
    let bytes = archive.under("TensorRT-11").pack(format);
    write(pinned["url"].as_str().unwrap(), &bytes);

    let lockfile = sandbox.run(&format!("lock {wanted} -o -")).ok().stdout;
    let lockfile = lockfile
        .replace(pinned["sha256"].as_str().unwrap(), &testkit::sha256(&bytes))
        .replace(
            &format!("size: {}", pinned["size"]),
            &format!("size: {}", bytes.len()),
        );
    write(sandbox.path("work/cuda.lock"), lockfile);
    sandbox
}

#[cfg(unix)]
fn older_layout() -> Archive {
    const TARGET: &str = "targets/x86_64-linux-gnu";
    Archive::of(&[
        "include/NvInfer.h",
        "samples/a.cpp",
        "data/mnist/0.pgm",
        "python/a.whl",
    ])
    .file(&format!("{TARGET}/lib/libnvinfer.so.11.5.0"), "library")
    .file(
        &format!("{TARGET}/lib/libnvinfer_builder_resource.so.11.5.0"),
        "kernels",
    )
    .file(&format!("{TARGET}/lib/libnvinfer_static.a"), "static")
    .link(
        &format!("{TARGET}/lib/libnvinfer.so"),
        "libnvinfer.so.11.5.0",
    )
    .program(
        &format!("{TARGET}/bin/trtexec"),
        "#!/bin/sh\necho trtexec ran\n",
    )
    .link(&format!("{TARGET}/include"), "../../include")
    .link(&format!("{TARGET}/samples"), "../../samples")
    .link("bin", &format!("{TARGET}/bin"))
    .link("lib", &format!("{TARGET}/lib"))
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn it_is_merged_into_the_toolkit_without_its_samples_data_and_wheels() {
    for format in [Format::Gzip, Format::Zstd] {
        let sandbox = with_tensorrt(HOST, "", older_layout(), format);
        sandbox.run("mirror copy --lockfile cuda.lock").ok();
        let step = sandbox.action("main", &[("lockfile", "cuda.lock"), ("mirror", "copy")]);
        for name in ["TENSORRT_ROOT", "TensorRT_ROOT", "TENSORRT_DIR"] {
            assert_eq!(step.env[name], step.env["CUDA_PATH"]);
        }
        let root = Path::new(&step.env["TENSORRT_ROOT"]);
        assert_eq!(read(root.join("lib/libnvinfer.so")), "library");
        assert_eq!(read(root.join("include/NvInfer.h")), "include/NvInfer.h");
        sandbox
            .run("exec --lockfile cuda.lock trtexec")
            .ok()
            .says("trtexec ran");

        for entry in walkdir::WalkDir::new(sandbox.path("root")) {
            let name = entry.unwrap().file_name().to_owned();
            assert!(
                !["samples", "data", "python"]
                    .iter()
                    .any(|unwanted| name == *unwanted)
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn static_libraries_and_link_only_apply() {
    for (flags, has_kernels) in [("--static-libraries false", true), ("--link-only", false)] {
        let sandbox = with_tensorrt("linux-x86_64", flags, older_layout(), Format::Gzip);
        let lib = sandbox
            .install("--lockfile cuda.lock --platform linux-x86_64")
            .join("lib64");
        assert!(!lib.join("libnvinfer_static.a").exists());
        assert_eq!(
            lib.join("libnvinfer_builder_resource.so.11.5.0").exists(),
            has_kernels
        );
    }
}

fn for_windows() -> Sandbox {
    let files = [
        "lib/nvinfer_11.lib",
        "lib/nvinfer_11.dll",
        "bin/trtexec.exe",
        "python/a.whl",
    ];
    with_tensorrt("windows-x86_64", "", Archive::of(&files), Format::Zip)
}

#[test]
fn on_windows_it_links_by_either_name() {
    let sandbox = for_windows();
    let toolkit = sandbox.install("--lockfile cuda.lock --platform windows-x86_64");
    for path in [
        "lib/nvinfer_11.lib",
        "lib/x64/nvinfer_11.lib",
        "lib/x64/nvinfer.lib",
        "bin/nvinfer_11.dll",
        "bin/trtexec.exe",
    ] {
        assert!(Path::new(&toolkit).join(path).exists(), "{path}");
    }
}

#[test]
fn the_disk_is_checked_first_even_where_only_the_server_knows_the_size() {
    let mut sandbox = for_windows();
    let server = sandbox.serve_with(|request, reply| {
        if !request.path.contains("TensorRT") {
            return reply;
        }
        Reply::new(206, "P").header("content-range", "bytes 0-0/900000000000000")
    });
    let run = sandbox.run("install --lockfile cuda.lock --platform windows-x86_64");
    run.exits(1).says("this install needs about");
    assert_eq!(server.take_requests().len(), 1);
}
