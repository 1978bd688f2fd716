//! What PyTorch, clang, linkers and loaders need of a toolkit on Linux.

use std::path::{Path, PathBuf};

use crate::sandbox::*;

fn with_gcc_up_to_14(label: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let nvcc = Archive::new().program("bin/nvcc", "#!/bin/sh\n");
    let nvcc = nvcc.file(
        "include/crt/host_config.h",
        "#if __GNUC__ > 14\n#error no\n",
    );
    let nvcc = nvcc.file("include/crt/math_functions.h", "");
    sandbox.mirror.cuda(label, HOST).add("cuda_nvcc", "1", nvcc);
    sandbox
}

fn add_gcc(sandbox: &Sandbox, name: &str, version: &str) -> String {
    let path = format!("bin/{name}");
    sandbox.stand_in(&path, Some(&format!("gcc version {version}")));
    sandbox.path(&path).display().to_string()
}

fn set_up(sandbox: &Sandbox, cuda: &str, components: &str) -> Step {
    sandbox.action(
        "main",
        &[("cuda-version", cuda), ("components", components)],
    )
}

/// The file that a search of the variable's folders finds.
fn found_in(step: &Step, variable: &str, name: &str) -> Option<PathBuf> {
    let dirs = std::env::split_paths(&step.env[variable]);
    dirs.map(|dir| dir.join(name)).find(|path| path.exists())
}

#[test]
fn pytorch_gets_a_compiler_that_it_accepts_too() {
    let mut sandbox = with_gcc_up_to_14("12.8.99");
    let default = add_gcc(&sandbox, "g++", "14.2.0");
    let step = set_up(&sandbox, "12.8.99", "pytorch");
    assert_eq!(step.outputs["host-compiler"], default);
    step.run
        .says("::warning::GCC 14")
        .says("too new for PyTorch with CUDA 12.8");

    let older = add_gcc(&sandbox, "g++-13", "13.3.0");
    for components in ["pytorch", "curand"] {
        let step = set_up(&sandbox, "12.8.99", components);
        assert_eq!(
            [&step.env["CXX"], &step.outputs["host-compiler"]],
            [&older; 2]
        );
        assert_eq!(step.env["FORCE_CUDA"], "1");
    }
    sandbox.run("env").ok().says(&older).says("FORCE_CUDA");

    sandbox.start_job();
    let without = set_up(&sandbox, "12.8.99", "curand");
    assert_eq!(without.outputs["host-compiler"], default);
    assert!(!without.env.contains_key("CXX") && !without.env.contains_key("FORCE_CUDA"));

    sandbox.run("lock 12.8.99 pytorch").ok();
    sandbox.start_job();
    assert_eq!(
        sandbox.action("main", &[("lockfile", "cuda.lock")]).env["CXX"],
        older
    );

    sandbox
        .set("CXX", "mine")
        .set("FORCE_CUDA", "0")
        .start_job();
    let own = set_up(&sandbox, "12.8.99", "pytorch");
    assert!(!own.env.contains_key("CXX") && !own.env.contains_key("FORCE_CUDA"));
}

#[test]
fn a_clang_that_cannot_compile_the_release_is_named_with_one_that_can() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox.stand_in("bin/clang++", Some("Ubuntu clang version 18.1.3"));
    let old = sandbox.run("install 13.0.99 clang").ok();
    old.says("warning: Clang 18")
        .says("use Clang 22 or later, or keep this one and use CUDA 12.6");
    sandbox
        .run("install 12.6.99 clang")
        .ok()
        .omits("cannot compile");
    sandbox.run("install 13.0.99").ok().omits("cannot compile");
    sandbox.stand_in("bin/clang++-22", Some("Ubuntu clang version 22.1.2"));
    sandbox
        .run("install 13.0.99 clang")
        .ok()
        .says("bin/clang++-22");
}

