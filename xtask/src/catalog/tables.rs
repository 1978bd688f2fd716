//! Turns the tab-separated download tables into lists of pinned files.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};

type Row = HashMap<String, String>;

fn read(path: &Path) -> Result<Vec<Row>> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns: Vec<_> = lines.next().context("the table is empty")?.collect();
    let row = |cells| {
        columns
            .iter()
            .cloned()
            .zip(Iterator::chain(cells, std::iter::repeat(String::new())))
            .collect()
    };
    Ok(lines.map(row).collect())
}

fn line(fields: &[(&str, &str)]) -> String {
    let known = fields.iter().filter(|(_, value)| !value.is_empty());
    let spell = |&(key, value): &(&str, &str)| match key {
        "size" | "kind" | "platform" => format!("{key}: {value}"),
        _ => format!("{key}: \"{value}\""),
    };
    format!(
        "- {{{}}}\n",
        known.map(spell).collect::<Vec<_>>().join(", ")
    )
}

fn platform(row: &Row) -> String {
    format!("{}-{}", row["os"], row["arch"])
}

pub fn installers(data: &Path) -> Result<String> {
    let rows = read(&data.join("installers.tsv"))?;
    let usable = rows
        .iter()
        .filter(|row| !row["note"].starts_with("DO NOT USE"));
    let spell = |row: &Row| {
        let head = [
            ("version", &*row["release"]),
            ("platform", &platform(row)),
            ("kind", &row["kind"]),
        ];
        let file = [
            ("url", &*row["url"]),
            ("size", &row["bytes"]),
            ("sha256", &row["sha256"]),
            ("md5", &row["md5"]),
        ];
        line(&[&head[..], &file].concat())
    };
    Ok(usable.map(spell).collect())
}

/// The archives from before cuDNN had manifests.
pub fn cudnn(data: &Path) -> Result<String> {
    let rows = read(&data.join("cudnn-legacy.tsv"))?;
    let is_old = |row: &&Row| {
        super::numbers(&row["cudnn"]) < vec![8, 5] && !["deb", "rpm"].contains(&&*row["format"])
    };
    let spell = |row: &Row| {
        let head = [
            ("version", &*row["cudnn"]),
            ("platform", &platform(row)),
            ("cuda", &row["cuda"]),
        ];
        line(
            &[
                &head[..],
                &[("url", &row["url"]), ("sha256", &row["sha256"])],
            ]
            .concat(),
        )
    };
    Ok(rows.iter().filter(is_old).map(spell).collect())
}

pub fn hip(data: &Path) -> Result<String> {
    let rows = read(&data.join("hip.tsv"))?;
    let spell = |row: &Row| {
        let head = [("version", &*row["rocm"]), ("platform", "linux-x86_64")];
        line(
            &[
                &head[..],
                &[("url", &row["url"]), ("sha256", &row["sha256"])],
            ]
            .concat(),
        )
    };
    Ok(rows
        .iter()
        .filter(|row| row["what"].ends_with(" deb"))
        .map(spell)
        .collect())
}
