//! Turns the tab-separated download tables into lists of pinned files.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::version_numbers;

/// The first version of cuDNN that has a manifest.
const CUDNN_MANIFESTS_SINCE: &[u64] = &[8, 5];
const UNQUOTED_FIELDS: [&str; 3] = ["size", "kind", "platform"];

/// A row's cells, by column name.
type Row = HashMap<String, String>;

pub fn installers(data: &Path) -> Result<String> {
    let mut yaml = String::new();
    for row in read_table(&data.join("installers.tsv"))? {
        if row["note"].starts_with("DO NOT USE") {
            continue;
        }
        yaml += &yaml_item(&[
            ("version", &row["release"]),
            ("platform", &platform(&row)),
            ("kind", &row["kind"]),
            ("url", &row["url"]),
            ("size", &row["bytes"]),
            ("sha256", &row["sha256"]),
            ("md5", &row["md5"]),
        ]);
    }
    Ok(yaml)
}

/// The comment after a row whose URL no source states.
pub const INFERRED_URL: &str = "# inferred URL";

/// The archives from before cuDNN had manifests.
pub fn legacy_cudnn(data: &Path) -> Result<String> {
    let mut yaml = String::new();
    for row in read_table(&data.join("cudnn-legacy.tsv"))? {
        let has_manifest = version_numbers(&row["cudnn"]).as_slice() >= CUDNN_MANIFESTS_SINCE;
        if has_manifest || row["format"] == "deb" || row["format"] == "rpm" {
            continue;
        }
        let item = yaml_item(&[
            ("version", &row["cudnn"]),
            ("platform", &platform(&row)),
            ("cuda", &row["cuda"]),
            ("url", &row["url"]),
            ("sha256", &row["sha256"]),
        ]);
        if row["note"].contains("URL INFERRED") {
            yaml += &format!("{} {INFERRED_URL}\n", item.trim_end());
        } else {
            yaml += &item;
        }
    }
    Ok(yaml)
}

pub fn tensorrt(data: &Path) -> Result<String> {
    let mut yaml = String::new();
    for row in read_table(&data.join("tensorrt.tsv"))? {
        let fields = ["version", "platform", "cuda", "url", "size", "sha256"];
        yaml += &yaml_item(&fields.map(|field| (field, row[field].as_str())));
    }
    Ok(yaml)
}

pub fn hip(data: &Path) -> Result<String> {
    let mut yaml = String::new();
    for row in read_table(&data.join("hip.tsv"))? {
        if !row["what"].ends_with(" deb") {
            continue;
        }
        yaml += &yaml_item(&[
            ("version", &row["rocm"]),
            ("platform", "linux-x86_64"),
            ("url", &row["url"]),
            ("sha256", &row["sha256"]),
        ]);
    }
    Ok(yaml)
}

fn read_table(path: &Path) -> Result<Vec<Row>> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut lines = text.lines();
    let header = lines.next().context("the table is empty")?;
    let mut rows = Vec::new();
    for line in lines {
        let mut cells = line.split('\t');
        let mut row = Row::new();
        for column in header.split('\t') {
            // A line may omit its empty last cells.
            let cell = cells.next().unwrap_or_default();
            row.insert(column.to_owned(), cell.to_owned());
        }
        rows.push(row);
    }
    Ok(rows)
}

fn platform(row: &Row) -> String {
    format!("{}-{}", row["os"], row["arch"])
}

/// One line of a YAML list. Fields with no value are left out.
fn yaml_item(fields: &[(&str, &str)]) -> String {
    let mut pairs = Vec::new();
    for (key, value) in fields {
        if value.is_empty() {
            continue;
        }
        if UNQUOTED_FIELDS.contains(key) {
            pairs.push(format!("{key}: {value}"));
        } else {
            pairs.push(format!("{key}: \"{value}\""));
        }
    }
    format!("- {{{}}}\n", pairs.join(", "))
}
