//! Link-only stubs of a library that the machine's C compiler builds, and links against.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use testkit::cache_service::CacheService;
use testkit::mirror::Release;

use crate::sandbox::*;

const LIBRARY: &str = r#"
    const char kernels[40 << 20] = {1};
    int counter = 40;
    __thread int last_error = 1;
    __attribute__((weak)) int optional(void) { return 0; }
    int old_add(void) { return -1; }
    int new_add(void) { return kernels[0]; }
    __asm__(".symver old_add,add@V1");
    __asm__(".symver new_add,add@@V2");
"#;
const VERSIONS: &str = "V1 { global: counter; last_error; optional; add; local: *; }; V2 {} V1;";
const PROGRAM: &str = "
    extern int counter;
    extern __thread int last_error;
    int add(void), optional(void);
    int main(void) { return counter + last_error + optional() + add(); }
";
const WHOLE: &str = "13.0.99 --components cublas";
const LINK_ONLY: &str = "13.0.99 --components cublas --link-only";

/// Runs a shell command in the work folder, with the machine's own programs.
pub fn shell(sandbox: &Sandbox, script: &str) -> Run {
    let mut bash = Command::new("bash");
    bash.args(["-ec", script]);
    let mut bash = sandbox.command_of(bash, "");
    bash.env("PATH", std::env::var("PATH").unwrap());
    bash.output().unwrap().into()
}

/// Like [`shell`], with the variables of the toolkit that `arguments` install.
fn with_toolkit(sandbox: &Sandbox, arguments: &str, script: &str) -> Run {
    let setup = format!("'{BINARY}' install {arguments} --host-compiler none >&2");
    let variables = format!("eval \"$('{BINARY}' env)\"");
    shell(sandbox, &format!("{setup}\n{variables}\n{script}"))
}

/// cuBLAS's archive, around a real library.
fn cublas(sandbox: &Sandbox, linker_flags: &str) -> Archive {
    write(sandbox.path("work/library.c"), LIBRARY);
    write(sandbox.path("work/versions"), VERSIONS);
    write(sandbox.path("work/main.c"), PROGRAM);
    let build = "cc -shared -fPIC library.c -o real -Wl,--version-script=versions";
    shell(sandbox, &format!("{build} {linker_flags}")).ok();
    let library = fs::read(sandbox.path("work/real")).unwrap();
    Archive::of(&["include/cublas_v2.h", "lib/libcublas_static.a"])
        .program("lib/libcublas.so.13.1.0", library)
        .link("lib/libcublas.so.13", "libcublas.so.13.1.0")
        .link("lib/libcublas.so", "libcublas.so.13")
}

fn with_cublas() -> (Sandbox, Release, Archive) {
    let (sandbox, release) = Sandbox::with_cuda();
    let archive = cublas(&sandbox, "-Wl,-soname,libcublas.so.13");
    release.add("libcublas", "13.0.1", archive.clone());
    (sandbox, release, archive)
}

pub fn names_in(dir: impl AsRef<Path>) -> String {
    let entries = fs::read_dir(dir).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.join(" ".as_ref()).into_string().unwrap()
}

fn stub_of(toolkit: &Path) -> Vec<u8> {
    fs::read(toolkit.join("lib64/libcublas.so")).unwrap()
}

#[test]
fn a_program_is_the_same_as_with_the_whole_library_and_runs_only_with_that() {
    let (sandbox, ..) = with_cublas();
    let link = r#"cc main.c -L"$CUDA_PATH/lib64" -lcublas -o main
        readelf -dW main | grep NEEDED
        readelf -W --dyn-syms main | awk '{print $3, $4, $5, $8}' | sort"#;
    let whole = with_toolkit(&sandbox, WHOLE, link).ok().says("add@V2");
    let stubbed = with_toolkit(&sandbox, LINK_ONLY, link).ok();
    assert_eq!(stubbed.stdout, whole.stdout);

    with_toolkit(&sandbox, WHOLE, "./main").exits(42);
    with_toolkit(&sandbox, LINK_ONLY, "./main")
        .says("libcublas.so.13: cannot open shared object file")
        .says("Link-only: cublas. Programs link against these, but cannot run them here.");
    sandbox.run("doctor").says("cannot run them here");
}

