//! Correcting crt/math_functions.h for a newer glibc. `cargo xtask e2e glibc` compiles with it.

use std::path::Path;

use crate::sandbox::*;

const HEADER: &str = "include/crt/math_functions.h";
const ORIGINAL: &str = "\
extern __device_builtin__ double   rsqrt(double x);
extern __device_builtin__ float    sinpif(float x);\r
extern __device_builtin__ void     sincospi(double x, double *s, double *c);
__MATH_FUNCTIONS_DECL__ float rsqrt(const float a);
";

fn sandbox_with(release: &str, glibc_minor: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    let crt = Archive::new().file(HEADER, ORIGINAL);
    sandbox.mirror.cuda(release, HOST).add("cuda_crt", "1", crt);
    set_glibc(&sandbox, glibc_minor);
    sandbox
}

fn set_glibc(sandbox: &Sandbox, minor: u32) {
    let features = format!("#define\t__GLIBC__\t2\n#define\t__GLIBC_MINOR__\t{minor}\n");
    write(sandbox.path("system/usr/include/features.h"), features);
}

/// The functions whose declarations were changed.
fn corrected(toolkit: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for line in read(toolkit.join(HEADER)).lines() {
        if line.contains(") SETUP_CUDA_NOEXCEPT") {
            let (start, _) = line.split_once('(').unwrap();
            names.push(start.rsplit(' ').next().unwrap().to_owned());
        }
    }
    names
}

#[test]
fn a_header_is_corrected_only_where_glibc_clashes_with_it() {
    for (release, glibc_minor, expected) in [
        ("12.6.99", 40, &[][..]),
        ("12.6.99", 41, &["rsqrt", "sinpif"]),
        ("13.0.99", 41, &[]),
        ("13.0.99", 42, &["rsqrt"]),
        ("13.1.99", 42, &["rsqrt"]),
        ("13.2.99", 43, &[]),
    ] {
        let sandbox = sandbox_with(release, glibc_minor);
        let planned = sandbox.plan(release)["cuda-path"].clone();
        let toolkit = sandbox.install(release);
        assert_eq!(corrected(&toolkit), expected, "{release}, 2.{glibc_minor}");
        assert_eq!(planned, toolkit.to_str().unwrap());
    }
}

#[test]
fn the_store_and_other_toolkits_keep_nvidias_header() {
    let sandbox = sandbox_with("12.6.99", 36);
    let before_the_upgrade = sandbox.install("12.6.99");
    set_glibc(&sandbox, 43);
    let run = sandbox.run("install 12.6.99").ok();
    run.says("`noexcept` was added to sinpi, ")
        .omits("known to break");
    let doctor = sandbox.run("doctor").says("note    glibc: ");
    doctor.says("ok      integrity: ");

    assert_eq!(read(before_the_upgrade.join(HEADER)), ORIGINAL);
    let mut stored = walkdir::WalkDir::new(sandbox.path("root/store")).into_iter();
    let stored = stored.find(|file| file.as_ref().unwrap().path().ends_with(HEADER));
    assert_eq!(read(stored.unwrap().unwrap().path()), ORIGINAL);
}

#[test]
fn without_the_correction_there_is_a_warning() {
    let sandbox = sandbox_with("12.6.99", 41);
    let run = sandbox.run("install 12.6.99 --patch-headers false").ok();
    let run = run.says("glibc 2.41 are known to break CUDA 12.6");
    assert_eq!(read(Path::new(run.stdout.trim()).join(HEADER)), ORIGINAL);
    sandbox
        .run("env")
        .ok()
        .says(&format!("'{}'", run.stdout.trim()));
}

#[test]
fn the_machines_own_toolkit_is_not_edited() {
    let mut sandbox = sandbox_with("12.6.99", 41);
    let theirs = sandbox.install("12.6.99 --patch-headers false --install-dir theirs");
    sandbox.set("CUDA_PATH", theirs.display());
    let run = sandbox.run("install --source system").ok();
    run.says("not ours to edit").says("(sinpif)");
    assert_eq!(read(theirs.join(HEADER)), ORIGINAL);
}

#[test]
fn a_machine_with_no_headers_yet_goes_by_its_library() {
    let sandbox = sandbox_with("13.0.99", 0);
    std::fs::remove_dir_all(sandbox.path("system/usr/include")).unwrap();
    sandbox.stand_in("bin/getconf", Some("glibc 2.43"));
    assert_eq!(corrected(&sandbox.install("13.0.99")), ["rsqrt"]);
}
