//! From CUDA 13 on, cudart's pkg-config file also names the folder of Thrust and CUB.

use std::path::{Path, PathBuf};

use crate::sandbox::*;

const NVIDIAS_FILE: &str = "cudaroot=/usr/local/cuda-13.0\nCflags: -I${includedir}\n";
const WITH_CCCL: &str = "Cflags: -I${includedir} -I${includedir}/cccl";

/// A mirror whose cudart has `file` as its pkg-config file, and Thrust in `thrust`.
fn publish(file: Option<&str>, thrust: &str) -> Sandbox {
    let (sandbox, release) = Sandbox::with_cuda();
    let mut cudart = Archive::of(&["lib/libcudart.so"]);
    if let Some(text) = file {
        cudart = cudart.file("pkg-config/cudart-13.0.pc", text);
    }
    release.add("cuda_cudart", "1", cudart);
    release.add("cuda_cccl", "1", Archive::of(&[thrust]));
    sandbox
}

fn flags(toolkit: &Path) -> String {
    let text = read(toolkit.join("pkgconfig/cudart.pc"));
    text.lines().last().unwrap().to_owned()
}

#[test]
fn nvidias_file_and_ours_name_the_folder_once() {
    for file in [Some(NVIDIAS_FILE), Some(WITH_CCCL), None] {
        let sandbox = publish(file, "include/cccl/thrust/version.h");
        assert_eq!(flags(&sandbox.install("13.0.99")), WITH_CCCL);
    }
}

#[test]
fn a_toolkit_without_the_folder_is_left_alone() {
    let sandbox = publish(Some(NVIDIAS_FILE), "include/thrust/version.h");
    assert_eq!(
        flags(&sandbox.install("13.0.99")),
        "Cflags: -I${includedir}"
    );
}

/// A root that an earlier setup-cuda made, and its toolkit.
fn old_root() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    let stored = include_bytes!("../stored/root-1-cccl.tar.gz");
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(&stored[..]));
    archive.unpack(sandbox.path("")).unwrap();
    let name = sandbox.listed("toolkits").remove(0);
    let toolkit = sandbox.path("root/toolkits").join(name);
    (sandbox, toolkit)
}

const OLD: &str = "--lockfile ../cccl.lock --platform linux-x86_64";

#[test]
fn an_old_toolkit_opens_as_it_is_even_without_its_store() {
    let (sandbox, toolkit) = old_root();
    std::fs::rename(sandbox.path("root/store"), sandbox.path("gone")).unwrap();
    let variables = sandbox.run(&format!("env {OLD}")).ok();
    variables.says(toolkit.to_str().unwrap());
    assert_eq!(flags(&toolkit), "Cflags: -I${includedir}");
}

#[test]
fn an_install_lays_an_old_store_out_anew() {
    let (sandbox, toolkit) = old_root();
    assert_eq!(flags(&sandbox.install(OLD)), WITH_CCCL);
    assert_eq!(flags(&toolkit), "Cflags: -I${includedir}");
}
