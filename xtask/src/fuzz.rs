//! Runs libFuzzer on each target in fuzz/. The corpus is kept between runs.

use anyhow::Result;
use testkit::archive::{Archive, Format};
use testkit::repository::DebPackage;

use crate::cmd;
use crate::shell::{Run, dev_dir, repository, target_dir, write};

const HOST: &str = "x86_64-unknown-linux-gnu";
const COVERAGE: &str = "--cfg fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

pub fn run(seconds: u32) -> Result<()> {
    let build_dir = target_dir().join("fuzzing");
    let mut build = cmd!(
        "cargo",
        "build",
        "--quiet",
        "-p",
        "fuzz",
        "--profile",
        "fuzz",
        "--target",
        HOST
    );
    build
        .arg("--target-dir")
        .arg(&build_dir)
        .env("RUSTFLAGS", COVERAGE)
        .current_dir(repository())
        .run()?;
    for (target, seeds) in seeds() {
        let corpus = dev_dir()?.join("corpus").join(target);
        seeds
            .iter()
            .enumerate()
            .try_for_each(|(number, seed)| write(&corpus.join(format!("seed-{number}")), seed))?;
        let mut fuzzer = cmd!(
            build_dir.join(HOST).join("fuzz/fuzz"),
            &corpus,
            format!("-max_total_time={seconds}")
        );
        fuzzer.args([
            "-timeout=20",
            "-max_len=8192",
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
        ]);
        println!("fuzzing {target}");
        fuzzer
            .env("FUZZ_TARGET", target)
            .current_dir(&corpus)
            .run()?;
    }
    Ok(())
}

fn seeds() -> [(&'static str, Vec<Vec<u8>>); 4] {
    let texts = |texts: &[&str]| texts.iter().map(|text| text.as_bytes().to_vec()).collect();
    let archive = Archive::new().file("top/a", "text").link("top/b", "a");
    let deb = DebPackage::new("a", "1.0-1", archive.clone());
    let digest = "0".repeat(64);
    let index = r#"{"key":"key","downloads":[],"listing":{"files":{"a":{"size":1,"mtime":0,"blake3":""}},"links":{"b":"a"}},"frames":[[10,1]]}"#;
    let frame = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 1, 9, 0, 0, b'a'];
    [
        (
            "typed",
            texts(&[
                ">=12.4 <13",
                "cu126",
                "- cublas\n- nccl@2.2?",
                "cuda 12.6",
                include_str!("../../tests/stored/cuda.lock"),
            ]),
        ),
        (
            "served",
            texts(&[
                r#"{"a":{"version":"1","linux-x86_64":{"cuda12":{"relative_path":"a","size":"1","sha256":"0"}}}}"#,
                &format!(
                    "Package: a\nVersion: 1-1\nDepends: b (>= 1)\nFilename: ./a.deb\nSHA256: {digest}\n"
                ),
                &format!(
                    r#"<package ><name>a</name><version ver="1" rel="1"/><checksum type="sha256">{digest}</checksum><location href="a"/>"#
                ),
                "Requires-Dist: nvidia-a-cu12==1.*; (sys_platform == 'linux') and extra == 'a'",
                "-----BEGIN\n\nmAEE\n=AAAA\n-----END",
            ]),
        ),
        (
            "archive",
            Format::ALL
                .iter()
                .map(|format| archive.pack(*format))
                .chain([deb.pack()])
                .collect(),
        ),
        (
            "cache-entry",
            vec![[index.as_bytes(), b"\n", &frame].concat()],
        ),
    ]
}
