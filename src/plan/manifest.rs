//! NVIDIA's redist manifests and their index, from the catalog or live.

use serde_json::{Value, json};
use url::Url;

use super::{Download, FOREIGN_PAGE_HINT, NVIDIA, Package, Recipe, Reuse, VerifiedBy};
use crate::catalog::pinned;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::request::{Platform, Version};
use crate::text;

pub struct Manifest {
    pub product: String,
    pub label: String,
    pub pinned: bool,
    pub archives: Vec<Archive>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    pub name: String,
    pub version: String,
    pub platform: String,
    /// `cuda12` or `cuda13.3`, where one release has builds for several.
    pub variant: Option<String>,
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

pub fn index_url(product: &str) -> String {
    format!("{NVIDIA}/compute/{product}/redist/")
}

pub fn manifest_url(product: &str, label: &str) -> String {
    format!("{}redistrib_{label}.json", index_url(product))
}

/// The labels that the product's index links to.
pub fn labels(product: &str, reuse: Reuse, context: &Context) -> Result<Vec<String>> {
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

impl Manifest {
    /// A pinned release never asks a server, so no server can replace its digests.
    pub fn load(product: &str, label: &str, context: &Context) -> Result<Self> {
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
        Ok(Self {
            product: product.to_owned(),
            label: label.to_owned(),
            pinned: false,
            archives,
        })
    }

    /// For each component, the archive that suits a platform and a CUDA.
    pub fn archives_for(&self, platform: Platform, cuda: &Version) -> Vec<&Archive> {
        let components = self.archives.chunk_by(|a, b| a.name == b.name);
        let best = components.filter_map(|archives| {
            let fitting = archives
                .iter()
                .filter(|archive| archive.is_for(platform) && archive.suits(cuda));
            fitting.max_by_key(|archive| archive.built_for())
        });
        best.collect()
    }

    pub fn has_platform(&self, platform: Platform) -> bool {
        self.archives
            .iter()
            .any(|archive| archive.platform == platform.name())
    }

    pub fn package(&self, archive: &Archive, platform: Platform) -> Result<Package> {
        // The path is relative as a URL is, and previews climb out of the folder with it.
        let url = Url::parse(&index_url(&self.product)).and_then(|base| base.join(&archive.path));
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
            sha256: Some(archive.sha256.clone()),
            verified_by: if self.pinned {
                VerifiedBy::Catalog
            } else {
                VerifiedBy::Manifest
            },
            ..Download::default()
        };
        let package = Package::new(&self.product, platform, Recipe::Archive, download);
        Ok(Package {
            manifest: Some(self.label.clone()),
            ..package
        })
    }

    /// In NVIDIA's shape, for a mirror.
    pub fn to_json(&self) -> Value {
        let mut manifest = json!({ "release_label": self.label });
        for Archive {
            name,
            version,
            platform,
            variant,
            path,
            size,
            sha256,
        } in &self.archives
        {
            manifest[name]["version"] = json!(version);
            let slot = &mut manifest[name][platform];
            *variant
                .iter()
                .fold(slot, |slot, variant| &mut slot[variant]) =
                json!({ "relative_path": path, "sha256": sha256, "size": size.to_string() });
        }
        manifest
    }
}

impl Archive {
    fn is_for(&self, platform: Platform) -> bool {
        self.platform == platform.name() || self.platform == "linux-all" && !platform.is_windows()
    }

    pub fn built_for(&self) -> Option<Version> {
        self.variant.as_ref()?.strip_prefix("cuda")?.parse().ok()
    }

    fn suits(&self, cuda: &Version) -> bool {
        match self.built_for() {
            None => self.variant.is_none(),
            // Before 11, minor versions do not mix, and `cuda10` means 10.2.
            Some(built) if built.numbers() == [10] => cuda.line().numbers() == [10, 2],
            Some(built) => built.major() == cuda.major() && built.minor() <= cuda.minor(),
        }
    }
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
                            sha256: entry["sha256"].as_str()?.to_lowercase(),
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
