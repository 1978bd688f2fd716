//! The benchmark. Each figure is a ratio to a baseline measured beside it; docs/performance.md has the method.

mod cache;
mod install;
mod measure;
mod scale;

use anyhow::{Result, ensure};

use self::measure::Bench;
use crate::apt;

#[derive(clap::Args)]
pub struct Args {
    /// Run only these parts
    #[arg(value_parser = PARTS.map(|(name, _)| name))]
    only: Vec<String>,
    /// Runs of each contender, of which the median counts
    #[arg(long, default_value_t = 3)]
    runs: usize,
}

type Part = fn(&mut Bench) -> Result<()>;

const PARTS: [(&str, Part); 5] = [
    ("install", install::unlimited),
    ("limited", install::limited),
    ("single-block", install::single_block),
    ("cache", cache::run),
    ("scale", scale::run),
];

pub fn run(args: &Args) -> Result<()> {
    apt::install(&["curl", "time"])?;
    let mut bench = Bench::new(args.runs)?;
    println!("| Case | Ours | Peak memory | Baseline | Ratio | Goal |\n|---|--:|--:|---|--:|---|");
    for (_, part) in PARTS
        .iter()
        .filter(|(name, _)| args.only.is_empty() || args.only.iter().any(|only| only == name))
    {
        part(&mut bench)?;
    }
    ensure!(
        bench.missed.is_empty(),
        "goals missed: {}",
        bench.missed.join("; ")
    );
    Ok(())
}
