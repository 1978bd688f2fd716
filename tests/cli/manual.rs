//! Keeps both action.yml files, `--help` and the manual in step.

use std::collections::BTreeSet;

use lazy_regex::Regex;
use serde_json::Value;

use crate::sandbox::*;

const MAIN_ACTION: &str = include_str!("../../action.yml");
const COMPAT_ACTION: &str = include_str!("../../compat/action.yml");
const ACTION_PAGE: &str = include_str!("../../docs/action.md");
const COMMAND_LINE_PAGE: &str = include_str!("../../docs/command-line.md");
const COMPONENTS_PAGE: &str = include_str!("../../docs/components.md");
const MIGRATING_PAGE: &str = include_str!("../../docs/migrating.md");

/// The inputs that only the runner sets.
const JOB_STATUS: &str = "job-status";
const JOB_MATRIX: &str = "job-matrix";

fn keys_of(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

/// The names in a section of an action.yml.
fn declared(action: &str, section: &str) -> BTreeSet<String> {
    let action: Value = serde_yaml::from_str(action).unwrap();
    keys_of(&action[section])
}

fn inputs_for_users(action: &str) -> BTreeSet<String> {
    let mut inputs = declared(action, "inputs");
    inputs.remove(JOB_STATUS);
    inputs.remove(JOB_MATRIX);
    inputs
}

/// The names in the first column of the table under a heading.
fn documented(page: &str, heading: &str) -> BTreeSet<String> {
    let mut sections = page.split("\n## ");
    let section = sections.find(|text| text.starts_with(heading)).unwrap();
    let mut names = BTreeSet::new();
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let first_cell = row.split(" | ").next().unwrap();
        for name in first_cell.split(',') {
            names.insert(name.trim_matches(['|', ' ', '`']).to_owned());
        }
    }
    names
}

/// The first group of each match.
fn captured(pattern: &str, text: &str) -> BTreeSet<String> {
    let regex = Regex::new(pattern).unwrap();
    regex
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// The names of the outputs that a step writes.
fn written(sandbox: &Sandbox, step: &str) -> BTreeSet<String> {
    let inputs = [
        ("cuda-version", "12.6"),
        ("cuda", "12.6.3"),
        ("dry-run", "true"),
    ];
    sandbox.action(step, &inputs).outputs.into_keys().collect()
}

#[test]
fn every_input_is_a_flag_and_is_documented() {
    let help = Sandbox::new().run("install --help").ok().stdout;
    // This skips the flags with a short form, `--help` and `--verbose`, which are no inputs.
    let mut flags = captured(r"(?m)^ {6}--([a-z0-9-]+)", &help);
    flags.remove("json");
    assert_eq!(inputs_for_users(MAIN_ACTION), flags);
    assert_eq!(documented(ACTION_PAGE, "Inputs"), flags);
    assert_eq!(
        documented(MIGRATING_PAGE, "Inputs"),
        inputs_for_users(COMPAT_ACTION)
    );
}

#[test]
fn both_post_steps_always_run_and_learn_the_jobs_status() {
    for action in [MAIN_ACTION, COMPAT_ACTION] {
        let action: Value = serde_yaml::from_str(action).unwrap();
        assert_eq!(action["runs"]["post-if"], "always()");
        assert_eq!(action["inputs"][JOB_STATUS]["default"], "${{ job.status }}");
        assert_eq!(
            action["inputs"][JOB_MATRIX]["default"],
            "${{ toJSON(matrix) }}"
        );
    }
}

#[test]
fn compat_declares_every_input_and_output_of_the_main_action_that_does_not_clash() {
    // Its place is taken by `cuda` and `version`.
    const CLASHING_INPUTS: [&str; 1] = ["cuda-version"];
    let inputs = &declared(MAIN_ACTION, "inputs") - &declared(COMPAT_ACTION, "inputs");
    assert_eq!(Vec::from_iter(inputs), CLASHING_INPUTS);
    assert!(declared(MAIN_ACTION, "outputs").is_subset(&declared(COMPAT_ACTION, "outputs")));
}

#[test]
fn every_output_is_declared_and_documented() {
    let sandbox = Sandbox::new();
    let outputs = written(&sandbox, "main");
    assert_eq!(keys_of(&sandbox.plan("12.6")), outputs);
    assert_eq!(declared(MAIN_ACTION, "outputs"), outputs);
    assert_eq!(documented(ACTION_PAGE, "Outputs"), outputs);
    assert_eq!(
        declared(COMPAT_ACTION, "outputs"),
        written(&sandbox, "compat")
    );
}

#[test]
fn every_command_is_documented() {
    let help = Sandbox::new().run("--help").ok().stdout;
    // Commands are the only indented lines that start with a letter.
    let mut commands = captured(r"(?m)^  ([a-z][a-z-]*) ", &help);
    commands.remove("help");
    assert_eq!(documented(COMMAND_LINE_PAGE, "Commands"), commands);
}

#[test]
fn every_component_is_documented() {
    let listed = Sandbox::new().run("list --components").ok().stdout;
    for line in listed.lines() {
        let name = line.split_whitespace().next().unwrap();
        assert!(COMPONENTS_PAGE.contains(&format!("`{name}`")), "{name}");
    }
}
