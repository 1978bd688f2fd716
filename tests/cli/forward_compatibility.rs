//! The component `compat`, a newer user-mode driver for a machine with an older one.

use testkit::repository::{DebPackage, publish};

use crate::sandbox::*;

const LINUX: &str = "linux-x86_64";

fn compat(text: &str) -> Archive {
    Archive::new()
        .file("compat/libcuda.so.600.1", text)
        .link("compat/libcuda.so.1", "libcuda.so.600.1")
}

#[test]
fn it_comes_from_the_manifest_the_drivers_product_or_the_deb() {
    let sandbox = Sandbox::new();
    sandbox.mirror.cuda("12.6.99", LINUX);
    sandbox
        .mirror
        .cuda("13.2.99", LINUX)
        .add("cuda_compat", "595.1", compat("own"));
    sandbox.mirror.cuda("13.4.99", LINUX);
    for (driver, cuda) in [("615.9", "13.4"), ("615.10", "13.4"), ("620.1", "13.5")] {
        let release = sandbox.mirror.release("nvidia-driver", driver, LINUX);
        release
            .variant(&format!("cuda{cuda}"))
            .add("cuda_compat", driver, compat(driver));
    }
    let debs = [
        ("12-6", "560.1-1"),
        ("12-6", "560.2-1"),
        ("12-8", "570.1-1"),
    ]
    .map(|(cuda, version)| {
        let files = compat(version).under(&format!("usr/local/cuda-{}", cuda.replace('-', ".")));
        DebPackage::new(&format!("cuda-compat-{cuda}"), version, files)
    });
    publish(
        &sandbox.path("mirror/compute/cuda/repos/ubuntu2204/x86_64"),
        "",
        &debs,
    );

    for (cuda, origin) in [
        ("13.2.99", "own"),
        ("13.4.99", "615.10"),
        ("12.6.99", "560.2-1"),
    ] {
        let wanted = format!("{cuda} compat --platform {LINUX}");
        sandbox.run(&format!("mirror copy {wanted}")).ok();
        sandbox.run(&format!("lock {wanted}")).ok();
        for how in ["", "--mirror copy", "--lockfile cuda.lock"] {
            let toolkit = sandbox.install(&format!("{wanted} {how}"));
            assert_eq!(read(toolkit.join("compat/libcuda.so.1")), origin);
        }
    }
    let run = sandbox.run("install 13.0 compat --platform windows-x86_64");
    run.exits(2)
        .says("there is no forward compatibility package");
}

#[test]
fn it_is_on_the_loaders_path_only_with_an_older_driver() {
    let (sandbox, release) = Sandbox::with_cuda();
    release.add("cuda_compat", "580.1", compat(""));
    sandbox.install("13.0.99 compat");
    sandbox.run("env").ok().omits("/compat");
    for (cuda, is_loaded) in [("13.0", false), ("12.4", true)] {
        let banner = format!("Driver Version: 550.90.07    CUDA Version: {cuda}");
        sandbox.stand_in("bin/nvidia-smi", Some(&banner));
        let run = sandbox.run("env").ok().omits("warning: the driver");
        assert_eq!(run.stdout.contains("/compat:"), is_loaded);
    }
    sandbox
        .run("install 13.0.99")
        .ok()
        .says("add the component `compat`");
}
