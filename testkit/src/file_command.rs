//! The files in which a step leaves its variables and outputs.

use std::collections::BTreeMap;

/// Reads a file command as the runner does.
pub fn records(text: &str) -> BTreeMap<String, String> {
    let (mut lines, mut records) = (text.lines(), BTreeMap::new());
    while let Some(line) = lines.next() {
        let (name, fence) = line.split_once("<<").unwrap();
        records.insert(
            name.to_owned(),
            lines
                .by_ref()
                .take_while(|line| *line != fence)
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }
    records
}
