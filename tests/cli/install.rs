use crate::sandbox::*;

#[cfg(unix)]
#[test]
fn the_layout_is_the_installers_and_survives_a_move() {
    let (sandbox, _) = Sandbox::with_cuda();
    let moved = sandbox.path("moved");
    std::fs::rename(sandbox.install("13.0.99 --components cublas"), &moved).unwrap();
    sandbox.run("prune --max-size 0").ok();
    let target = std::fs::read_link(moved.join("lib64")).unwrap();
    assert!(target.starts_with("targets") && moved.join(target).join("libcudart.so.1").is_file());
    for (file, content) in [
        ("include/cublas_v2.h", "include/cublas_v2.h"),
        ("lib/libcublas.so", "lib/libcublas.so.1"),
        ("licenses/libcublas/LICENSE", "the licence of libcublas"),
        ("pkgconfig/cudart.pc", "cudaroot=${pcfiledir}/..\n"),
        ("pkgconfig/cublas-13.0.pc", "-lcublas"),
        ("version.json", "\"version\": \"13.0.99\""),
    ] {
        assert!(read(moved.join(file)).contains(content), "{file}");
    }
    assert!(moved.join("stubs/link/libcuda.so.1").is_file());
    assert!(
        !read(moved.join(".setup-cuda/receipt.json")).contains(sandbox.path("").to_str().unwrap())
    );
    assert!(
        !moved
            .join("bin/nvcc")
            .metadata()
            .unwrap()
            .permissions()
            .readonly()
    );
}

#[test]
fn only_what_is_missing_is_requested() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.7.0", HOST);
    let server = sandbox.serve();
    let first = sandbox.run("install 13.7 --json").json();
    assert_eq!(
        requested(&server),
        "index cuda_cudart cuda_nvcc redistrib_13.7.0.json"
    );
    let second = sandbox.run("install 13.7 --json").json();
    assert_eq!(
        (
            &first["cache-hit"],
            &second["cache-hit"],
            requested(&server)
        ),
        (&false.into(), &true.into(), String::new())
    );
    assert_eq!(first["cuda-path"], second["cuda-path"]);
    assert_eq!(sandbox.plan("13.7")["nvcc-path"], first["nvcc-path"]);

    let larger = sandbox.install("13.7 --components curand");
    assert_eq!(requested(&server), "libcurand");
    assert!(
        larger.to_str() != first["cuda-path"].as_str() && larger.join("include/curand.h").exists()
    );
}

#[cfg(unix)]
#[test]
fn static_math_libraries_can_be_left_out() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve();
    let lean = sandbox.install("13.0.99 --components cublas --static-libraries false");
    assert!(
        !lean.join("lib64/libcublas_static.a").exists()
            && lean.join("lib64/libcudart_static.a").exists()
    );
    server.take_requests();
    assert!(
        sandbox
            .install("13.0.99 --components cublas")
            .join("lib64/libcublas_static.a")
            .exists()
    );
    assert_eq!(requested(&server), "libcublas");
}

#[test]
fn a_changed_or_deleted_file_is_repaired() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    let server = sandbox.serve();
    let header = sandbox.install("13.0.99").join("include/cuda_runtime.h");
    server.take_requests();
    delete(&header);
    sandbox.run("install 13.0.99").ok().says("Repaired 1 ");
    tamper(&header, "include/cuda_runtime.X", false);
    sandbox.run("install 13.0.99").ok().says("Repaired 1 ");
    assert_eq!(read(&header), "include/cuda_runtime.h");

    server.take_requests();
    tamper(&header, "include/cuda_runtime.h", false);
    sandbox.run("install 13.0.99").ok().omits("Repaired");
    assert_eq!(requested(&server), "");

    let entry = sandbox
        .listed("store")
        .into_iter()
        .find(|key| key.starts_with("cuda_nvcc"))
        .unwrap();
    delete(&sandbox.path(&format!(
        "root/store/{entry}/files/cuda_nvcc-archive/LICENSE"
    )));
    let other = sandbox.install("13.0.99 --components curand");
    assert_eq!(
        (
            requested(&server),
            read(other.join("licenses/cuda_nvcc/LICENSE"))
        ),
        (
            "cuda_nvcc libcurand".into(),
            "the licence of cuda_nvcc".into()
        )
    );
}

