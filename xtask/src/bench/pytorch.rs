//! What a PyTorch extension needs with CUDA 12.6, link-only, against uv and our compiler alone.

use std::path::Path;

use anyhow::Result;
use testkit::{Server, Throttle};

use super::measure::Bench;
use super::peers::uv_install;
use super::report::{Baseline, Goal, Report};
use super::{MB, megabytes};
use crate::fixtures::{self, COMPILER_WHEELS, NVML, PYTORCH_LIBRARIES, peers};

const CASE: &str = "`pytorch` and cuDNN on 12.6, link-only";
const EXTRA_DOWNLOAD_LIMIT_MB: f64 = 5.0;
const TOTAL_MB_PER_SECOND: u64 = 50;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let folder = fixtures::headers::build_for_pytorch()?;
    let mirror = Server::folder(&folder);
    let mut wheels: Vec<_> = COMPILER_WHEELS.iter().chain(PYTORCH_LIBRARIES).collect();
    wheels.retain(|wheel| wheel.name != "nccl");
    wheels.push(&NVML);
    let index = peers::serve_wheels(&wheels)?;

    let compiler = || Ok(bench.setup_cuda(&mirror.url(), &["install", "12.6.99"]));
    let ours = || {
        let arguments = [
            "install",
            "12.6.99",
            "pytorch",
            "--cudnn=9.20.99",
            "--link-only",
        ];
        Ok(bench.setup_cuda(&mirror.url(), &arguments))
    };
    let uv = || uv_install(&wheels, &index);

    let mut downloaded = Vec::new();
    for contender in [&compiler as &dyn Fn() -> _, &ours] {
        bench.measure_once(contender)?;
        downloaded.push(bytes_served(&mirror, &folder));
    }
    let extra = megabytes(downloaded[1] - downloaded[0]);
    let case = format!("{CASE}, downloaded beyond the compiler");
    report.size_row(&case, extra, EXTRA_DOWNLOAD_LIMIT_MB);

    let [link_only, alone, theirs] = bench.measure([&ours, &compiler, &uv])?;
    let baseline = Baseline::new("uv", theirs.seconds);
    report.row(CASE, link_only, baseline, Goal::FasterBy(3.0));
    report.memory_ratio_row(CASE, link_only, alone, 1.2);

    for server in [&mirror, &index] {
        server.throttle(Throttle {
            in_all: Some(TOTAL_MB_PER_SECOND * MB),
            each_connection: None,
        });
    }
    let [link_only, theirs] = bench.measure([&ours, &uv])?;
    let case = format!("{CASE}, {TOTAL_MB_PER_SECOND} MB/s in all");
    let baseline = Baseline::new("uv", theirs.seconds);
    report.row(&case, link_only, baseline, Goal::FasterBy(10.0));
    Ok(())
}

/// The bodies of the answers since the last call.
fn bytes_served(server: &Server, folder: &Path) -> u64 {
    let mut bytes = 0;
    for request in server.take_requests() {
        bytes += testkit::serve_folder(folder, &request).length.unwrap_or(0);
    }
    bytes
}
