//! Keeps both action.yml files, `--help` and the manual in step.

use std::collections::BTreeSet;

use crate::sandbox::*;

fn declared(action: &str, section: &str) -> BTreeSet<String> {
    let action: serde_json::Value = serde_yaml::from_str(action).unwrap();
    action[section]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect()
}

/// The names in the first column of the table under a heading.
fn documented(page: &str, heading: &str) -> BTreeSet<String> {
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with(heading))
        .unwrap();
    let cells = section
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split(" | ").next());
    cells
        .flat_map(|cell| cell.split(','))
        .map(|name| name.trim_matches([' ', '`']).to_owned())
        .collect()
}

const MAIN: &str = include_str!("../../action.yml");
const COMPAT: &str = include_str!("../../compat/action.yml");

#[test]
fn every_input_is_a_flag_and_is_documented() {
    let help = Sandbox::new().run("install --help").ok().stdout;
    let flags = regex_lite::Regex::new(r"(?m)^ {6}--([a-z0-9-]+)").unwrap();
    let flags: BTreeSet<_> = flags
        .captures_iter(&help)
        .map(|found| found[1].to_owned())
        .filter(|flag| flag != "json")
        .collect();
    assert_eq!(declared(MAIN, "inputs"), flags);
    assert_eq!(
        documented(include_str!("../../docs/action.md"), "Inputs"),
        flags
    );
    assert_eq!(
        documented(include_str!("../../docs/migrating.md"), "Inputs"),
        declared(COMPAT, "inputs")
    );
}

#[test]
fn every_output_is_declared_and_documented() {
    let sandbox = Sandbox::new();
    let written = |step| {
        sandbox
            .action(
                step,
                &[
                    ("cuda-version", "12.6"),
                    ("cuda", "12.6.3"),
                    ("dry-run", "true"),
                ],
            )
            .outputs
            .into_keys()
            .collect()
    };
    let outputs: BTreeSet<_> = written("main");
    assert_eq!(
        outputs,
        sandbox
            .plan("12.6")
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    );
    assert_eq!(
        [
            declared(MAIN, "outputs"),
            documented(include_str!("../../docs/action.md"), "Outputs")
        ],
        [outputs.clone(), outputs]
    );
    assert_eq!(declared(COMPAT, "outputs"), written("compat"));
}

#[test]
fn every_command_and_component_is_documented() {
    let sandbox = Sandbox::new();
    let help = sandbox.run("--help").ok().stdout;
    let commands = help
        .split("\n\n")
        .find(|block| block.starts_with("Commands:"))
        .unwrap()
        .lines()
        .skip(1);
    let commands: BTreeSet<_> = commands
        .map(|line| line.split_whitespace().next().unwrap().to_owned())
        .filter(|name| name != "help")
        .collect();
    assert_eq!(
        documented(include_str!("../../docs/command-line.md"), "Commands"),
        commands
    );
    for line in sandbox.run("list --components").ok().stdout.lines() {
        let name = line.split_whitespace().next().unwrap();
        assert!(
            include_str!("../../docs/components.md").contains(&format!("`{name}`")),
            "{name}"
        );
    }
}
