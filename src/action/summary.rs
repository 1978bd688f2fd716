//! The job summary: what was installed, how large it was, where it came from and how long it took.

use std::time::Duration;

use crate::base::text;
use crate::ops::install::Outcome;

pub fn markdown(outcome: &Outcome, dry_run: bool, time: Duration) -> String {
    let plan = &outcome.toolkit.plan;
    let state = if dry_run { "Planned" } else { "Ready" };
    let mut text = format!(
        "### CUDA {} for {}\n\n{state} in {:.1} s, from `{}`: {}\n\n| Component | Version | Download | From | Time |\n|---|---|--:|---|--:|\n",
        plan.release,
        plan.platform,
        time.as_secs_f64(),
        plan.source,
        literal(&outcome.toolkit.dir().to_string_lossy()),
    );
    let mut row =
        |name: &str, version: &str, size: Option<u64>, from: &str, time: Option<Duration>| {
            let (size, time) = (
                size.map(text::size),
                time.map(|time| format!("{:.1} s", time.as_secs_f64())),
            );
            text += &format!(
                "| {} | {} | {} | {from} | {} |\n",
                literal(name),
                literal(version),
                size.unwrap_or_default(),
                time.unwrap_or_default()
            );
        };
    for ordered in plan
        .external
        .iter()
        .flat_map(|external| &external.order)
        .flat_map(|order| &order.packages)
    {
        row(
            &ordered.name,
            &ordered.version,
            ordered.size,
            "the package manager",
            None,
        );
    }
    for (position, package) in plan.packages.iter().enumerate() {
        let report = outcome.reports.get(position);
        let from = report.map_or("", |report| report.from.describe());
        row(
            &package.name,
            &package.version,
            package.size(),
            from,
            report.map(|report| report.time),
        );
    }
    text + "\n"
}

/// Text that neither Markdown nor HTML acts on.
fn literal(text: &str) -> String {
    let mut escaped = String::new();
    let mut before = ' ';
    for c in text::printable(text).chars() {
        // Inside a word, an underscore starts no emphasis.
        match c.is_ascii_punctuation()
            && !".-/".contains(c)
            && !(c == '_' && before.is_alphanumeric())
        {
            true => escaped += &format!("&#{};", u32::from(c)),
            false => escaped.push(c),
        }
        before = c;
    }
    escaped
}
