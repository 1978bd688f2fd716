//! The machine's GPUs.

use lazy_regex::regex;
use tracing::debug;

use crate::base::process;
use crate::base::vars::Vars;

/// The compute capabilities without their dots, lowest first and without repeats. There are none
/// where nvidia-smi is missing, or is too old to know this query.
pub fn compute_capabilities(vars: &Vars) -> Vec<u32> {
    let Some(program) = vars.which("nvidia-smi") else {
        return Vec::new();
    };
    let query = ["--query-gpu=compute_cap", "--format=csv,noheader"];
    let answer = process::output_of(program, &query, vars).unwrap_or_default();

    let mut numbers = Vec::new();
    // Each card has a line. One that is failing says `[N/A]` or the like.
    for found in regex!(r"(?m)^\s*(\d+)\.(\d)\s*$").captures_iter(&answer) {
        let (_, [major, minor]) = found.extract();
        if let Ok(number) = format!("{major}{minor}").parse() {
            numbers.push(number);
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    debug!("the GPUs are of the architectures {numbers:?}");
    numbers
}
