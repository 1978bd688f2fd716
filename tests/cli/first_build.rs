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

/// A driver for `cuda`, with GPUs of these compute capabilities.
fn plug_in(sandbox: &Sandbox, cuda: &str, gpus: &str) {
    let banner = format!("| Driver Version: 580.95.05    CUDA Version: {cuda} |");
    let answers = format!("{banner}\n{}", gpus.replace(' ', "\n"));
    sandbox.stand_in("bin/nvidia-smi", Some(&answers));
}

#[test]
fn driver_takes_the_newest_release_that_compiles_for_every_gpu() {
    let sandbox = Sandbox::new();
    for (cuda, gpus, release) in [
        ("13.0", "7.5", "13.0.2"),
        ("13.0", "7.0", "12.9.2"),
        ("13.0", "12.0 6.1", "12.9.2"),
        ("12.4", "7.0", "12.4.1"),
        ("12.4", "3.7", "11.8.0"),
        ("13.0", "19.0", "13.0.2"),
        ("13.0", "[N/A]", "13.0.2"),
    ] {
        plug_in(&sandbox, cuda, gpus);
        assert_eq!(sandbox.plan("driver")["cuda-version"], release, "{gpus}");
    }
}

#[test]
fn a_dropped_gpu_gets_a_warning_and_a_newer_one_a_note() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    plug_in(&sandbox, "13.0", "12.0 7.0");
    sandbox
        .run("install 13.0.99")
        .ok()
        .says("warning: CUDA 13.0 no longer compiles for this machine's GPU, sm_70")
        .says("a release before 13.0")
        .omits("sm_120");
    sandbox
        .run("install 12.6.99")
        .ok()
        .says("sm_120, is newer than")
        .omits("warning: This machine's GPU")
        .omits("sm_70");
}

#[test]
fn the_clang_group_adds_curand_to_the_compiler() {
    let (sandbox, _) = Sandbox::with_cuda();
    let plan = sandbox.plan("13.0.99 --components clang");
    assert_eq!(names(&plan), "cuda_cudart cuda_nvcc libcurand");
}

#[cfg(unix)]
#[test]
fn musl_is_named_at_the_install_and_by_doctor() {
    let (sandbox, _) = Sandbox::with_cuda();
    let shell = sandbox.path("system/bin/sh");
    write(sandbox.path("system/lib/ld-musl-x86_64.so.1"), "");
    write(&shell, b"\x7fELF\xff/lib64/ld-linux-x86-64.so.2\0");
    sandbox.run("install 13.0.99").ok().omits("musl");

    write(&shell, b"\x7fELF\xff/lib/ld-musl-x86_64.so.1\0");
    let warning = "warning: this system uses musl";
    sandbox.run("install 13.0.99").ok().says(warning);
    sandbox.run("doctor").says("warning musl: ");
}
