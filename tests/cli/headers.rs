//! When `link-only` asks for a wheel's headers, and how it goes on without them. The pins are those of
//! NVIDIA's real files, so only the end-to-end suite can have the wheel serve.

use testkit::mirror::Release;

use crate::sandbox::*;

const WINDOWS: &str = "windows-x86_64";
const LINK_ONLY: &str = "13.0.99 --platform windows-x86_64 --components cublas,curand --link-only";
const WHEEL: &str = "nvidia-curand/nvidia_curand-10.4.0.35-py3-none-win_amd64.whl";
/// The start of any warning about a wheel. A machine without MSVC gives one of its own.
const WARNING: &str = "warning: Downloading";

/// The release is not in the catalog, but the versions of its libraries are.
fn with_known_versions() -> (Sandbox, Release) {
    let sandbox = Sandbox::new();
    let release = sandbox.mirror.cuda("13.0.99", WINDOWS);
    release.add("libcurand", "10.4.0.35", Archive::of(&["include/curand.h"]));
    release.add("libcublas", "13.1.0.3", Archive::of(&["include/cublas.h"]));
    (sandbox, release)
}

#[track_caller]
fn install_from_archives(sandbox: &Sandbox, arguments: &str) -> Run {
    let run = sandbox.run(&format!("install --json {arguments}")).ok();
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_ne!(component(&report, "libcurand")["verified-by"], "headers");
    let toolkit = std::path::Path::new(report["cuda-path"].as_str().unwrap());
    assert_eq!(read(toolkit.join("include/curand.h")), "include/curand.h");
    run
}

fn wheel_requests(server: &Server) -> usize {
    let requests = server.take_requests();
    requests.iter().filter(|r| r.path.ends_with(".whl")).count()
}

#[test]
fn the_libraries_of_pytorch_and_cudnn_are_a_small_download_for_each_pinned_release() {
    let sandbox = Sandbox::new();
    for release in ["12.6", "12.8", "12.9", "13.0", "13.5"] {
        for platform in ["linux-x86_64", WINDOWS] {
            let selection = "--components pytorch --cudnn 9.28.1 --link-only";
            let plan = sandbox.plan(&format!("{release} --platform {platform} {selection}"));
            let mut total = 0;
            for name in
                "libcublas libcufft libcurand libcusolver libcusparse libnvjitlink cuda_nvrtc cudnn"
                    .split(' ')
            {
                let library = component(&plan, name);
                assert_eq!(library["verified-by"], "headers", "{release} {name}");
                assert!(library["url"].as_str().unwrap().ends_with(".whl"));
                total += library["size"].as_u64().unwrap();
            }
            assert!(total < 1_500_000, "{total}");
        }
    }
}

#[test]
fn what_a_wheel_lacks_comes_from_the_archive() {
    let sandbox = Sandbox::new();
    for arguments in [
        "13.0.2 --link-only --static-libraries --platform linux-x86_64",
        "13.0.2 --link-only=-curand --platform linux-x86_64",
        "13.0.2 --link-only --platform linux-sbsa",
        "12.4 --link-only --platform linux-x86_64",
    ] {
        let plan = sandbox.plan(&format!("{arguments} --components curand"));
        assert_eq!(component(&plan, "libcurand")["verified-by"], "catalog");
    }
}

#[test]
fn a_mirror_without_the_wheels_serves_the_archives_and_is_asked_only_once() {
    let (mut sandbox, _) = with_known_versions();
    install_from_archives(&sandbox, LINK_ONLY).omits(WARNING);
    sandbox.use_new_root();
    let server = sandbox.serve();
    let run = install_from_archives(&sandbox, LINK_ONLY).omits(WARNING);
    assert_eq!(run.stderr.matches("Downloading the whole").count(), 1);
    assert_eq!(wheel_requests(&server), 2);
    install_from_archives(&sandbox, &format!("{LINK_ONLY} --install-dir own"));
    assert_eq!(wheel_requests(&server), 0);
}

#[test]
fn a_server_that_is_silent_or_failing_or_ignores_ranges_is_given_up() {
    let replies: [(fn() -> Reply, _); 3] = [
        (Reply::silence, "does not answer"),
        (|| Reply::new(503, ""), "Downloading the whole"),
        (|| Reply::new(200, noise(1 << 20, 1)), "ignores ranges"),
    ];
    for (reply, cause) in replies {
        let (mut sandbox, _) = with_known_versions();
        // With these, the usual retries would outlast any test.
        sandbox.set("SETUP_CUDA_RETRY_TIME", 3600);
        sandbox.set("SETUP_CUDA_TIMEOUT", 3600);
        let _server = sandbox.serve_with(move |request, honest| {
            if request.path.ends_with(".whl") {
                reply()
            } else {
                honest
            }
        });
        install_from_archives(&sandbox, LINK_ONLY)
            .says(cause)
            .omits(WARNING);
    }
}

#[test]
fn a_server_that_fails_after_its_first_answer_is_no_reason_to_warn() {
    let (mut sandbox, _) = with_known_versions();
    let wheel = Archive::new().file("nvidia/cu13/lib/curand.dll", noise(1 << 20, 1));
    write(sandbox.mirror.0.join(WHEEL), wheel.pack(Format::Zip));
    let _server = sandbox.serve_with(|request, honest| {
        let is_first = request
            .header("range")
            .is_some_and(|range| range.starts_with("bytes=0-"));
        if request.path.ends_with(".whl") && !is_first {
            Reply::new(503, "")
        } else {
            honest
        }
    });
    install_from_archives(&sandbox, &LINK_ONLY.replace("cublas,", ""))
        .says("503")
        .omits(WARNING);
}

#[test]
fn files_that_do_not_match_the_pin_are_never_installed() {
    let other_headers = Archive::new()
        .file("nvidia/cu13/include/curand.h", "changed")
        .file("a.dist-info/License.txt", "");
    let leaving = Archive::of(&["nvidia/cu13/include/../../../escaped.h"]);
    let huge = Archive::new().file("nvidia/cu13/include/curand.h", noise(20 << 20, 1));
    for (wheel, cause) in [
        (
            other_headers.pack(Format::Zip),
            "warning: Downloading the whole archive of libcurand: the headers in",
        ),
        (leaving.pack(Format::Zip), "leads out"),
        (b"<html>".to_vec(), "warning: Downloading the whole"),
        (huge.pack(Format::Zip), "Downloading the whole"),
    ] {
        let (mut sandbox, _) = with_known_versions();
        write(sandbox.mirror.0.join(WHEEL), wheel);
        let _server = sandbox.serve();
        install_from_archives(&sandbox, &LINK_ONLY.replace("cublas,", "")).says(cause);
        assert_eq!(sandbox.listed("store").len(), 3);
    }
}

#[test]
fn a_lockfile_and_a_whole_package_in_the_store_need_no_wheel() {
    let (mut sandbox, _) = with_known_versions();
    let server = sandbox.serve();
    sandbox.run(&format!("lock {LINK_ONLY}")).ok();
    assert!(!read(sandbox.path("work/cuda.lock")).contains(".whl"));
    install_from_archives(
        &sandbox,
        &format!("--lockfile cuda.lock --platform {WINDOWS}"),
    );
    delete(&sandbox.path("work/cuda.lock"));

    sandbox.use_new_root();
    sandbox.install(&format!("{LINK_ONLY}=false"));
    install_from_archives(&sandbox, LINK_ONLY);
    assert_eq!(wheel_requests(&server), 0);
}