#[test]
fn an_install_dir_is_private_and_keeps_what_is_not_ours() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    write(sandbox.path("work/cuda/notes.txt"), "mine");
    let dir = sandbox.install("13.0.99 --components curand --install-dir cuda");
    assert_eq!(dir, sandbox.path("work/cuda"));
    std::fs::write(dir.join("include/cuda_runtime.h"), "patched").unwrap();
    assert_eq!(
        read(sandbox.install("13.0.99").join("include/cuda_runtime.h")),
        "include/cuda_runtime.h"
    );

    sandbox
        .run("install 12.6.99 --install-dir cuda")
        .ok()
        .says("Keeping your changes");
    assert!(
        read(dir.join("version.json")).contains("12.6.99")
            && !dir.join("include/curand.h").exists()
    );
    assert_eq!(
        [
            read(dir.join("notes.txt")),
            read(dir.join("include/cuda_runtime.h"))
        ],
        ["mine", "patched"]
    );

    write(sandbox.path("work/other/version.json"), "mine");
    sandbox
        .run("install 13.0.99 --install-dir other")
        .exits(2)
        .says("version.json is in the way");
    assert_eq!(
        std::fs::read_dir(sandbox.path("work/other"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn free_space_is_checked_before_any_download() {
    let (mut sandbox, release) = Sandbox::with_cuda();
    release.edit(|manifest| manifest["libcublas"][HOST]["size"] = "900000000000000".into());
    let server = sandbox.serve();
    sandbox
        .run("install 13.0.99 --components cublas")
        .exits(1)
        .says("this install needs about")
        .says("hint: the disk is full");
    assert_eq!(requested(&server), "redistrib_13.0.99.json");
}

#[test]
fn a_root_that_cannot_be_written_is_an_error_with_a_cause() {
    let (sandbox, _) = Sandbox::with_cuda();
    write(sandbox.path("work/file"), "");
    sandbox
        .run("install 13.0.99 --root file/root")
        .exits(1)
        .says("error: cannot create");
}

#[cfg(unix)]
#[test]
fn a_target_gets_its_headers_and_libraries_beside_this_nvcc() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.0.99", "linux-ppc64le");
    let report = sandbox
        .run("install 13.0.99 --components cublas --target linux-ppc64le --json")
        .json();
    let target =
        std::path::Path::new(report["cuda-path"].as_str().unwrap()).join("targets/ppc64le-linux");
    assert!(
        target.join("include/crt/host_config.h").exists()
            && target.join("lib/libcublas.so").exists()
    );
    assert_eq!(
        report["stubs-path"],
        target.join("lib/stubs").to_str().unwrap()
    );
    sandbox
        .run("install 13.0.99 --target windows-x86_64")
        .exits(2)
        .says("same operating system");
}

#[cfg(unix)]
#[test]
fn the_standard_paths_are_linked_but_never_taken() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    let toolkit = sandbox.install("13.0.99 --link-standard-path");
    for link in ["cuda", "cuda-13.0"] {
        assert_eq!(
            std::fs::read_link(sandbox.path("system/usr/local").join(link)).unwrap(),
            toolkit
        );
    }
    write(sandbox.path("system/usr/local/cuda-12.6/theirs"), "");
    sandbox
        .run("install 12.6.99 --link-standard-path true")
        .ok()
        .says("something else is installed there");
    sandbox.run("uninstall --all").ok();
    assert!(
        sandbox.path("system/usr/local/cuda-12.6/theirs").exists()
            && !sandbox.path("system/usr/local/cuda").is_symlink()
    );
}