#[test]
fn a_program_links_through_a_library_that_needs_the_stub() {
    let (sandbox, ..) = with_cublas();
    let script = "
        cc -shared -fPIC -Dmain=backend main.c -lcublas -o libbackend.so
        echo 'int backend(void); int main(void) { return backend(); }' > front.c
        cc front.c -L. -lbackend $LDFLAGS";
    with_toolkit(&sandbox, LINK_ONLY, script).ok();
}

#[test]
fn without_runtime_stubs_no_loader_finds_a_stub() {
    let (sandbox, ..) = with_cublas();
    let inputs = [
        ("cuda-version", "13.0.99"),
        ("components", "cublas"),
        ("link-only", "true"),
    ];
    let step = sandbox.action("main", &inputs);
    let runtime = &step.outputs["runtime-library-path"];
    assert_eq!(names_in(runtime), "libcudart.so libcudart.so.1");
    assert!(step.env["LD_LIBRARY_PATH"].starts_with(runtime));
    for dir in step.env["LD_LIBRARY_PATH"].split(':') {
        assert!(!names_in(dir).contains("cublas"), "{dir}");
    }
    // A program's RUNPATH may name this folder.
    let lib64 = PathBuf::from(&step.outputs["cuda-path"]).join("lib64");
    assert_eq!(
        names_in(&lib64),
        "libcublas.so libcudart.so libcudart.so.1 libcudart_static.a stubs"
    );
    let load = "#include <dlfcn.h>
        int main(int count, char **paths) { return dlopen(paths[1], RTLD_NOW) ? 0 : 7; }";
    write(sandbox.path("work/load.c"), load);
    shell(&sandbox, "cc load.c -ldl -o load && ./load ./real").ok();
    shell(
        &sandbox,
        &format!("./load {}/libcublas.so", lib64.display()),
    )
    .exits(7);
}

