//! Prints the results as a Markdown table, and checks them against their goals.

use anyhow::{Result, ensure};

use super::measure::Measurement;

/// A case that uses this much memory misses its goal, however fast it is.
const MEMORY_LIMIT_MIB: u64 = 400;
/// Shorter times are shown in milliseconds.
const SHORT_SECONDS: f64 = 0.2;

pub struct Report {
    missed_goals: Vec<String>,
}

/// What our time is compared with.
pub struct Baseline<'a> {
    name: &'a str,
    seconds: f64,
}

#[derive(Clone, Copy)]
pub enum Goal {
    None,
    /// We take at most this many times as long as the baseline.
    AtMost(f64),
    /// The baseline takes at least this many times as long as we do.
    FasterBy(f64),
}

impl<'a> Baseline<'a> {
    pub fn new(name: &'a str, seconds: f64) -> Self {
        Self { name, seconds }
    }
}

impl Report {
    pub fn start() -> Self {
        println!("| Case | Ours | Peak memory | Baseline | Ratio | Goal |");
        println!("|---|--:|--:|---|--:|---|");
        Self {
            missed_goals: Vec::new(),
        }
    }

    pub fn row(&mut self, case: &str, ours: Measurement, baseline: Baseline, goal: Goal) {
        let slowdown = ours.seconds / baseline.seconds;
        let speedup = baseline.seconds / ours.seconds;
        let ratio = match goal {
            Goal::None | Goal::AtMost(_) => format!("{slowdown:.2} ×"),
            Goal::FasterBy(_) => format!("{speedup:.1} × faster"),
        };
        let is_fast_enough = match goal {
            Goal::None => true,
            Goal::AtMost(factor) => slowdown <= factor,
            Goal::FasterBy(factor) => speedup >= factor,
        };
        let mut goal = match goal {
            Goal::None => String::new(),
            Goal::AtMost(factor) => format!("at most {factor} ×"),
            Goal::FasterBy(factor) => format!("{factor} × faster"),
        };
        if !is_fast_enough || ours.peak_mib >= MEMORY_LIMIT_MIB {
            goal += " **missed**";
            self.missed_goals
                .push(format!("{case} against {}", baseline.name));
        }
        println!(
            "| {case} | {} | {} | {}, {} | {ratio} | {goal} |",
            format_time(ours.seconds),
            format_memory(ours.peak_mib),
            baseline.name,
            format_time(baseline.seconds)
        );
    }

    /// The times are in seconds.
    pub fn extra_time_row(&mut self, case: &str, ours: Measurement, plain: f64, limit: f64) {
        let mut goal = format!("at most {} more", format_time(limit));
        if ours.seconds - plain > limit {
            goal += " **missed**";
            self.missed_goals.push(case.to_owned());
        }
        let times = [ours.seconds, plain, ours.seconds - plain];
        let [ours, plain, extra] = times.map(format_time);
        println!("| {case} | {ours} | | plain nvcc, {plain} | {extra} more | {goal} |");
    }

    pub fn memory_row(&mut self, case: &str, ours: Measurement, limit_mib: u64) {
        let mut goal = format!("under {limit_mib} MiB");
        if ours.peak_mib >= limit_mib {
            goal += " **missed**";
            self.missed_goals.push(case.to_owned());
        }
        let time = format_time(ours.seconds);
        println!("| {case} | {time} | {} MiB | | | {goal} |", ours.peak_mib);
    }

    pub fn memory_ratio_row(
        &mut self,
        case: &str,
        ours: Measurement,
        alone: Measurement,
        limit: f64,
    ) {
        let ratio = ours.peak_mib as f64 / alone.peak_mib as f64;
        let mut goal = format!("at most {limit} ×");
        if ratio > limit {
            goal += " **missed**";
            self.missed_goals.push(format!("{case}, memory"));
        }
        let [ours, alone] = [ours.peak_mib, alone.peak_mib].map(format_memory);
        println!(
            "| {case}, memory | | {ours} | the compiler alone, {alone} | {ratio:.2} × | {goal} |"
        );
    }

    pub fn size_row(&mut self, case: &str, megabytes: f64, limit: f64) {
        let mut goal = format!("at most {limit} MB");
        if megabytes > limit {
            goal += " **missed**";
            self.missed_goals.push(case.to_owned());
        }
        println!("| {case} | {megabytes:.1} MB | | | | {goal} |");
    }

    /// Fails if any goal was missed.
    pub fn finish(self) -> Result<()> {
        let missed = self.missed_goals;
        ensure!(missed.is_empty(), "goals missed: {}", missed.join("; "));
        Ok(())
    }
}

/// Zero is a figure that was not measured.
fn format_memory(mib: u64) -> String {
    if mib == 0 {
        return String::new();
    }
    format!("{mib} MiB")
}

fn format_time(seconds: f64) -> String {
    if seconds < SHORT_SECONDS {
        format!("{:.0} ms", seconds * 1000.0)
    } else {
        format!("{seconds:.2} s")
    }
}
