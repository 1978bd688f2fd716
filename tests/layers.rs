//! Holds src/ to the rows in ARCHITECTURE.md: a module imports only from the rows below its own.

use std::collections::BTreeMap;
use std::path::Path;

use lazy_regex::Regex;

/// Each module's row, counted from the top of the table under "Layers".
fn rows() -> BTreeMap<String, usize> {
    let page = include_str!("../ARCHITECTURE.md");
    let section = page
        .split("\n## ")
        .find(|section| section.starts_with("Layers"))
        .unwrap();
    let module = Regex::new(r"`(\w+)/`").unwrap();
    let mut rows = BTreeMap::new();
    for (row, line) in section.lines().filter(|l| l.starts_with("| `")).enumerate() {
        let first_cell = line.split(" | ").next().unwrap();
        for found in module.captures_iter(first_cell) {
            rows.insert(found[1].to_owned(), row);
        }
    }
    rows
}

/// The top-level modules that `code` names. `depth` is how many `super`s lead to the crate's root.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let root = format!(r"(?:\bcrate::|(?:\bsuper::){{{depth}}})");
    let path = Regex::new(&format!(r"{root}(\w+|\{{|\*)")).unwrap();
    let mut found = Vec::new();
    for line in code.lines() {
        // Inside `mod tests`, the first `super` is the file itself.
        if line.trim_start().starts_with("//") || line == "    use super::*;" {
            continue;
        }
        for captures in path.captures_iter(line) {
            found.push(captures[1].to_owned());
        }
    }
    found
}

/// What is wrong with the imports of the file at `path`, which is relative to src/.
fn violations(path: &str, code: &str, rows: &BTreeMap<String, usize>) -> Vec<String> {
    let module = path.split('/').next().unwrap();
    let Some(own_row) = rows.get(module) else {
        return vec![format!("{path} is in no row")];
    };
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let mut found = Vec::new();
    for import in imports(code, depth) {
        let is_below = rows.get(&import).is_some_and(|row| row > own_row);
        if import != module && !is_below {
            found.push(format!("{path} imports crate::{import}"));
        }
    }
    found
}

#[test]
fn a_module_imports_only_from_the_rows_below_it() {
    let rows = rows();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&src) {
        let file = entry.unwrap().into_path();
        let path = file.strip_prefix(&src).unwrap().to_str().unwrap();
        let path = path.replace('\\', "/");
        let is_entry_point = ["lib.rs", "main.rs", "fuzz.rs"].contains(&path.as_str());
        if path.ends_with(".rs") && !is_entry_point {
            let code = std::fs::read_to_string(&file).unwrap();
            found.extend(violations(&path, &code, &rows));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
    for module in rows.keys() {
        assert!(src.join(module).is_dir(), "there is no src/{module}");
    }
}

#[test]
fn every_way_to_break_the_rule_is_caught() {
    let rows = rows();
    for (path, code, is_allowed) in [
        ("store/lock.rs", "use crate::base::files;", true),
        ("store/lock.rs", "use super::Store;", true),
        ("store/lock.rs", "use crate::ops::install;", false),
        ("store/lock.rs", "    crate::cli::print(line)", false),
        ("store/lock.rs", "use super::super::ops::install;", false),
        ("store/lock.rs", "use crate::{base, ops};", false),
        ("store/mod.rs", "use super::ops::install;", false),
        ("cli/mod.rs", "use crate::action::Log;", false),
        ("loose.rs", "", false),
    ] {
        let found = violations(path, code, &rows);
        assert_eq!(found.is_empty(), is_allowed, "{path}: {code}");
    }
}

#[test]
fn no_two_types_share_a_name() {
    let definition = Regex::new(r"(?m)^ *(?:pub\S* )?(?:struct|enum|trait) (\w+)").unwrap();
    let mut files_by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let file = entry.unwrap().into_path();
        let code = std::fs::read_to_string(&file).unwrap_or_default();
        for found in definition.captures_iter(&code) {
            files_by_name
                .entry(found[1].to_owned())
                .or_default()
                .push(file.clone());
        }
    }
    assert!(files_by_name.contains_key("Plan"));
    files_by_name.retain(|_, files| files.len() > 1);
    assert!(files_by_name.is_empty(), "{files_by_name:#?}");
}