#[test]
fn every_library_links_and_loads_by_its_name() {
    let (mut sandbox, release) = Sandbox::with_cuda();
    release.add("libnvvm", "1", Archive::of(&["nvvm/lib64/libnvvm.so.4"]));
    let step = set_up(&sandbox, "13.0.99", "");
    let toolkit = Path::new(&step.outputs["cuda-path"]);
    for (variable, name, expected) in [
        ("LIBRARY_PATH", "libcudart.so", "lib64/libcudart.so"),
        ("LIBRARY_PATH", "libnvvm.so", "nvvm/lib64/libnvvm.so.4"),
        ("LD_LIBRARY_PATH", "libnvvm.so.4", "nvvm/lib64/libnvvm.so.4"),
    ] {
        let found = found_in(&step, variable, name).unwrap().canonicalize();
        assert_eq!(
            found.unwrap(),
            toolkit.join(expected).canonicalize().unwrap()
        );
    }

    let theirs = sandbox.install("13.0.99 --install-dir theirs");
    sandbox.set("CUDA_PATH", theirs.display()).start_job();
    let step = sandbox.action("main", &[("source", "system")]);
    let script = read(found_in(&step, "LIBRARY_PATH", "libcudart.so").unwrap());
    assert_eq!(
        script,
        format!("INPUT(\"{}/lib64/libcudart.so\")\n", theirs.display())
    );
}

