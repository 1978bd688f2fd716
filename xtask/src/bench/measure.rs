//! Times contenders in turn, so that a change in the machine's load hits all alike.

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::cmd;
use crate::shell::{Run, release_binary, scratch};

const MOST_MEMORY_MIB: u64 = 400;

pub struct Bench {
    binary: PathBuf,
    scratch: tempfile::TempDir,
    runs: usize,
    pub missed: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Measured {
    pub seconds: f64,
    pub peak_mib: u64,
}

#[derive(Clone, Copy)]
pub enum Goal {
    None,
    /// Ours over the baseline.
    AtMost(f64),
    /// The baseline over ours.
    FasterBy(f64),
}

/// Prepares a run in an empty work folder, and returns the command to time.
pub type Contender<'a> = &'a dyn Fn() -> Result<Command>;

impl Bench {
    pub fn new(runs: usize) -> Result<Self> {
        Ok(Self {
            binary: release_binary()?,
            scratch: scratch()?,
            runs,
            missed: Vec::new(),
        })
    }

    pub fn work(&self) -> PathBuf {
        self.scratch.path().join("work")
    }

    pub fn aside(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn ours(&self, mirror: &str, arguments: &str) -> Command {
        let mut command = cmd!(&self.binary);
        command
            .args(arguments.split_whitespace())
            .env("SETUP_CUDA_MIRROR", mirror)
            .env("SETUP_CUDA_ROOT", self.work().join("root"));
        command
    }

    /// Each one's median time and highest memory.
    pub fn race<const N: usize>(&self, contenders: [Contender; N]) -> Result<[Measured; N]> {
        let mut results = [(); N].map(|()| Vec::new());
        for _ in 0..self.runs {
            for (contender, results) in contenders.iter().zip(&mut results) {
                results.push(self.once(*contender)?);
            }
        }
        Ok(results.map(|mut runs| {
            runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
            Measured {
                seconds: runs[runs.len() / 2].seconds,
                peak_mib: runs.iter().map(|run| run.peak_mib).max().unwrap_or(0),
            }
        }))
    }

    fn once(&self, contender: Contender) -> Result<Measured> {
        cmd!("rm", "-rf", self.work()).run()?;
        std::fs::create_dir(self.work())?;
        let (inner, report) = (contender()?, self.aside("memory"));
        let mut timed = cmd!("/usr/bin/time", "-f%M", "-o", &report, inner.get_program());
        timed
            .args(inner.get_args())
            .envs(
                inner
                    .get_envs()
                    .filter_map(|(name, value)| Some((name, value?))),
            )
            .current_dir(self.work());
        cmd!("sync").run()?;
        let start = Instant::now();
        timed.text()?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Measured {
            seconds,
            peak_mib: std::fs::read_to_string(report)?.trim().parse::<u64>()? / 1024,
        })
    }

    pub fn report(&mut self, case: &str, ours: Measured, baseline: &str, seconds: f64, goal: Goal) {
        let (slower, faster) = (ours.seconds / seconds, seconds / ours.seconds);
        let (ratio, goal, is_met) = match goal {
            Goal::None => (format!("{slower:.2} ×"), String::new(), true),
            Goal::AtMost(most) => (
                format!("{slower:.2} ×"),
                format!("at most {most} ×"),
                slower <= most,
            ),
            Goal::FasterBy(least) => (
                format!("{faster:.1} × faster"),
                format!("{least} × faster"),
                faster >= least,
            ),
        };
        let is_met = is_met && ours.peak_mib < MOST_MEMORY_MIB;
        let time = |seconds: f64| {
            if seconds < 0.2 {
                format!("{:.0} ms", seconds * 1e3)
            } else {
                format!("{seconds:.2} s")
            }
        };
        let mark = if is_met { "" } else { " **missed**" };
        println!(
            "| {case} | {} | {} MiB | {baseline}, {} | {ratio} | {goal}{mark} |",
            time(ours.seconds),
            ours.peak_mib,
            time(seconds)
        );
        self.missed
            .extend((!is_met).then(|| format!("{case} against {baseline}")));
    }
}
