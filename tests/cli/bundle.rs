//! `bundle`, with libraries and programs that the machine's C compiler builds.

use std::fs;

use testkit::mirror::Release;

use crate::sandbox::*;
use crate::stubs::{names_in, shell};

/// Stand-ins that need each other as NVIDIA's do, and a program that calls cuBLAS and the driver.
const BUILD: &str = r#"
    mkdir real dist
    library() {
        echo "$2" | cc -shared -fPIC -xc - -o "real/$1" -Wl,-soname,"$1" -Wl,--no-as-needed "${@:3}"
    }
    library libcublasLt.so.13 'int light(void) { return 42; }'
    library libcublas.so.13 'int light(void); int blas(void) { return light(); }' \
        -Lreal -l:libcublasLt.so.13 -Wl,-rpath,'$ORIGIN'
    library libcuda.so.1 'int cuInit(void) { return 0; }'
    library libnvrtc.so.13 'int compile(void) { return 0; }'
    library libnvrtc-builtins.so.13.0 'int builtin(void) { return 0; }'
    library libcurand.so.10 'int generate(void) { return 0; }'
    echo 'int blas(void); int main(void) { return blas(); }' > main.c
    cc main.c real/libcublas.so.13 -Wl,-rpath-link,real -o without-path
    cc main.c real/libcublas.so.13 -Wl,-rpath-link,real -Wl,-rpath,'$ORIGIN/lib' -o dist/main
    cc main.c -Wl,--no-as-needed real/libcu{blas.so.13,da.so.1} -Wl,-rpath-link,real -o with-driver
"#;

fn with_libraries() -> (Sandbox, Release) {
    let (sandbox, release) = Sandbox::with_cuda();
    shell(&sandbox, BUILD).ok();
    for (package, sonames) in [
        ("libcublas", "libcublas.so.13 libcublasLt.so.13"),
        ("libcurand", "libcurand.so.10"),
        ("cuda_nvrtc", "libnvrtc.so.13 libnvrtc-builtins.so.13.0"),
    ] {
        let mut archive = Archive::new();
        for soname in sonames.split(' ') {
            let library = fs::read(sandbox.path("work/real").join(soname)).unwrap();
            let (stem, _) = soname.split_once(".so").unwrap();
            archive = archive
                .program(&format!("lib/{soname}.7"), library)
                .link(&format!("lib/{soname}"), &format!("{soname}.7"))
                .link(&format!("lib/{stem}.so"), soname);
        }
        release.add(package, "13.0.1", archive);
    }
    (sandbox, release)
}

#[test]
fn a_bundle_has_what_is_needed_once_and_runs_with_no_variable() {
    for link_only in [false, true] {
        let (mut sandbox, _) = with_libraries();
        let server = sandbox.serve();
        sandbox.install(&format!(
            "13.0.99 cublas curand nvrtc --link-only={link_only} --runtime-stubs"
        ));
        server.take_requests();
        sandbox
            .run("bundle dist/main --to dist/lib")
            .ok()
            .omits("warning");
        assert_eq!(requested(&server), if link_only { "libcublas" } else { "" });
        let folder = sandbox.path("work/dist/lib");
        assert_eq!(
            names_in(&folder),
            "libcublas.so.13 libcublasLt.so.13 licenses"
        );
        assert_eq!(
            read(folder.join("licenses/libcublas/LICENSE")),
            "the licence of libcublas"
        );
        shell(&sandbox, "mv dist moved && rm -r real && env -i moved/main").exits(42);

        // A second run may be given the first one's files.
        let again = format!("'{BINARY}' bundle moved/* moved/lib/* --to moved/lib --json");
        let report = shell(&sandbox, &again).says("Passing over").json();
        assert_eq!(report["libraries"].as_array().unwrap().len(), 2);
        assert_eq!(report["warnings"], serde_json::json!([]));
    }
}

#[test]
fn what_is_loaded_by_name_is_added_and_the_driver_never_is() {
    for link_only in [false, true] {
        let (sandbox, _) = with_libraries();
        sandbox.install(&format!(
            "13.0.99 cublas nvrtc --link-only={link_only} --runtime-stubs"
        ));
        sandbox
            .run("bundle with-driver --to out --components NVRTC,cufft?")
            .ok();
        assert_eq!(
            names_in(sandbox.path("work/out")),
            "libcublas.so.13 libcublasLt.so.13 libnvrtc-builtins.so.13.0 libnvrtc.so.13 licenses"
        );
        let real = fs::read(sandbox.path("work/real/libnvrtc.so.13")).unwrap();
        assert!(fs::read(sandbox.path("work/out/libnvrtc.so.13")).unwrap() == real);
    }
}

