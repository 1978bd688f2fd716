//! The job summary: what was installed and from where, or else why not, and the step's warnings.

use std::time::Duration;

use crate::base::error::Error;
use crate::base::text;
use crate::base::vars::Vars;
use crate::compiler_cache::CacheReport;
use crate::ops::install::Outcome;
use crate::request::Request;
use crate::toolkit::{Status, link_only_suggestion};

pub fn of_success(
    outcome: &Outcome,
    request: &Request,
    time: Duration,
    warnings: &[String],
    vars: &Vars,
) -> String {
    let plan = &outcome.toolkit.as_fetched;
    let state = if request.dry_run { "Planned" } else { "Ready" };
    let time = seconds(time);
    let dir = escaped(&outcome.toolkit.dir().to_string_lossy());

    let mut page = format!("### CUDA {} for {}\n\n", plan.release, plan.platform);
    page += &format!("{state} in {time}, from `{}`: {dir}\n\n", plan.source);
    if let Some(compiler) = &outcome.readiness.host_compiler.path {
        let compiler = escaped(&compiler.to_string_lossy());
        page += &format!("Host compiler: {compiler}\n\n");
    }
    page += &section("Warnings", warnings);
    let mut notes = notes(outcome);
    notes.extend(link_only_suggestion(&outcome.toolkit, request, vars));
    page += &section("Notes", &notes);
    page += "| Component | Version | Download | From | Time |\n";
    page += "|---|---|--:|---|--:|\n";
    for package in plan.package_manager_downloads() {
        let start = package_cells(&package.name, &package.version, package.size);
        page += &format!("| {start} | the package manager |  |\n");
    }
    for (position, package) in plan.packages.iter().enumerate() {
        let start = package_cells(&package.name, &package.version, package.size());
        // A dry run has no reports.
        let report = outcome.reports.get(position);
        let from = report.map_or("", |report| report.from.describe());
        let time = report.map_or(String::new(), |report| seconds(report.time));
        page += &format!("| {start} | {from} | {time} |\n");
    }
    page + "\n"
}

pub fn of_failure(error: &Error, warnings: &[String]) -> String {
    let mut page = format!("### CUDA was not set up\n\n{}\n\n", escaped(&error.message));
    page += &section("Details", &error.details);
    if let Some(hint) = &error.hint {
        page += &format!("Hint: {}\n\n", escaped(hint));
    }
    page + &section("Warnings", warnings)
}

pub fn of_compiler_cache(report: &CacheReport) -> String {
    let mut page = "### The compiler cache\n\n".to_owned();
    for line in report.sentences() {
        page += &format!("- {}\n", escaped(&line));
    }
    if !report.slowest.is_empty() {
        page += "\n| Slowest files | Time to compile | Peak memory |\n|---|--:|--:|\n";
    }
    for file in &report.slowest {
        let (source, seconds) = (escaped(&file.source), file.cost.seconds);
        page += &format!("| {source} | {seconds:.1} s | {} |\n", file.memory());
    }
    page + "\n"
}

fn notes(outcome: &Outcome) -> Vec<String> {
    let mut notes = Vec::new();
    for finding in &outcome.readiness.findings {
        if finding.status == Status::Note {
            notes.push(finding.message.clone());
        }
    }
    notes
}

/// A list under a heading, or nothing if there are no items.
fn section(heading: &str, items: &[String]) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut text = format!("#### {heading}\n\n");
    for item in items {
        text += &format!("- {}\n", escaped(item));
    }
    text + "\n"
}

fn package_cells(name: &str, version: &str, size: Option<u64>) -> String {
    let size = size.map(text::size).unwrap_or_default();
    format!("{} | {} | {size}", escaped(name), escaped(version))
}

fn seconds(time: Duration) -> String {
    format!("{:.1} s", time.as_secs_f64())
}

/// Text that neither Markdown nor HTML acts on.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    let mut previous = ' ';
    for c in text::message(text).chars() {
        if needs_escape(c, previous) {
            escaped += &format!("&#{};", u32::from(c));
        } else {
            escaped.push(c);
        }
        previous = c;
    }
    escaped
}

fn needs_escape(c: char, previous: char) -> bool {
    match c {
        '.' | '-' | '/' => false,
        // Inside a word, an underscore starts no emphasis.
        '_' => !previous.is_alphanumeric(),
        _ => c.is_ascii_punctuation(),
    }
}
