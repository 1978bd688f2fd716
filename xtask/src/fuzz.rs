//! Runs libFuzzer on each target in fuzz/. The corpus is kept between runs.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use testkit::archive::{Archive, Format};
use testkit::fuzz_seed;
use testkit::repository::DebPackage;

use crate::cmd;
use crate::files::{dev_dir, scratch_dir, write};
use crate::shell::Run;
use crate::workspace::{repository, target_dir};

/// With an explicit `--target`, cargo does not apply [`RUSTFLAGS`] to build scripts.
const HOST: &str = "x86_64-unknown-linux-gnu";
/// The instrumentation that guides libFuzzer.
const RUSTFLAGS: &[&str] = &[
    "--cfg fuzzing",
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=4",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
    "-Cllvm-args=-sanitizer-coverage-trace-compares",
];

pub fn run(seconds: u32) -> Result<()> {
    let fuzzer = build_fuzzer()?;
    fuzz(&fuzzer, "typed", &typed_seeds(), seconds)?;
    fuzz(&fuzzer, "served", &served_seeds(), seconds)?;
    fuzz(&fuzzer, "served", &binary_seeds()?, seconds)?;
    fuzz(&fuzzer, "archive", &archive_seeds(), seconds)?;
    let calls = [fuzz_seed::NVCC_CALL, fuzz_seed::NVCC_DRY_RUN];
    fuzz(&fuzzer, "nvcc", &calls, seconds)?;
    fuzz(&fuzzer, "result", &[fuzz_seed::cached_result()], seconds)?;
    fuzz(&fuzzer, "wheel", &[fuzz_seed::wheel()], seconds)?;
    fuzz(&fuzzer, "cache-entry", &[fuzz_seed::cache_entry()], seconds)
}

fn build_fuzzer() -> Result<PathBuf> {
    let build_dir = target_dir().join("fuzzing");
    cmd!("cargo", "build", "--quiet", "-p", "fuzz")
        .args(["--profile", "fuzz"])
        .args(["--target", HOST])
        .arg("--target-dir")
        .arg(&build_dir)
        .env("RUSTFLAGS", RUSTFLAGS.join(" "))
        .current_dir(repository())
        .run()?;
    Ok(build_dir.join(HOST).join("fuzz/fuzz"))
}

fn fuzz(fuzzer: &Path, target: &str, seeds: &[impl AsRef<[u8]>], seconds: u32) -> Result<()> {
    let corpus = dev_dir()?.join("corpus").join(target);
    for (number, seed) in seeds.iter().enumerate() {
        write(&corpus.join(format!("seed-{number}")), seed)?;
    }
    println!("fuzzing {target}");
    cmd!(fuzzer, &corpus, format!("-max_total_time={seconds}"))
        .args(["-timeout=20", "-max_len=16384"])
        .args(["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"])
        .env("FUZZ_TARGET", target)
        .current_dir(&corpus)
        .run()
}

/// Text that users write.
fn typed_seeds() -> Vec<&'static str> {
    vec![
        ">=12.4 <13",
        "cu126",
        "- cublas\n- nccl@2.2?",
        "cuda 12.6",
        "70?;8.0+PTX sm_90a",
        include_str!("../../tests/stored/cuda.lock"),
    ]
}

/// Text that servers send.
fn served_seeds() -> Vec<String> {
    let digest = "0".repeat(64);
    let manifest = json!({
        "a": {
            "version": "1",
            "linux-x86_64": { "cuda12": { "relative_path": "a", "size": "1", "sha256": "0" } },
        },
    });
    let apt_index = format!(
        "Package: a\n\
         Version: 1-1\n\
         Depends: b (>= 1)\n\
         Filename: ./a.deb\n\
         SHA256: {digest}\n"
    );
    let dnf_index = [
        r#"<package ><name>a</name><version ver="1" rel="1"/>"#,
        &format!(r#"<checksum type="sha256">{digest}</checksum>"#),
        r#"<location href="a"/>"#,
    ];
    let wheel_metadata =
        "Requires-Dist: nvidia-a-cu12==1.*; (sys_platform == 'linux') and extra == 'a'";
    let signing_key = "-----BEGIN\n\nmAEE\n=AAAA\n-----END";
    vec![
        manifest.to_string(),
        apt_index,
        dnf_index.concat(),
        wheel_metadata.into(),
        signing_key.into(),
    ]
}

/// Libraries to make stubs of, and a bundle's header.
fn binary_seeds() -> Result<Vec<Vec<u8>>> {
    let dir = scratch_dir()?;
    write(&dir.path().join("a.c"), "int a; int f(void) { return a; }")?;
    cmd!("cc", "-shared", "-fPIC", "-nostdlib", "-s", "a.c")
        .args(["-o", "a.so", "-Wl,-N,--default-symver,-soname,a.so.1"])
        .current_dir(dir.path())
        .run()?;
    let dll = testkit::dll::exporting(&["f"], &["a"]);
    let bundle = include_bytes!("../../tests/stored/bundle-1.bin");
    Ok(vec![
        std::fs::read(dir.path().join("a.so"))?,
        dll,
        bundle.to_vec(),
    ])
}

fn archive_seeds() -> Vec<Vec<u8>> {
    let archive = Archive::new().file("top/a", "text").link("top/b", "a");
    let mut seeds = Vec::new();
    for format in Format::ALL {
        seeds.push(archive.pack(format));
    }
    seeds.push(DebPackage::new("a", "1.0-1", archive).pack());
    seeds
}
