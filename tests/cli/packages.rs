//! What `packages` orders. The end-to-end suite has apt and dnf install it.

use testkit::repository::{DebPackage, publish};

use crate::sandbox::*;

fn deb(name: &str, version: &str) -> DebPackage {
    DebPackage::new(name, version, Archive::new())
}

/// Ubuntu 18.04, whose repository has CUDA 10.1, two patches of 11.2, cuDNN and NCCL.
fn ubuntu() -> Sandbox {
    let mut sandbox = Sandbox::new();
    set_os_release(&sandbox, "ID=ubuntu\nVERSION_ID=\"18.04\"\n");
    let packages = [
        deb("cuda-toolkit-10-1", "10.1.243-1").depends(
            "cuda-nvcc-10-1 (>= 10.1.243), libcublas-dev (>= 10.2.1.243), \
             cuda-npp-dev-10-1 (>= 10.1.243)",
        ),
        deb("cuda-nvcc-10-1", "10.1.243-1"),
        deb("cuda-npp-dev-10-1", "10.1.243-1"),
        deb("libcublas-dev", "10.2.1.243-1").depends("libcublas10 (>= 10.2.1.243)"),
        deb("libcublas-dev", "10.2.2.89-1").depends("libcublas10 (>= 10.2.2.89)"),
        deb("libcublas10", "10.2.1.243-1"),
        deb("libcublas10", "10.2.2.89-1"),
        deb("cuda-compiler-11-2", "11.2.1-1").depends("cuda-nvcc-11-2 (>= 11.2.142)"),
        deb("cuda-compiler-11-2", "11.2.2-1").depends("cuda-nvcc-11-2 (>= 11.2.152)"),
        deb("cuda-runtime-11-2", "11.2.1-1").depends("cuda-drivers (>= 460.32.03)"),
        deb("cuda-drivers", "460.32.03-1"),
        deb("cuda-nvcc-11-2", "11.2.142-1"),
        deb("cuda-nvcc-11-2", "11.2.152-1"),
        deb("libcudnn8", "8.1.1.33-1+cuda11.2"),
        deb("libcudnn8-dev", "8.1.1.33-1+cuda11.2"),
        deb("libcudnn8-dev", "8.1.1.33-1+cuda10.2"),
        deb("libcudnn8-dev", "8.9.7.29-1+cuda11.8"),
        deb("libcudnn9-dev-cuda-11", "9.10.2.21-1"),
        deb("libcudnn9-headers-cuda-11", "9.10.2.21-1"),
        deb("libcudnn9-dev-cuda-12", "9.10.2.21-1"),
        deb("libnccl-dev", "2.8.4-1+cuda11.2"),
        deb("libnccl-dev", "2.15.5-1+cuda11.8"),
    ];
    let repository = sandbox.path("mirror/compute/cuda/repos/ubuntu1804/x86_64");
    publish(&repository, "", &packages);
    sandbox.set("SETUP_CUDA_SOURCE", "packages");
    sandbox
}

fn set_os_release(sandbox: &Sandbox, content: &str) {
    write(sandbox.path("system/etc/os-release"), content);
}

/// The planned packages, each as `name=version`.
fn order(arguments: &str) -> Vec<String> {
    let plan = ubuntu().plan(&format!("{arguments} --platform linux-x86_64"));
    let mut specs = Vec::new();
    for package in plan["components"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        let version = package["version"].as_str().unwrap();
        specs.push(format!("{name}={version}"));
    }
    specs
}

#[test]
fn names_follow_the_era_and_every_version_is_pinned() {
    assert_eq!(
        order("10.1 --components cublas,npp"),
        [
            "libcublas-dev=10.2.1.243-1",
            "libcublas10=10.2.1.243-1",
            "cuda-npp-dev-10-1=10.1.243-1",
            "cuda-nvcc-10-1=10.1.243-1",
        ]
    );
    assert_eq!(
        order("11.2.1 --cudnn true"),
        [
            "cuda-nvcc-11-2=11.2.142-1",
            "libcudnn8=8.1.1.33-1+cuda11.2",
            "libcudnn8-dev=8.1.1.33-1+cuda11.2",
        ]
    );
    assert_eq!(
        order("11 --cudnn 9"),
        [
            "cuda-nvcc-11-2=11.2.152-1",
            "libcudnn9-dev-cuda-11=9.10.2.21-1",
            "libcudnn9-headers-cuda-11=9.10.2.21-1",
        ]
    );
}

#[test]
fn cudnn_serves_a_whole_major_and_nccl_is_matched_to_the_minor() {
    assert_eq!(
        order("11.2 --cudnn 8 --components nccl"),
        [
            "cuda-nvcc-11-2=11.2.152-1",
            "libcudnn8-dev=8.9.7.29-1+cuda11.8",
            "libnccl-dev=2.8.4-1+cuda11.2",
        ]
    );
}

#[test]
fn a_distribution_without_the_release_is_pointed_to_redist() {
    let sandbox = ubuntu();
    for (os_release, why) in [
        (
            "ID=ubuntu\nVERSION_ID=18.04\n",
            "repository for ubuntu1804 has no CUDA 12.6",
        ),
        (
            "ID=ubuntu\nVERSION_ID=25.10\n",
            "no CUDA repository for ubuntu2510",
        ),
        ("ID=arch\n", "no package repository for this distribution"),
    ] {
        set_os_release(&sandbox, os_release);
        sandbox
            .run("install 12.6 --platform linux-x86_64")
            .exits(2)
            .says(why)
            .says("`source: redist`");
    }
}