#[test]
fn with_runtime_stubs_a_program_starts_and_each_call_fails() {
    let (sandbox, release) = Sandbox::with_cuda();
    let functions = ["curandCreateGenerator", "curandGetErrorString"];
    let archive = Archive::new().file("lib/libcurand.so.10", testkit::elf::exporting(&functions));
    release.add("libcurand", "13.0.1", archive);
    let program = r#"
        #include <stdio.h>
        int curandCreateGenerator(void);
        const char *curandGetErrorString(int);
        int main(void) {
            int status = curandCreateGenerator();
            printf("%d %d: %s.\n", status, curandCreateGenerator(), curandGetErrorString(status));
        }
    "#;
    write(sandbox.path("work/main.c"), program);
    let script = r#"cc main.c -lcurand && ./a.out
        for dir in ${LD_LIBRARY_PATH//:/ }; do test ! -e "$dir/libcurand.so.10" || exit 1; done"#;
    let arguments = "13.0.99 --components curand --link-only --runtime-stubs";
    let run = with_toolkit(&sandbox, arguments, script)
        .ok()
        .says("start here, but every call to them fails")
        .says("101 101: this library is a stub, because of `link-only`.");
    assert_eq!(run.stderr.matches("libcurand.so.10 is a stub").count(), 1);
}

#[test]
fn a_stub_whose_soname_has_no_version_stays_out_of_lib64() {
    let (sandbox, release) = Sandbox::with_cuda();
    let archive = cublas(&sandbox, "-Wl,-soname,libcublas.so");
    release.add("libcublas", "13.0.1", archive);
    let script = r#"cc main.c -lcublas && ! test -e "$CUDA_PATH/lib64/libcublas.so""#;
    with_toolkit(&sandbox, LINK_ONLY, script).ok();
}

#[test]
fn nvidias_stub_is_preferred_and_cmake_files_name_it() {
    let (sandbox, release, archive) = with_cublas();
    let targets = r#"LOCATION "${P}/lib/libcublas.so.13.1.0" SONAME "libcublas.so.13""#;
    let archive = archive
        .file("lib/stubs/libcublas.so", "theirs")
        .file("lib/cmake/x/x-targets.cmake", targets)
        .file("lib/cmake/x/x-static-targets.cmake", "");
    release.add("libcublas", "13.0.1", archive);
    let toolkit = sandbox.install(LINK_ONLY);
    assert_eq!(stub_of(&toolkit), b"theirs");
    assert!(toolkit.join("bin/crt/link.stub").exists());
    assert_eq!(read(toolkit.join("stubs/link/libcublas.so.13")), "theirs");
    assert_eq!(names_in(toolkit.join("lib64/cmake/x")), "x-targets.cmake");
    assert_eq!(
        read(toolkit.join("lib64/cmake/x/x-targets.cmake")),
        r#"LOCATION "${P}/lib/libcublas.so" SONAME "libcublas.so.13""#
    );
}

#[test]
fn the_stub_is_the_same_from_any_format_the_store_and_the_cache() {
    let (mut sandbox, release, archive) = with_cublas();
    let expected = stub_of(&sandbox.install(LINK_ONLY));
    assert!(expected.len() < 4096);
    for format in [Format::Gzip, Format::Zip] {
        let packed = archive.clone().under("top").pack(format);
        release.add_bytes("libcublas", "13.0.1", &packed);
        sandbox.use_new_root();
        assert_eq!(stub_of(&sandbox.install(LINK_ONLY)), expected);
    }

    sandbox.use_new_root();
    let server = sandbox.serve();
    sandbox.install(WHOLE);
    server.take_requests();
    assert_eq!(stub_of(&sandbox.install(LINK_ONLY)), expected);
    assert_eq!(requested(&server), "");

    let service = CacheService::start();
    for (name, value) in service.variables(true) {
        sandbox.set(name, value);
    }
    sandbox.set("SETUP_CUDA_CACHE", "true").use_new_root();
    sandbox.install(LINK_ONLY);
    sandbox.use_new_root();
    server.take_requests();
    assert_eq!(stub_of(&sandbox.install(LINK_ONLY)), expected);
    assert_eq!(requested(&server), "redistrib_13.0.99.json");
    assert!(stub_of(&sandbox.install(WHOLE)).len() > 40 << 20);
}

#[test]
fn a_changed_byte_in_a_skipped_block_is_still_found() {
    let (sandbox, release, archive) = with_cublas();
    let mut archive = archive.file("lib/libcublasLt_static.a", noise(5 << 20, 1));
    archive.0.reverse();
    let file = release.add("libcublas", "13.0.1", archive);
    let mut bytes = fs::read(&file).unwrap();
    bytes[5 << 19] ^= 1;
    write(&file, bytes);
    sandbox
        .run(&format!("install {LINK_ONLY}"))
        .exits(1)
        .says("has the wrong SHA-256");
}

#[test]
fn a_library_that_cannot_be_described_names_the_remedy() {
    let (sandbox, release, mut archive) = with_cublas();
    // This cuts the section headers off.
    archive.0[2].data.truncate(1 << 20);
    release.add("libcublas", "13.0.1", archive);
    sandbox
        .run(&format!("install {LINK_ONLY}"))
        .exits(1)
        .says("cannot make a stub of libcublas.so.13.1.0")
        .says("as an exception in `link-only`");
    sandbox.install(&format!("{LINK_ONLY}=-cublas"));
}

#[test]
fn the_drivers_stubs_for_wheels_link_load_and_report_failure() {
    let sandbox = crate::wheels::with_index();
    let program = r#"
        #include <stdio.h>
        #include <cuda.h>
        #include <nvml.h>
        int main(void) { printf("%d %d %s.", cuInit(0), nvmlInit(), nvmlErrorString(9)); }
    "#;
    write(sandbox.path("work/main.c"), program);
    let arguments = "13.99 --components nvml --runtime-stubs";
    sandbox.install(arguments);
    let script = r#"cc -DCUDAAPI= -DDECLDIR= -I"$CUDA_PATH/include" main.c -lcuda -lnvidia-ml
        ./a.out"#;
    with_toolkit(&sandbox, arguments, script)
        .ok()
        .says("34 9 this is a stub, not the driver's library.");
}

#[test]
fn a_renamed_copy_of_the_drivers_stub_gives_way_to_the_real_driver() {
    let (sandbox, _) = Sandbox::with_cuda();
    let toolkit = sandbox.install("13.0.99");
    let stub = fs::read(toolkit.join("stubs/runtime/libcuda.so.1")).unwrap();
    write(sandbox.path("work/wheel/cuda.so.1"), renamed(stub));
    let script = r#"
        mkdir driver
        echo 'int cuInit(void) { return 0; }' | cc -shared -xc - -o driver/libcuda.so.1
        echo 'int cuInit(void); int main(void) { return cuInit(); }' > main.c
        cc main.c "$CUDA_PATH/stubs/runtime/libcuda.so.1" -o main
        ./main || echo "stub $?"

        cc main.c wheel/cuda.so.1 -o repaired
        readelf -d repaired | grep -o '\[cuda.so.1]'
        LD_LIBRARY_PATH=wheel ./repaired || echo "no driver $?"
        LD_LIBRARY_PATH=wheel:driver ./repaired && echo "driver 0"
    "#;
    with_toolkit(&sandbox, "13.0.99 --runtime-stubs", script)
        .says("stub 34\n[cuda.so.1]\nno driver 34\ndriver 0\n");
}

#[test]
fn a_copy_of_what_ldd_lists_gives_way_to_the_real_driver() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.install("13.0.99");
    let script = r#"
        mkdir driver shipped
        echo 'int cuInit(void) { return 0; }' |
            cc -shared -xc - -Wl,-soname,libcuda.so.1 -o driver/libcuda.so.1
        ln -s libcuda.so.1 driver/libcuda.so
        echo 'int cuInit(void); int main(void) { return cuInit(); }' > main.c
        cc main.c driver/libcuda.so.1 -Wl,--disable-new-dtags,-rpath,'$ORIGIN' -o shipped/main
        cp $(ldd shipped/main | awk '/libcuda/ { print $3 }') shipped
        ls shipped
        LD_LIBRARY_PATH= shipped/main || echo "no driver $?"
        LD_LIBRARY_PATH=driver shipped/main && echo "driver 0"
    "#;
    with_toolkit(&sandbox, "13.0.99 --runtime-stubs", script)
        .omits("cannot stat")
        .says("libcuda.so.1\nmain\nno driver 34\ndriver 0\n");
}

