//! NVIDIA's redist manifests and their index, from the catalog or live.

use serde_json::{Value, json};
use url::Url;

use super::FOREIGN_PAGE_HINT;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{NVIDIA, pinned};
use crate::model::Product;
use crate::model::{Archive, Manifest};
use crate::model::{Download, Package, Platform, Recipe, VerifiedBy};
use crate::request::Context;
use crate::store::Reuse;

pub fn index_url(product: &Product) -> String {
    format!("{NVIDIA}/compute/{product}/redist/")
}

pub fn manifest_url(product: &Product, label: &str) -> String {
    format!("{}redistrib_{label}.json", index_url(product))
}

/// The labels that the product's index links to.
pub fn labels(product: &Product, reuse: Reuse, context: &Context) -> Result<Vec<String>> {
    context.documents.read(
        &context.fetcher,
        &index_url(product),
        reuse,
        |page, location| {
            let page = String::from_utf8_lossy(page);
            let links = text::matches(
                r#"href=["']?[^"'> ]*?redistrib_([0-9][0-9a-z.-]{0,40})\.json["'> ]"#,
                &page,
            );
            if links.is_empty() {
                return Err(Error::unreachable(format!("{location} lists no manifests"))
                    .hint(FOREIGN_PAGE_HINT));
            }
            Ok(links.into_iter().map(|[label]| label.to_owned()).collect())
        },
    )
}

/// Reads by shape, since NVIDIA adds and drops fields. What has no digest is not an archive.
pub fn parse(bytes: &[u8]) -> Result<Vec<Archive>, String> {
    fn objects(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
        value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| value.is_object())
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.len() > 4 << 20 {
        return Err("it is larger than the limit of 4 MiB".into());
    }
    let manifest: Value =
        serde_json::from_slice(bytes).map_err(|cause| format!("it is not JSON ({cause})"))?;
    let mut archives = Vec::new();
    for (name, component) in objects(&manifest) {
        for (platform, entry) in objects(component) {
            let variants = objects(entry).map(|(variant, entry)| (Some(variant), entry));
            archives.extend(
                variants
                    .chain([(None, entry)])
                    .filter_map(|(variant, entry)| {
                        Some(Archive {
                            name: name.clone(),
                            version: component["version"].as_str()?.to_owned(),
                            platform: platform.clone(),
                            variant: variant.cloned(),
                            path: entry["relative_path"].as_str()?.to_owned(),
                            size: entry["size"]
                                .as_u64()
                                .or_else(|| entry["size"].as_str()?.parse().ok())?,
                            sha256: entry["sha256"].as_str()?.parse().ok()?,
                        })
                    }),
            );
        }
    }
    if archives.is_empty() {
        Err("it lists no archive with a digest".into())
    } else {
        Ok(archives)
    }
}

/// A pinned release never asks a server, so no server can replace its digests.
pub fn load(product: &Product, label: &str, context: &Context) -> Result<Manifest> {
    if let Some(manifest) = pinned::manifest(product, label) {
        return Ok(manifest);
    }
    let archives = context.documents.read(
        &context.fetcher,
        &manifest_url(product, label),
        Reuse::Always,
        |bytes, location| {
            parse(bytes).map_err(|why| {
                Error::unreachable(format!("{location} is not a manifest: {why}"))
                    .hint(FOREIGN_PAGE_HINT)
            })
        },
    )?;
    Ok(Manifest {
        product: product.clone(),
        label: label.to_owned(),
        pinned: false,
        archives,
    })
}

pub fn package(manifest: &Manifest, archive: &Archive, platform: Platform) -> Result<Package> {
    // The path is relative as a URL is, and previews climb out of the folder with it.
    let url = Url::parse(&index_url(&manifest.product)).and_then(|base| base.join(&archive.path));
    let url = url
        .ok()
        .map(String::from)
        .filter(|url| url.starts_with(&format!("{NVIDIA}/")));
    let elsewhere = || {
        Error::integrity(format!(
            "the manifest puts {} on another server",
            archive.name
        ))
    };
    let download = Download {
        name: archive.name.clone(),
        version: archive.version.clone(),
        url: Some(url.ok_or_else(elsewhere)?),
        size: Some(archive.size),
        sha256: Some(archive.sha256),
        verified_by: if manifest.pinned {
            VerifiedBy::Catalog
        } else {
            VerifiedBy::Manifest
        },
        ..Download::default()
    };
    let package = Package::new(&manifest.product, platform, Recipe::Archive, download);
    Ok(Package {
        manifest: Some(manifest.label.clone()),
        ..package
    })
}

/// In NVIDIA's shape, for a mirror.
pub fn to_json(manifest: &Manifest) -> Value {
    let mut json = json!({ "release_label": manifest.label });
    for Archive {
        name,
        version,
        platform,
        variant,
        path,
        size,
        sha256,
    } in &manifest.archives
    {
        json[name]["version"] = json!(version);
        let slot = &mut json[name][platform];
        *variant
            .iter()
            .fold(slot, |slot, variant| &mut slot[variant]) =
            json!({ "relative_path": path, "sha256": sha256, "size": size.to_string() });
    }
    json
}
