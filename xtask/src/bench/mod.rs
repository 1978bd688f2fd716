//! The benchmark. Each figure is a ratio to a baseline that is measured beside it.
//!
//! docs/dev/benchmark.md describes the method and the baselines.

mod cache;
mod chart;
mod compiler_cache;
mod install;
mod job;
mod measure;
mod peers;
mod pytorch;
mod report;
mod scale;
mod slow_cache;
mod workload;

use std::path::PathBuf;

use anyhow::Result;

use self::measure::Bench;
use self::report::Report;
use crate::apt;

/// Bytes in a megabyte, the unit of sizes and rates here.
const MB: u64 = 1_000_000;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these parts
    #[arg(value_parser = PARTS.map(|part| part.name))]
    only: Vec<String>,
    /// Runs of each contender, of which the median counts
    #[arg(long, default_value_t = 3)]
    runs: usize,
    /// Where `peers` saves its chart, such as docs/install.svg
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

struct Part {
    name: &'static str,
    run: fn(&Bench, &mut Report) -> Result<()>,
}

const PARTS: [Part; 13] = [
    Part {
        name: "install",
        run: install::unlimited,
    },
    Part {
        name: "peers",
        run: peers::compare,
    },
    Part {
        name: "pytorch",
        run: pytorch::run,
    },
    Part {
        name: "static-libraries",
        run: peers::with_static_libraries,
    },
    Part {
        name: "job",
        run: job::run,
    },
    Part {
        name: "limited",
        run: install::limited,
    },
    Part {
        name: "single-block",
        run: install::single_block,
    },
    Part {
        name: "cache",
        run: cache::run,
    },
    Part {
        name: "slow-cache",
        run: slow_cache::run,
    },
    Part {
        name: "memory",
        run: install::memory,
    },
    Part {
        name: "scale",
        run: scale::run,
    },
    Part {
        name: "launcher",
        run: compiler_cache::launcher,
    },
    Part {
        name: "compiler-cache",
        run: compiler_cache::run,
    },
];

pub fn run(args: &Args) -> Result<()> {
    apt::install(&["curl", "make", "python3", "time"])?;
    let bench = Bench::new(args.runs, args.chart.clone())?;
    let mut report = Report::start();
    for part in PARTS {
        if args.only.is_empty() || args.only.iter().any(|name| name == part.name) {
            (part.run)(&bench, &mut report)?;
        }
    }
    report.finish()
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / MB as f64
}
