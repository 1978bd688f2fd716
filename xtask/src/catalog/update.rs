//! Pins the releases that NVIDIA has published since the catalog was written.
//!
//! A pin never changes: a release that the catalog holds is not fetched again.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::manifests::{Manifest, label_of};
use super::{SEPARATOR, catalog_path, version_numbers};
use crate::cmd;
use crate::files::write;
use crate::shell::Run;

pub const NVIDIA: &str = "https://developer.download.nvidia.com";

/// A product's YAML documents, by the numbers of their labels.
type Releases = BTreeMap<Vec<u64>, String>;

/// Prints what it did as a Markdown list, for the pull request.
pub fn run(base: &str) -> Result<()> {
    for name in ["cuda.yaml", "products.yaml"] {
        for line in update(&catalog_path(name), base)? {
            println!("- {line}");
        }
    }
    Ok(())
}

/// Adds the missing releases of the products in `file`, and returns a line of report for each.
fn update(file: &Path, base: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(file)?;
    let mut documents = text.split(SEPARATOR);
    let header = documents.next().unwrap_or_default();
    let mut products = BTreeMap::<&str, Releases>::new();
    for document in documents {
        let (product, label) = product_and_label(document)
            .with_context(|| format!("{} is malformed", file.display()))?;
        let releases = products.entry(product).or_default();
        releases.insert(version_numbers(label), format!("{SEPARATOR}{document}"));
    }

    let mut report = Vec::new();
    let mut updated = header.to_owned();
    for (product, mut releases) in products {
        report.extend(add_missing(product, &mut releases, base)?);
        updated.extend(releases.into_values());
    }
    write(file, updated)?;
    Ok(report)
}

pub(super) fn product_and_label(document: &str) -> Option<(&str, &str)> {
    let first_line = document.lines().next()?;
    first_line.strip_prefix("release: ")?.split_once(' ')
}

fn add_missing(product: &str, releases: &mut Releases, base: &str) -> Result<Vec<String>> {
    let folder = format!("{}/compute/{product}/redist/", base.trim_end_matches('/'));
    let index_page = fetch(&folder)?;
    let labels = linked_labels(&index_page);
    ensure!(
        !labels.is_empty(),
        "{folder} links to no manifest: check whether its format has changed"
    );
    let mut report = Vec::new();
    for label in labels {
        let version = version_numbers(label);
        // Manifests before the oldest pin hold nothing installable: for CUDA, those below 11.4.2.
        let oldest = releases.keys().next();
        let is_too_old = oldest.is_some_and(|oldest| version < *oldest);
        // cuDNN 8 repeats its releases under four-part labels, in an older format.
        let is_repeat = product == "cudnn" && version.len() > 3;
        if is_too_old || is_repeat || releases.contains_key(&version) {
            continue;
        }
        let json = fetch(&format!("{folder}redistrib_{label}.json"))?;
        match Manifest::parse(product, label, &json) {
            Ok(manifest) => {
                releases.insert(version, manifest.to_yaml());
                report.push(format!("Added {product} {label}"));
            }
            // One malformed manifest must not hold back all later releases.
            Err(error) => report.push(format!("Left out {product} {label}: {error}")),
        }
    }
    Ok(report)
}

/// The labels of the releases that an index page links to, oldest first.
fn linked_labels(index_page: &str) -> Vec<&str> {
    // Splitting at quotes separates the values of the `href` attributes from the rest.
    let mut labels: Vec<_> = index_page.split(['\'', '"']).filter_map(label_of).collect();
    labels.retain(|label| is_release(label));
    labels.sort_by_key(|label| (version_numbers(label), *label));
    labels.dedup();
    labels
}

/// Whether a label is only numbers, or is like NCCL's `2.32.6-cuda12.9`.
fn is_release(label: &str) -> bool {
    let numbers = label.replacen("-cuda", ".", 1);
    numbers.split('.').all(|part| part.parse::<u64>().is_ok())
}

/// Reads a URL or a path. One that ends in `/` gives its index page.
pub(super) fn fetch(address: &str) -> Result<String> {
    if address.contains("://") {
        return cmd!("curl", "--fail", "--silent", "--show-error", "--location")
            .args(["--retry", "5"])
            .args(["--proto-redir", "=https"])
            .args(["--max-time", "120"])
            .args(["--url", address])
            .read_stdout();
    }
    let mut path = address.to_owned();
    if path.ends_with('/') {
        path.push_str("index.html");
    }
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
        let mut text = String::from("# Header\n");
        for label in labels {
            let release = Manifest::parse(product, label, &manifest(label)).unwrap();
            text += &release.to_yaml();
        }
        text
    }

    /// The catalog and the report, after an update from a folder with these manifests.
    fn updated(
        product: &str,
        pinned: &[&str],
        served: &[(&str, &str)],
    ) -> Result<(String, Vec<String>)> {
        let dir = tempfile::tempdir()?;
        let file = dir.path().join("pins");
        let folder = dir.path().join(format!("compute/{product}/redist"));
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
    fn labels_that_name_a_cuda_are_pinned_too() {
        let [old, new] = ["2.32.6-cuda12.9", "2.32.6-cuda13.5"];
        let served = [(old, &*manifest(old)), (new, &manifest(new))];
        let (text, report) = updated("nccl", &[old], &served).unwrap();
        assert_eq!(text, catalog("nccl", &[old, new]));
        assert_eq!(report, ["Added nccl 2.32.6-cuda13.5"]);
    }

    #[test]
    fn pinned_older_and_repeated_releases_change_nothing() {
        let other = manifest("0");
        let served = ["8.4.0", "8.5.0", "8.5.0.96", "9.0.0-rc"].map(|label| (label, &*other));
        let (text, report) = updated("cudnn", &["8.5.0"], &served).unwrap();
        assert_eq!(text, catalog("cudnn", &["8.5.0"]));
        assert!(report.is_empty(), "{report:?}");
    }

    #[test]
    fn a_manifest_that_cannot_be_pinned_is_reported() {
        let short_digest = manifest("1").replace("abab", "ab");
        for malformed in ["<html>", "{}", &manifest("1:\n---"), &short_digest] {
            let served = [("13.1.0", malformed), ("13.2.0", &manifest("13.2.0"))];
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
