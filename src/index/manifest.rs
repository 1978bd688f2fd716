//! NVIDIA's redist manifests and their index, from the catalog or live.
//!
//! A pinned release never asks a server, so no server can replace its digests.

use lazy_regex::regex;
use serde_json::{Value, json};
use tracing::debug;
use url::Url;

use super::wrong_document;
use crate::base::error::{Error, Result};
use crate::catalog::{NVIDIA, pinned, publisher};
use crate::model::{Archive, Download, Manifest, Package, Platform, Product, Recipe, VerifiedBy};
use crate::request::Context;
use crate::store::Reuse;

const LIMIT_IN_MIB: usize = 4;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn index_url(product: &Product) -> String {
    format!("{NVIDIA}/compute/{}/redist/", publisher(product))
}

pub fn manifest_url(product: &Product, label: &str) -> String {
    format!("{}redistrib_{label}.json", index_url(product))
}

/// The labels that the product's index links to.
pub fn labels(product: &Product, reuse: Reuse, context: &Context) -> Result<Vec<String>> {
    let url = index_url(product);
    context
        .documents
        .read(&context.fetcher, &url, reuse, parse_index)
}

fn parse_index(page: &[u8], location: &str) -> Result<Vec<String>> {
    let link = regex!(r#"href=["']?[^"'> ]*?redistrib_([0-9][0-9a-z.-]{0,40})\.json["'> ]"#);
    let page = String::from_utf8_lossy(page);
    let labels = Vec::from_iter(link.captures_iter(&page).map(|found| found[1].to_owned()));
    if labels.is_empty() {
        return Err(wrong_document(format!("{location} lists no manifests")));
    }
    Ok(labels)
}

pub fn load(product: &Product, label: &str, context: &Context) -> Result<Manifest> {
    if let Some(manifest) = pinned::manifest(product, label) {
        return Ok(manifest);
    }
    debug!("the catalog does not pin {product} {label}, so its manifest gives the digests");
    let url = manifest_url(product, label);
    let documents = &context.documents;
    let archives = documents.read(&context.fetcher, &url, Reuse::Always, |bytes, location| {
        parse(bytes).map_err(|why| wrong_document(format!("{location} is not a manifest: {why}")))
    })?;
    Ok(Manifest {
        product: product.clone(),
        label: label.to_owned(),
        pinned: false,
        archives,
    })
}

/// Takes whatever has the shape of an archive and ignores the rest, since NVIDIA adds and drops
/// fields. An error says why the bytes are not a manifest.
pub fn parse(bytes: &[u8]) -> Result<Vec<Archive>, String> {
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    if bytes.len() > LIMIT_IN_MIB << 20 {
        return Err(format!("it is larger than the limit of {LIMIT_IN_MIB} MiB"));
    }
    let manifest: Value =
        serde_json::from_slice(bytes).map_err(|cause| format!("it is not JSON ({cause})"))?;

    let mut archives = Vec::new();
    for (name, component) in fields(&manifest) {
        let Some(version) = component["version"].as_str() else {
            continue;
        };
        // A platform holds either one archive, or an archive for each variant.
        for (platform, entry) in fields(component) {
            for (variant, entry) in fields(entry) {
                archives.extend(parse_archive(name, version, platform, Some(variant), entry));
            }
            archives.extend(parse_archive(name, version, platform, None, entry));
        }
    }
    if archives.is_empty() {
        return Err("it lists no archive with a digest".into());
    }
    Ok(archives)
}

/// An object's fields. Any other value has none.
fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn parse_archive(
    name: &str,
    version: &str,
    platform: &str,
    variant: Option<&str>,
    entry: &Value,
) -> Option<Archive> {
    let size = match &entry["size"] {
        Value::String(digits) => digits.parse().ok()?,
        number => number.as_u64()?,
    };
    Some(Archive {
        name: name.to_owned(),
        version: version.to_owned(),
        platform: platform.to_owned(),
        variant: variant.map(str::to_owned),
        path: entry["relative_path"].as_str()?.to_owned(),
        size,
        sha256: entry["sha256"].as_str()?.parse().ok()?,
    })
}

/// The package that installs one of the manifest's archives.
pub fn package(manifest: &Manifest, archive: &Archive, platform: Platform) -> Result<Package> {
    let Some(url) = archive_url(&manifest.product, archive) else {
        let message = format!("the manifest puts {} on another server", archive.name);
        return Err(Error::integrity(message));
    };
    let verified_by = if manifest.pinned {
        VerifiedBy::Catalog
    } else {
        VerifiedBy::Manifest
    };
    let download = Download {
        name: archive.name.clone(),
        version: archive.version.clone(),
        url: Some(url),
        size: Some(archive.size),
        sha256: Some(archive.sha256),
        verified_by,
        ..Download::default()
    };
    let mut package = Package::new(&manifest.product, platform, Recipe::Archive, download);
    package.manifest = Some(manifest.label.clone());
    Ok(package)
}

/// The path may leave the product's folder, as those of previews do, but not NVIDIA's server.
fn archive_url(product: &Product, archive: &Archive) -> Option<String> {
    let folder = Url::parse(&index_url(product)).ok()?;
    let url = String::from(folder.join(&archive.path).ok()?);
    if !url.starts_with(&format!("{NVIDIA}/")) {
        return None;
    }
    Some(url)
}

/// The manifest in NVIDIA's format, for a mirror.
pub fn to_json(manifest: &Manifest) -> Value {
    let mut json = json!({ "release_label": manifest.label });
    for archive in &manifest.archives {
        let entry = json!({
            "relative_path": archive.path,
            "sha256": archive.sha256,
            "size": archive.size.to_string(),
        });
        let component = &mut json[&archive.name];
        component["version"] = json!(archive.version);
        match &archive.variant {
            Some(variant) => component[&archive.platform][variant] = entry,
            None => component[&archive.platform] = entry,
        }
    }
    json
}
