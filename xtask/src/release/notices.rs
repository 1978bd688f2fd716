//! The licences and copyright notices of all that is linked into the released binaries.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use walkdir::WalkDir;

use super::package::PLATFORMS;
use crate::cmd;
use crate::shell::Run;
use crate::workspace::repository;

const INTRODUCTION: &str = "\
setup-cuda contains the following software. It also contains Rust's standard library, under MIT or
Apache-2.0, and on Linux musl, Copyright Rich Felker and others, under MIT. Those licences' texts
are among the ones below.

";
/// Deep enough for the C libraries that some crates bundle.
const SEARCH_DEPTH: usize = 2;

pub fn render() -> Result<String> {
    let linked = linked_crates()?;
    let metadata = cmd!("cargo", "metadata", "--locked", "--format-version=1")
        .current_dir(repository())
        .read_stdout()?;
    let metadata: Value = serde_json::from_str(&metadata)?;

    let mut notices = INTRODUCTION.to_owned();
    let mut crates_by_text: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for package in metadata["packages"].as_array().context("no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if !linked.contains(&name) {
            continue;
        }
        notices += &format!("{name}: {}\n", field("license"));
        let dir = Path::new(field("manifest_path")).with_file_name("");
        for text in licence_texts(&dir)? {
            crates_by_text.entry(text).or_default().insert(name.clone());
        }
    }
    for (text, crates) in crates_by_text {
        let crates = Vec::from_iter(crates).join(", ");
        notices += &format!("\n{}\n{crates}\n\n{text}\n", "=".repeat(80));
    }
    Ok(notices)
}

/// As `name v1.2.3`.
fn linked_crates() -> Result<BTreeSet<String>> {
    let mut tree = cmd!("cargo", "tree", "--locked", "--package=setup-cuda");
    tree.args(["--edges=normal,no-proc-macro", "--prefix=none"]);
    for platform in PLATFORMS {
        tree.args(["--target", platform.target]);
    }
    let mut crates = BTreeSet::new();
    for line in tree.current_dir(repository()).read_stdout()?.lines() {
        let words: Vec<_> = line.split(' ').take(2).collect();
        crates.insert(words.join(" "));
    }
    Ok(crates)
}

fn licence_texts(dir: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(dir).max_depth(SEARCH_DEPTH) {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let is_licence = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"]
            .iter()
            .any(|start| name.starts_with(start));
        if !is_licence || !entry.file_type().is_file() {
            continue;
        }
        let text = String::from_utf8_lossy(&fs::read(entry.path())?)
            .trim()
            .to_owned();
        // zstd offers the GPL as a choice, and xz's covers only its scripts.
        if !text.starts_with("GNU ") {
            texts.push(text);
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_linked_on_any_platform_is_listed_with_its_notices() {
        let notices = render().unwrap();
        for expected in [
            "\nrustls v",
            "\njunction v",
            "\nzstd-sys v",
            "Meta Platforms",
            "XZ Utils",
        ] {
            assert!(notices.contains(expected), "{expected}");
        }
        assert!(!notices.contains("\nproptest v"));
    }
}
