//! What `packages` orders. The end-to-end suite has apt and dnf install it.

use testkit::repository::{DebPackage, publish};

use crate::sandbox::*;

fn ubuntu() -> Sandbox {
    let mut sandbox = Sandbox::new();
    write(
        sandbox.path("system/etc/os-release"),
        "ID=ubuntu\nVERSION_ID=\"18.04\"\n",
    );
    let packages = [
        (
            "cuda-toolkit-10-1",
            "10.1.243-1",
            "cuda-nvcc-10-1 (>= 10.1.243), libcublas-dev (>= 10.2.1.243), cuda-npp-dev-10-1 (>= 10.1.243)",
        ),
        ("cuda-nvcc-10-1", "10.1.243-1", ""),
        ("cuda-npp-dev-10-1", "10.1.243-1", ""),
        (
            "libcublas-dev",
            "10.2.1.243-1",
            "libcublas10 (>= 10.2.1.243)",
        ),
        ("libcublas-dev", "10.2.2.89-1", "libcublas10 (>= 10.2.2.89)"),
        ("libcublas10", "10.2.1.243-1", ""),
        ("libcublas10", "10.2.2.89-1", ""),
        (
            "cuda-compiler-11-2",
            "11.2.1-1",
            "cuda-nvcc-11-2 (>= 11.2.142)",
        ),
        (
            "cuda-compiler-11-2",
            "11.2.2-1",
            "cuda-nvcc-11-2 (>= 11.2.152)",
        ),
        (
            "cuda-runtime-11-2",
            "11.2.1-1",
            "cuda-drivers (>= 460.32.03)",
        ),
        ("cuda-drivers", "460.32.03-1", ""),
        ("cuda-nvcc-11-2", "11.2.142-1", ""),
        ("cuda-nvcc-11-2", "11.2.152-1", ""),
        ("libcudnn8", "8.1.1.33-1+cuda11.2", ""),
        ("libcudnn8-dev", "8.1.1.33-1+cuda11.2", ""),
        ("libcudnn8-dev", "8.1.1.33-1+cuda10.2", ""),
        ("libcudnn9-dev-cuda-11", "9.10.2.21-1", ""),
        ("libcudnn9-headers-cuda-11", "9.10.2.21-1", ""),
        ("libcudnn9-dev-cuda-12", "9.10.2.21-1", ""),
        ("libnccl-dev", "2.8.4-1+cuda11.2", ""),
        ("libnccl-dev", "2.15.5-1+cuda11.8", ""),
    ];
    let packages = packages.map(|(name, version, depends)| {
        DebPackage::new(name, version, Archive::new()).depends(depends)
    });
    publish(
        &sandbox
            .mirror
            .0
            .join("compute/cuda/repos/ubuntu1804/x86_64"),
        "",
        &packages,
    );
    sandbox.set("SETUP_CUDA_SOURCE", "packages");
    sandbox
}

#[test]
fn names_follow_the_era_and_every_version_is_pinned() {
    let sandbox = ubuntu();
    for (arguments, expected) in [
        (
            "10.1 --components cublas,npp",
            "libcublas-dev=10.2.1.243-1 libcublas10=10.2.1.243-1 cuda-npp-dev-10-1=10.1.243-1 cuda-nvcc-10-1=10.1.243-1",
        ),
        (
            "11.2.1 --cudnn true",
            "cuda-nvcc-11-2=11.2.142-1 libcudnn8=8.1.1.33-1+cuda11.2 libcudnn8-dev=8.1.1.33-1+cuda11.2",
        ),
        (
            "11 --cudnn 9 --components nccl",
            "cuda-nvcc-11-2=11.2.152-1 libcudnn9-dev-cuda-11=9.10.2.21-1 libcudnn9-headers-cuda-11=9.10.2.21-1 libnccl-dev=2.8.4-1+cuda11.2",
        ),
    ] {
        let plan = sandbox.plan(&format!("{arguments} --platform linux-x86_64"));
        let specs = plan["components"]
            .as_array()
            .unwrap()
            .iter()
            .map(|c| format!("{}={}", c["name"], c["version"]).replace('"', ""));
        assert_eq!(specs.collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn a_distribution_without_the_release_is_pointed_to_redist() {
    let sandbox = ubuntu();
    let refused = |why| {
        drop(
            sandbox
                .run("install 12.6 --platform linux-x86_64")
                .exits(2)
                .says(why)
                .says("`source: redist`"),
        )
    };
    refused("repository for ubuntu1804 has no CUDA 12.6");
    write(
        sandbox.path("system/etc/os-release"),
        "ID=ubuntu\nVERSION_ID=25.10\n",
    );
    refused("no CUDA repository for ubuntu2510");
    write(sandbox.path("system/etc/os-release"), "ID=arch\n");
    refused("no package repository for this distribution");
}
