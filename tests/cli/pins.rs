//! What the catalog answers alone, and where its gaps send it to the index.

use crate::sandbox::*;

const LINUX: &str = "--platform linux-x86_64";

fn publish(sandbox: &Sandbox, product: &str, label: &str, variant: &str) {
    let release = sandbox.mirror.release(product, label, "linux-x86_64");
    let header = Archive::of(&["include/library.h"]);
    release.variant(variant).add(product, label, header);
}

#[test]
fn the_newest_pinned_releases_need_no_request() {
    let mut sandbox = Sandbox::new();
    let server = sandbox.serve();
    for (asked, release) in [("12.9", "12.9.2"), ("13.2", "13.2.2"), ("13.5", "13.5.0")] {
        assert_eq!(sandbox.plan(asked)["cuda-version"], release);
    }
    let plan = sandbox.plan(&format!(
        "13.4 --cudnn 9.20 --components nvshmem@3.4.5 {LINUX}"
    ));
    assert_eq!(component(&plan, "cudnn")["verified-by"], "catalog");
    assert_eq!(component(&plan, "libnvshmem")["verified-by"], "catalog");
    assert_eq!(requested(&server), "");
}

#[test]
fn the_groups_are_whole_in_the_newest_release() {
    let sandbox = Sandbox::new();
    assert_eq!(
        names(&sandbox.plan(&format!("13.5 {LINUX}"))),
        "cccl cuda_crt cuda_cudart cuda_culibos cuda_nvcc cuda_nvtx cuda_profiler_api libnvvm"
    );
    let libraries = sandbox.plan(&format!("13.5 --components libraries {LINUX}"));
    assert!(names(&libraries).contains("libcuobjclient"));
}

#[test]
fn a_release_between_two_pins_comes_from_the_index() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "cudnn", "9.17.1", "cuda13");
    let plan = sandbox.plan(&format!("13.0 --cudnn <9.19 {LINUX}"));
    assert_eq!(plan["cudnn-version"], "9.17.1");
}

#[test]
fn an_older_cuda_finds_a_release_below_the_only_pin() {
    let sandbox = Sandbox::new();
    publish(&sandbox, "nvshmem", "3.2.5", "cuda11");
    let plan = sandbox.plan(&format!("11.8 --components nvshmem {LINUX}"));
    assert_eq!(component(&plan, "nvshmem")["version"], "3.2.5");
}

#[test]
fn nccl_with_two_pinned_digests_gives_way_to_the_index() {
    let sandbox = Sandbox::new();
    // The catalog's manifests take the place of the first two.
    for (version, cuda) in [("2.32.6", "12.9"), ("2.32.6", "13.5"), ("2.32.3", "12.9")] {
        let label = format!("{version}-cuda{cuda}");
        let release = sandbox.mirror.release("nccl", &label, "linux-x86_64");
        release.add("nccl", version, Archive::of(&["include/nccl.h"]));
    }
    for name in ["nccl", "nccl@2.32"] {
        let plan = sandbox.plan(&format!("12.9 --components {name} {LINUX}"));
        assert_eq!(component(&plan, "nccl")["version"], "2.32.3");
    }
}