/// Drops `lib` from a stub's soname, by moving the start of that text. This needs no patchelf.
fn renamed(mut stub: Vec<u8>) -> Vec<u8> {
    const DT_SONAME: [u8; 8] = 14_u64.to_le_bytes();
    const DT_SYMENT: [u8; 8] = 11_u64.to_le_bytes();
    let is_soname = |bytes: &[u8]| bytes.starts_with(&DT_SONAME) && bytes.ends_with(&DT_SYMENT);
    let entry = stub.windows(24).position(is_soname).unwrap();
    stub[entry + 8] += 3;
    stub
}

#[test]
fn the_system_source_never_takes_our_stubs_for_the_library() {
    let (mut sandbox, _, _) = with_cublas();
    let first = crate::jobs::set_up(&sandbox, "components=cublas link-only=true");
    sandbox.set("CUDA_PATH", &first.env["CUDA_PATH"]);
    let inputs = "components=cublas link-only=false source=system,auto";
    let second = crate::jobs::set_up(&sandbox, inputs);
    assert_eq!(second.outputs["source"], "redist");
    let library = crate::jobs::dir_of(&second).join("lib64/libcublas.so");
    assert!(fs::read(library).unwrap() == fs::read(sandbox.path("work/real")).unwrap());
}

#[test]
fn a_library_that_stays_whole_is_on_the_disk_once() {
    use std::os::unix::fs::MetadataExt;

    let (sandbox, _, _) = with_cublas();
    let mut inodes = Vec::new();
    for link_only in ["false", "-cublas", "-cublas"] {
        let inputs = format!("components=cublas,curand link-only={link_only}");
        let step = crate::jobs::set_up(&sandbox, &inputs);
        let runtime = Path::new(&step.outputs["runtime-library-path"]);
        for dir in [runtime, &crate::jobs::dir_of(&step).join("lib64")] {
            let metadata = dir.join("libcublas.so.13.1.0").symlink_metadata().unwrap();
            assert!(metadata.is_file());
            inodes.push(metadata.ino());
        }
        crate::jobs::end_job(&sandbox, &[&step]);
    }
    assert_eq!(inodes, [inodes[0]; 6]);
}
