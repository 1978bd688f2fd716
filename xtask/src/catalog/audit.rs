//! Compares the catalog's second-hand pins with NVIDIA's server.
//!
//! A manifest gives the digests of its archives. A file that no manifest lists is only asked for
//! its size, since those files are over a terabyte together.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::manifests::Manifest;
use super::tables::INFERRED_URL;
use super::update::{NVIDIA, fetch, product_and_label};
use super::{SEPARATOR, catalog_path};
use crate::cmd;
use crate::shell::Run;

pub fn run(base: &str) -> Result<()> {
    let base = base.trim_end_matches('/');
    let mut faults = Vec::new();
    for name in ["cuda.yaml", "products.yaml"] {
        faults.extend(audit_releases(
            &fs::read_to_string(catalog_path(name))?,
            base,
        )?);
    }
    for name in ["installers.yaml", "cudnn-legacy.yaml", "tensorrt.yaml"] {
        faults.extend(audit_rows(&fs::read_to_string(catalog_path(name))?, base)?);
    }
    finish(&faults)
}

pub fn finish(faults: &[String]) -> Result<()> {
    for fault in faults {
        println!("::error::{fault}");
    }
    let count = faults.len();
    ensure!(
        count == 0,
        "{count} pins differ from the server: see catalog/README.md"
    );
    Ok(())
}

fn audit_releases(file: &str, base: &str) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for document in file.split(SEPARATOR).skip(1) {
        let (product, label) = product_and_label(document).context("a release has no heading")?;
        let url = format!("{base}/compute/{product}/redist/redistrib_{label}.json");
        match fetch(&url).and_then(|json| Manifest::parse(product, label, &json)) {
            Ok(live) if live.to_yaml() == format!("{SEPARATOR}{document}") => {}
            Ok(_) => faults.push(format!(
                "{url} has other paths, sizes or digests than the catalog"
            )),
            Err(error) => faults.push(format!("{url}: {}", last_line(&error))),
        }
    }
    Ok(faults)
}

fn audit_rows(file: &str, base: &str) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for row in file.lines().filter(|line| line.starts_with("- {")) {
        let url = field(row, "url").context("a row has no URL")?;
        let url = url.replace(NVIDIA, base);
        match (size_on_server(&url), field(row, "size")) {
            // The catalog does not claim that such a file exists.
            (Err(error), _) if row.ends_with(INFERRED_URL) => {
                println!("::warning::{url}, an inferred URL: {}", last_line(&error));
            }
            (Err(error), _) => faults.push(format!("{url}: {}", last_line(&error))),
            (Ok(actual), Some(pinned)) if actual != pinned => {
                faults.push(format!(
                    "{url} has {actual} bytes, and the catalog says {pinned}"
                ));
            }
            (Ok(_), _) => {}
        }
    }
    Ok(faults)
}

/// Where curl failed, this is its own message.
pub fn last_line(error: &anyhow::Error) -> String {
    let text = error.to_string();
    text.trim_end()
        .lines()
        .last()
        .unwrap_or_default()
        .to_owned()
}

fn field<'a>(row: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = row.split_once(&format!(" {name}: "))?;
    Some(rest.split([',', '}']).next()?.trim_matches('"'))
}

pub fn size_on_server(url: &str) -> Result<String> {
    let size = cmd!(
        "curl",
        "--head",
        "--fail",
        "--silent",
        "--show-error",
        "--location"
    )
    .args(["--retry", "5", "--max-time", "60", "--output", "/dev/null"])
    .args(["--write-out", "%header{content-length}\n", "--url", url])
    .read_stdout()?;
    Ok(size.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use testkit::Server;
    use testkit::archive::Archive;
    use testkit::mirror::Mirror;

    use super::*;

    #[test]
    fn a_manifest_that_changed_or_went_is_a_fault() {
        let dir = tempfile::tempdir().unwrap();
        let server = Server::folder(dir.path());
        let release = Mirror::new(dir.path()).cuda("13.0.99", "linux-x86_64");
        let json = fs::read_to_string(release.manifest()).unwrap();
        let pinned = Manifest::parse("cuda", "13.0.99", &json).unwrap().to_yaml();
        let faults = || audit_releases(&pinned, &server.url()).unwrap().concat();
        assert_eq!(faults(), "");

        release.add("libcurand", "13.0.1", Archive::new());
        assert!(faults().contains("other paths, sizes or digests"));
        fs::remove_file(release.manifest()).unwrap();
        assert!(faults().contains("404"));
    }

    #[test]
    fn a_missing_file_is_no_fault_if_its_url_is_inferred() {
        let dir = tempfile::tempdir().unwrap();
        let server = Server::folder(dir.path());
        let row = format!("- {{version: \"1\", url: \"{NVIDIA}/a\"}} {INFERRED_URL}");
        assert_eq!(audit_rows(&row, &server.url()).unwrap(), [""; 0]);
        assert_eq!(server.take_requests().len(), 1);
    }

    #[test]
    fn a_file_of_another_size_or_none_is_a_fault() {
        let dir = tempfile::tempdir().unwrap();
        let server = Server::folder(dir.path());
        fs::write(dir.path().join("a"), "12345").unwrap();
        for (name, size, fault) in [
            ("a", ", size: 5", ""),
            ("a", "", ""),
            ("a", ", size: 6", "/a has 5 bytes, and the catalog says 6"),
            (
                "b",
                "",
                "/b: curl: (22) The requested URL returned error: 404",
            ),
        ] {
            let row = format!("- {{version: \"1\", url: \"{NVIDIA}/{name}\"{size}}}");
            let faults = audit_rows(&row, &server.url()).unwrap().concat();
            assert_eq!(faults.replace(&server.url(), ""), fault);
        }
    }
}
