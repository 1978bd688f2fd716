//! The figures of a build, from its log of calls.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde::Serialize;

use super::{CallOutcome, CallRecord, Cost, ResultFolder, ResultKey};
use crate::base::{files, text};

const SLOWEST_SHOWN: usize = 5;
/// From this share of misses on, the report says what differed.
const NEARLY_ALL: f64 = 0.8;
const ISOLATION: &str = "the random folders of pip's or uv's build isolation; \
                         build in the checkout, with `--no-build-isolation`";

#[derive(Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct CacheReport {
    pub hits: usize,
    pub misses: usize,
    pub failures: usize,
    /// The number of calls for each reason.
    pub uncached: BTreeMap<String, usize>,
    pub seconds_saved: f64,
    pub slowest: Vec<SlowFile>,
    /// Where nearly everything missed, though there were earlier results for the same files.
    pub what_differed: Option<String>,
}

#[derive(Serialize)]
pub struct SlowFile {
    pub source: String,
    #[serde(flatten)]
    pub cost: Cost,
}

impl CacheReport {
    pub fn of(calls: &[CallRecord], folder: &ResultFolder) -> Self {
        let mut report = Self::default();
        for call in calls {
            match &call.outcome {
                CallOutcome::Hit { seconds_saved, .. } => {
                    report.hits += 1;
                    report.seconds_saved += seconds_saved;
                }
                CallOutcome::Miss { .. } => report.misses += 1,
                CallOutcome::Uncached(reason) => {
                    *report.uncached.entry(reason.clone()).or_default() += 1;
                }
                CallOutcome::Failed => report.failures += 1,
            }
        }
        report.slowest = slowest(calls);
        let cacheable = report.hits + report.misses;
        if cacheable > 0 && report.misses as f64 >= NEARLY_ALL * cacheable as f64 {
            report.what_differed = what_differed(calls, folder);
        }
        report
    }

    /// All but the slowest files.
    pub fn sentences(&self) -> Vec<String> {
        let uncached: usize = self.uncached.values().sum();
        let mut lines = vec![format!(
            "Hits: {}. Misses: {}. Not cached: {uncached}. Failed: {}. Minutes saved: {:.1}.",
            self.hits,
            self.misses,
            self.failures,
            self.seconds_saved / 60.0
        )];
        if let Some(what) = &self.what_differed {
            lines.push(format!(
                "Nearly everything missed. What differed from before: {what}."
            ));
        }
        for (reason, count) in &self.uncached {
            lines.push(format!("Not cached, since {reason}: {count}."));
        }
        lines
    }
}

impl SlowFile {
    pub fn memory(&self) -> String {
        match self.cost.peak_memory {
            0 => "unknown".to_owned(),
            bytes => text::size(bytes),
        }
    }
}

fn slowest(calls: &[CallRecord]) -> Vec<SlowFile> {
    let mut compiles: Vec<_> = calls
        .iter()
        .filter(|call| !call.source.is_empty())
        .collect();
    compiles.sort_by(|a, b| b.cost.seconds.total_cmp(&a.cost.seconds));
    let mut seen = HashSet::new();
    compiles.retain(|call| seen.insert(&call.source));
    let slow_file = |call: &&CallRecord| SlowFile {
        source: call.source.clone(),
        cost: call.cost,
    };
    compiles.iter().take(SLOWEST_SHOWN).map(slow_file).collect()
}

/// Compares each miss with the most similar earlier result for a file of that name, and gives the
/// most common answer.
fn what_differed(calls: &[CallRecord], folder: &ResultFolder) -> Option<String> {
    let name_of = |source: &str| files::name_of(Path::new(source));
    let own: HashSet<_> = calls
        .iter()
        .filter_map(CallRecord::key)
        .map(ResultKey::to_string)
        .collect();
    let mut earlier: HashMap<_, Vec<_>> = HashMap::new();
    for header in folder.headers() {
        if !own.contains(&header.key.to_string()) {
            earlier
                .entry(name_of(&header.source))
                .or_default()
                .push(header.key);
        }
    }
    let mut answers: BTreeMap<String, usize> = BTreeMap::new();
    for call in calls {
        if let CallOutcome::Miss { key, is_isolated } = &call.outcome
            && let Some(others) = earlier.get(&name_of(&call.source))
            && let Some(nearest) = others.iter().min_by_key(|other| distance(key, other))
        {
            let answer = if *is_isolated && nearest.options != key.options {
                ISOLATION.to_owned()
            } else {
                differences(key, nearest).join(" and ")
            };
            *answers.entry(answer).or_default() += 1;
        }
    }
    Some(answers.into_iter().max_by_key(|(_, count)| *count)?.0)
}

/// An earlier result of the very same command is the nearest.
fn distance(ours: &ResultKey, other: &ResultKey) -> [bool; 4] {
    [
        ours.folder != other.folder,
        ours.options != other.options,
        ours.tools != other.tools,
        ours.variables != other.variables,
    ]
}

/// Each part also changes those after it, which are then not worth naming.
fn differences(ours: &ResultKey, other: &ResultKey) -> Vec<&'static str> {
    let mut found = Vec::new();
    if ours.folder != other.folder {
        found.push("the folder that nvcc runs in");
    } else if ours.options != other.options {
        found.push("the flags");
    }
    if ours.tools != other.tools {
        found.push("the compiler, or another tool");
    }
    if found.is_empty() && ours.variables != other.variables {
        found.push("a variable, such as `LANG` or one of nvcc's");
    }
    if found.is_empty() {
        found.push("the sources, or a header that they include");
    }
    found
}