#[test]
fn a_program_that_will_not_find_the_folder_is_told_the_flag() {
    let (sandbox, _) = with_libraries();
    sandbox.install("13.0.99 cublas nvrtc");
    sandbox
        .run("bundle without-path --to dist/lib")
        .ok()
        .says("Link it with -Wl,-rpath,'$ORIGIN/dist/lib'\n");
    sandbox
        .run("bundle dist/main --to other")
        .ok()
        .says("'$ORIGIN/../other'");
    // This NVRTC does not search its own folder.
    sandbox
        .run("bundle dist/main --to dist/lib --components nvrtc")
        .says("'$ORIGIN/lib',--disable-new-dtags");
}

#[test]
fn no_file_is_replaced_and_a_dry_run_writes_none() {
    let (mut sandbox, _) = with_libraries();
    let server = sandbox.serve();
    sandbox.install("13.0.99 cublas --link-only");
    server.take_requests();
    let report = sandbox
        .run("bundle dist/main --to out --dry-run --json")
        .json();
    assert_eq!(report["to-fetch"], serde_json::json!(["cublas"]));
    assert_eq!(requested(&server), "");
    sandbox.install("13.0.99 cublas --link-only=false");
    sandbox
        .run("bundle dist/main --to out --dry-run")
        .ok()
        .says("libcublasLt.so.13");
    assert!(!sandbox.path("work/out").exists());

    write(sandbox.path("work/out/libcublasLt.so.13"), "mine");
    sandbox
        .run("bundle dist/main --to out")
        .exits(2)
        .says("libcublasLt.so.13 is in the way");
    assert_eq!(names_in(sandbox.path("work/out")), "libcublasLt.so.13");
    assert_eq!(read(sandbox.path("work/out/libcublasLt.so.13")), "mine");
}

#[test]
fn a_bundle_that_would_be_incomplete_is_refused() {
    let (sandbox, _) = with_libraries();
    sandbox
        .run("bundle dist/main --to out")
        .exits(2)
        .says("holds no matching toolkit");
    sandbox.install("13.0.99 curand");
    write(
        sandbox.path("work/program.exe"),
        testkit::dll::exporting(&["a"], &[]),
    );
    let mut cut = fs::read(sandbox.path("work/dist/main")).unwrap();
    cut.truncate(1000);
    write(sandbox.path("work/cut"), cut);
    for (name, machine) in [("for-arm", 183), ("kernel.cubin", 190)] {
        let mut program = fs::read(sandbox.path("work/dist/main")).unwrap();
        program[18] = machine;
        write(sandbox.path("work").join(name), program);
    }
    for (arguments, cause) in [
        ("dist/main", "lacks libcublas.so.13, which"),
        (
            "real/libcurand.so.10 --components nvrtc",
            "lacks a library of `nvrtc`",
        ),
        (
            "main.c dist kernel.cubin",
            "none of the files is a 64-bit program",
        ),
        ("program.exe", "is not for linux"),
        ("for-arm", "is not for linux"),
        ("cut", "cannot tell what"),
        ("missing", "cannot read"),
    ] {
        let run = sandbox
            .run(&format!("bundle {arguments} --to out"))
            .says(cause);
        assert_ne!(run.code, Some(0));
        assert!(!sandbox.path("work/out").exists());
    }
}

#[test]
fn the_projects_version_file_does_not_choose_the_toolkit() {
    let (sandbox, _) = with_libraries();
    sandbox.install("13.0.99 cublas");
    write(sandbox.path("work/.cuda-version"), "12.6");
    sandbox
        .run("bundle dist/main --to out")
        .ok()
        .says("libcublas.so.13");
}

#[test]
fn a_toolkit_in_usr_gives_none_of_the_systems_libraries() {
    let (mut sandbox, _) = with_libraries();
    let version = "Cuda compilation tools, release 13.0, V13.0.88";
    sandbox.stand_in("system/usr/bin/nvcc", Some(version));
    write(sandbox.path("system/usr/include/cuda_runtime.h"), "");
    let script = "mkdir ../system/usr/lib64 && cp real/* ../system/usr/lib64";
    shell(&sandbox, script).ok();
    sandbox.set("CUDA_HOME", sandbox.path("system/usr").display());
    sandbox.run("install --source system").ok();
    sandbox.run("bundle with-driver --to out").ok();
    assert_eq!(
        names_in(sandbox.path("work/out")),
        "libcublas.so.13 libcublasLt.so.13"
    );
}
