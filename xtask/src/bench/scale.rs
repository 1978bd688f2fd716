//! Ten times the files and bytes must not take much more than ten times as long.

use anyhow::Result;
use testkit::archive::{Archive, noise};
use testkit::mirror::Mirror;

use super::measure::{Bench, Goal};
use crate::shell::kept;

pub fn run(bench: &mut Bench) -> Result<()> {
    let mirror = kept("mirror-scale", |dir| {
        for (label, files) in [("13.0.91", 2_000), ("13.0.92", 20_000)] {
            let archive = (0..files).fold(Archive::new(), |all, n| {
                all.file(
                    &format!("include/{}/{n}.h", n / 50),
                    noise(5_000, n).repeat(10),
                )
            });
            Mirror::new(dir).release("cuda", label, "linux-x86_64").add(
                "cuda_cudart",
                label,
                archive,
            );
        }
        Ok(())
    })?;
    let install = |label| Ok(bench.ours(&mirror.to_string_lossy(), &format!("install {label}")));
    let [usual, tenfold] = bench.race([&|| install("13.0.91"), &|| install("13.0.92")])?;
    let baseline = format!("2,000 files, 100 MB ({} MiB)", usual.peak_mib);
    bench.report(
        "20,000 files, 1 GB unpacked",
        tenfold,
        &baseline,
        usual.seconds,
        Goal::AtMost(12.0),
    );
    Ok(())
}
