//! What stands between an install and a first build: the version, the GPU and the machine.

use crate::sandbox::*;

#[test]
fn a_version_of_pytorch_names_its_cuda() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.plan("2.8.0+cu128")["cuda-version"], "12.8.1");
    for content in ["2.8.0+cu126\n", "cuda 2.8.0+cu126", "torch==2.8.0+cu126"] {
        write(sandbox.path("work/.cuda-version"), content);
        assert_eq!(sandbox.plan("")["cuda-version"], "12.6.3", "{content}");
    }
    sandbox
        .run("install 2.8.0+cpu")
        .exits(2)
        .says("is not a CUDA version");
}
