//! Ten times the files and bytes must not take much more than ten times as long.

use std::path::Path;

use anyhow::Result;
use testkit::archive::{Archive, noise};
use testkit::mirror::Mirror;

use super::measure::Bench;
use super::report::{Baseline, Goal, Report};
use crate::files::cached_dir;

const USUAL_RELEASE: &str = "13.0.91";
const TENFOLD_RELEASE: &str = "13.0.92";

const FILES_PER_FOLDER: u64 = 50;
/// A file is a block of noise, repeated so that it compresses.
const BLOCK_BYTES: usize = 5_000;
const BLOCKS_PER_FILE: usize = 10;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = cached_dir("mirror-scale", |dir| {
        add_release(dir, USUAL_RELEASE, 2_000);
        add_release(dir, TENFOLD_RELEASE, 20_000);
        Ok(())
    })?;
    let mirror = mirror.to_string_lossy();
    let [usual, tenfold] = bench.measure([
        &|| Ok(bench.setup_cuda(&mirror, &["install", USUAL_RELEASE])),
        &|| Ok(bench.setup_cuda(&mirror, &["install", TENFOLD_RELEASE])),
    ])?;
    let case = "20,000 files, 1 GB unpacked";
    let usual_case = format!("2,000 files, 100 MB ({} MiB)", usual.peak_mib);
    let baseline = Baseline::new(&usual_case, usual.seconds);
    report.row(case, tenfold, baseline, Goal::AtMost(12.0));
    Ok(())
}

fn add_release(mirror: &Path, label: &str, file_count: u64) {
    let mut archive = Archive::new();
    for number in 0..file_count {
        let path = format!("include/{}/{number}.h", number / FILES_PER_FOLDER);
        let content = noise(BLOCK_BYTES, number).repeat(BLOCKS_PER_FILE);
        archive = archive.file(&path, content);
    }
    let release = Mirror::new(mirror).release("cuda", label, "linux-x86_64");
    release.add("cuda_cudart", label, archive);
}