#[cfg(target_arch = "x86_64")]
#[test]
fn with_a_target_every_tool_finds_the_targets_files_and_no_others_are_fetched() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.0.99", "linux-sbsa");
    let inputs = [
        ("cuda-version", "13.0.99"),
        ("components", "cublas"),
        ("target", "linux-sbsa"),
    ];
    let step = sandbox.action("main", &inputs);
    let toolkit = Path::new(&step.outputs["cuda-path"])
        .canonicalize()
        .unwrap();
    let target = toolkit.join("targets/sbsa-linux");
    for folder in ["include", "lib", "lib64", "targets/aarch64-linux/lib"] {
        assert!(
            toolkit
                .join(folder)
                .canonicalize()
                .unwrap()
                .starts_with(&target)
        );
    }
    assert!(read(toolkit.join("pkgconfig/cublas.pc")).contains("targets/sbsa-linux/lib"));
    assert!(target.join("include/cublas_v2.h").exists());
    assert!(!step.outputs["components"].contains("libcublas/linux-x86_64"));
    assert!(step.env["LD_LIBRARY_PATH"].ends_with("targets/x86_64-linux/lib"));
    sandbox.run("env 13.0.99 cublas --target linux-sbsa").ok();
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_loader_gets_the_newest_nvjitlink_and_the_linker_the_releases_own() {
    let sandbox = Sandbox::new();
    let offline = sandbox.run("install --dry-run --json 12.1.1 cusparse");
    let offline = offline.says("Going on without nvJitLink 12.9").json();
    assert!(!names(&offline).contains("newest"));

    // Neither a dry run nor `lock` reads more than its size.
    let path = "libnvjitlink/linux-x86_64/libnvjitlink-linux-x86_64-12.9.86-archive.tar.xz";
    write(
        sandbox.path(&format!("mirror/compute/cuda/redist/{path}")),
        "",
    );
    let plan = sandbox.plan("12.1.1 cusparse");
    assert_eq!(component(&plan, "libnvjitlink")["version"], "12.1.105");
    assert_eq!(component(&plan, "newest_nvjitlink")["version"], "12.9.86");
    for needless in [
        "12.1.1",
        "12.9.1 cusparse",
        "12.1.1 cusparse --link-only true",
    ] {
        assert!(
            !names(&sandbox.plan(needless)).contains("newest"),
            "{needless}"
        );
    }

    // The catalog's digest would refuse a made-up archive, so a lockfile names one.
    let library = |version: &str| {
        let archive = Archive::new().file("lib/libnvJitLink.so.12", version);
        archive.file("include/nvJitLink.h", version)
    };
    sandbox
        .mirror
        .cuda("12.1.99", HOST)
        .add("libnvjitlink", "12.1.1", library("own"));
    let pinned = component(&plan, "newest_nvjitlink");
    let newest = library("newest").under("top").pack(Format::Xz);
    write(
        sandbox.path(&format!("mirror/compute/cuda/redist/{path}")),
        &newest,
    );
    sandbox.run("lock 12.1.99 nvjitlink").ok();
    let lockfile = read(sandbox.path("work/cuda.lock"))
        .replace(
            pinned["sha256"].as_str().unwrap(),
            &testkit::sha256(&newest),
        )
        .replace(&pinned["size"].to_string(), &newest.len().to_string());
    write(sandbox.path("work/cuda.lock"), lockfile);
    let step = sandbox.action("main", &[("lockfile", "cuda.lock")]);
    let content = |variable, name| read(found_in(&step, variable, name).unwrap());
    assert_eq!(content("LD_LIBRARY_PATH", "libnvJitLink.so.12"), "newest");
    assert_eq!(content("LIBRARY_PATH", "libnvJitLink.so"), "own");
    for path in [
        "runtime-library-path/libnvJitLink.so.12",
        "cuda-path/include/nvJitLink.h",
    ] {
        let (output, file) = path.split_once('/').unwrap();
        assert_eq!(read(Path::new(&step.outputs[output]).join(file)), "own");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn intrinsics_are_skipped_only_for_a_gcc_that_needs_it() {
    let sandbox = with_gcc_up_to_14("12.4.99");
    for (gcc, options, is_skipped) in [
        ("13.2.0", "", false),
        ("13.3.0", "", true),
        ("13.3.0", "--patch-headers false", false),
    ] {
        add_gcc(&sandbox, "g++", gcc);
        let toolkit = sandbox.install(&format!("12.4.99 {options}"));
        let header = read(toolkit.join("include/crt/host_config.h"));
        assert_eq!(
            header.contains("#define _AMXTILEINTRIN_H_INCLUDED"),
            is_skipped
        );
    }
    let unpatched = sandbox.run("install 12.4.99 --patch-headers false").ok();
    unpatched.says("pass `-D_AMXTILEINTRIN_H_INCLUDED`");
}

#[test]
fn an_old_release_for_arm_gets_a_header_in_place_of_glibcs() {
    let sandbox = Sandbox::new();
    for (label, options, is_added) in [
        ("12.4.99", "", true),
        ("12.4.99", "--patch-headers false", false),
        ("12.6.99", "", false),
    ] {
        sandbox.mirror.cuda(label, "linux-sbsa");
        let toolkit = sandbox.install(&format!("{label} --platform linux-sbsa {options}"));
        assert_eq!(
            toolkit.join("include/bits/math-vector.h").exists(),
            is_added
        );
    }
}

#[test]
fn an_old_release_gets_a_header_in_place_of_a_new_kernels() {
    for (label, types, is_added) in [
        ("11.4.99", "typedef __signed__ __int128 __s128;", true),
        ("11.4.99", "", false),
        ("11.8.99", "typedef __signed__ __int128 __s128;", false),
    ] {
        let sandbox = with_gcc_up_to_14(label);
        write(sandbox.path("system/usr/include/linux/types.h"), types);
        assert_eq!(
            sandbox
                .install(label)
                .join("include/linux/types.h")
                .exists(),
            is_added
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_macro_of_thrusts_is_hidden_from_gcc_12s_intrinsics() {
    for (label, gcc, is_added) in [
        ("12.1.99", "12.2.0", true),
        ("12.1.99", "11.4.0", false),
        ("12.2.99", "12.2.0", false),
    ] {
        let sandbox = with_gcc_up_to_14(label);
        add_gcc(&sandbox, "g++", gcc);
        assert_eq!(
            sandbox.install(label).join("include/immintrin.h").exists(),
            is_added
        );
    }
}
