//! Pins the releases that NVIDIA has published since the catalog was written.
//!
//! A pin never changes: a release that the catalog holds is not fetched again.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::manifests::{Manifest, label_of};
use super::numbers;
use crate::cmd;
use crate::shell::{Run, repository, write};

pub const NVIDIA: &str = "https://developer.download.nvidia.com";
const SEPARATOR: &str = "---\n";

/// A product's YAML documents, by the numbers of their labels.
type Releases = BTreeMap<Vec<u64>, String>;

/// Prints what it did as a Markdown list, for the pull request.
pub fn run(base: &str) -> Result<()> {
    for name in ["cuda.yaml", "products.yaml"] {
        for line in update(&repository().join("catalog").join(name), base)? {
            println!("- {line}");
        }
    }
    Ok(())
}

fn update(file: &Path, base: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(file)?;
    let mut documents = text.split(SEPARATOR);
    let header = documents.next().unwrap_or_default();
    let mut products = BTreeMap::<&str, Releases>::new();
    for document in documents {
        let release = document
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("release: ")?.split_once(' '));
        let (product, label) =
            release.with_context(|| format!("{} is malformed", file.display()))?;
        products
            .entry(product)
            .or_default()
            .insert(numbers(label), format!("{SEPARATOR}{document}"));
    }
    let mut report = Vec::new();
    for (product, releases) in &mut products {
        report.extend(add_missing(product, releases, base)?);
    }
    let body: String = products
        .into_values()
        .flat_map(Releases::into_values)
        .collect();
    write(file, format!("{header}{body}"))?;
    Ok(report)
}

fn add_missing(product: &str, releases: &mut Releases, base: &str) -> Result<Vec<String>> {
    let folder = format!("{}/compute/{product}/redist/", base.trim_end_matches('/'));
    let index = fetch(&folder)?;
    let listed = labels(&index);
    ensure!(
        !listed.is_empty(),
        "{folder} links to no manifest: check whether its format has changed"
    );
    let mut report = Vec::new();
    for (order, label) in listed {
        // Manifests before the oldest pin hold nothing installable: for CUDA, those below 11.4.2.
        let too_old = releases.keys().next().is_some_and(|oldest| order < *oldest);
        // cuDNN 8 repeats its releases under four-part labels, in an older format.
        let repeated = product == "cudnn" && order.len() > 3;
        if too_old || repeated || releases.contains_key(&order) {
            continue;
        }
        // One odd manifest must not hold back all later releases.
        match Manifest::parse(
            product,
            label,
            &fetch(&format!("{folder}redistrib_{label}.json"))?,
        ) {
            Ok(manifest) => {
                releases.insert(order, manifest.to_yaml());
                report.push(format!("Added {product} {label}"));
            }
            Err(error) => report.push(format!("Left out {product} {label}: {error}")),
        }
    }
    Ok(report)
}

/// The numeric labels that an index page links to, oldest first.
fn labels(index: &str) -> BTreeSet<(Vec<u64>, &str)> {
    let is_numeric = |label: &&str| label.split('.').all(|part| part.parse::<u64>().is_ok());
    let quoted = index.split(['\'', '"']);
    quoted
        .filter_map(label_of)
        .filter(is_numeric)
        .map(|label| (numbers(label), label))
        .collect()
}

/// Reads a URL or a path. One that ends in `/` gives its index page.
fn fetch(address: &str) -> Result<String> {
    if address.contains("://") {
        let mut curl = cmd!(
            "curl",
            "--fail",
            "--silent",
            "--show-error",
            "--location",
            "--retry",
            "5"
        );
        return curl
            .args([
                "--proto-redir",
                "=https",
                "--max-time",
                "120",
                "--url",
                address,
            ])
            .text();
    }
    let path = if address.ends_with('/') {
        format!("{address}index.html")
    } else {
        address.into()
    };
    fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn manifest(version: &str) -> String {
        let archive =
            json!({ "relative_path": "a.tar.xz", "size": "1", "sha256": "ab".repeat(32) });
        json!({ "part": { "version": version, "linux-x86_64": archive } }).to_string()
    }

    fn catalog(product: &str, labels: &[&str]) -> String {
        let pin = |label: &&str| {
            Manifest::parse(product, label, &manifest(label))
                .unwrap()
                .to_yaml()
        };
        format!("# Header\n{}", labels.iter().map(pin).collect::<String>())
    }

    /// The catalog and the report, after an update from a folder with these manifests.
    fn updated(
        product: &str,
        pinned: &[&str],
        served: &[(&str, &str)],
    ) -> Result<(String, Vec<String>)> {
        let dir = tempfile::tempdir()?;
        let (file, folder) = (
            dir.path().join("pins"),
            dir.path().join(format!("compute/{product}/redist")),
        );
        let mut index = String::from("<a href='..'>..</a>");
        for (label, json) in served {
            write(&folder.join(format!("redistrib_{label}.json")), json)?;
            index += &format!("<a href='redistrib_{label}.json'>redistrib_{label}.json</a>");
        }
        write(&folder.join("index.html"), index)?;
        write(&file, catalog(product, pinned))?;
        let report = update(&file, &dir.path().to_string_lossy())?;
        Ok((fs::read_to_string(file)?, report))
    }

    #[test]
    fn new_releases_and_late_patches_are_merged_in_order() {
        let served = [
            ("12.10.0", &*manifest("12.10.0")),
            ("12.8.2", &manifest("12.8.2")),
        ];
        let (text, report) = updated("cuda", &["12.8.1", "12.9.0"], &served).unwrap();
        assert_eq!(
            text,
            catalog("cuda", &["12.8.1", "12.8.2", "12.9.0", "12.10.0"])
        );
        assert_eq!(report, ["Added cuda 12.8.2", "Added cuda 12.10.0"]);
    }

    #[test]
    fn pinned_older_and_repeated_releases_change_nothing() {
        let other = manifest("0");
        let served = ["8.4.0", "8.5.0", "8.5.0.96", "9.0.0-rc"].map(|label| (label, &*other));
        assert_eq!(
            updated("cudnn", &["8.5.0"], &served).unwrap(),
            (catalog("cudnn", &["8.5.0"]), vec![])
        );
    }

    #[test]
    fn a_manifest_that_cannot_be_pinned_is_reported() {
        let short_digest = manifest("1").replace("abab", "ab");
        for odd in ["<html>", "{}", &manifest("1:\n---"), &short_digest] {
            let served = [("13.1.0", odd), ("13.2.0", &manifest("13.2.0"))];
            let (text, report) = updated("cuda", &["13.0.0"], &served).unwrap();
            assert_eq!(text, catalog("cuda", &["13.0.0", "13.2.0"]));
            assert!(
                report[0].starts_with("Left out cuda 13.1.0: "),
                "{report:?}"
            );
        }
    }

    #[test]
    fn an_index_without_manifests_is_an_error() {
        let error = updated("cuda", &["13.0.0"], &[]).unwrap_err();
        assert!(
            error.to_string().contains("links to no manifest"),
            "{error}"
        );
    }
}
