//! Applies the action's problem matcher to a log, as the runner does.

use lazy_regex::Regex;
use serde_json::Value;

/// The annotation that a line gets, as `severity|file|line|message`.
pub fn annotation_of(line: &str) -> Option<String> {
    let file: Value = serde_json::from_str(include_str!("../../dist/matcher.json")).unwrap();
    let mut annotations = Vec::new();
    for matcher in file["problemMatcher"].as_array().unwrap() {
        annotations.extend(apply(&matcher["pattern"][0], line));
    }
    // The runner takes the first match, and its order of matchers differs from step to step.
    assert!(annotations.len() < 2, "several patterns match: {line}");
    annotations.pop()
}

fn apply(pattern: &Value, line: &str) -> Option<String> {
    let regex = Regex::new(pattern["regexp"].as_str().unwrap()).unwrap();
    let found = regex.captures(line)?;
    let field = |name: &str| {
        let group = pattern[name].as_u64()?;
        Some(found.get(group as usize)?.as_str())
    };
    let severity = field("severity").unwrap_or("error");
    let rest = ["file", "line", "message"].map(|name| field(name).unwrap_or_default());
    Some(format!("{severity}|{}", rest.join("|")))
}
