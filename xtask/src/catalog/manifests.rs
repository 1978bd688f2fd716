//! Reads NVIDIA's manifests, apart from the product's own parser so that each checks the other.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

pub struct Manifest {
    pub product: String,
    pub label: String,
    pub archives: Vec<Archive>,
}

pub struct Archive {
    pub name: String,
    pub version: String,
    pub platform: String,
    pub variant: Option<String>,
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

/// Every `<product>/redistrib_<label>.json`, by product and then oldest first.
pub fn read_all(dir: &Path) -> Result<Vec<Manifest>> {
    let mut all = Vec::new();
    for file in walkdir::WalkDir::new(dir).min_depth(2).max_depth(2) {
        let path = file?.into_path();
        let name = |path: &Path| {
            path.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let file_name = name(&path);
        let Some(label) = label_of(&file_name) else {
            continue;
        };
        let manifest = Manifest::parse(
            &name(&path.with_file_name("")),
            label,
            &fs::read_to_string(&path)?,
        );
        all.push(manifest.with_context(|| format!("cannot read {}", path.display()))?);
    }
    all.sort_by_key(|manifest| (manifest.product.clone(), super::numbers(&manifest.label)));
    Ok(all)
}

/// The label in a manifest's file name.
pub fn label_of(file_name: &str) -> Option<&str> {
    file_name.strip_prefix("redistrib_")?.strip_suffix(".json")
}

fn archives(manifest: &Value) -> Option<Vec<Archive>> {
    let mut found = Vec::new();
    for (name, component) in objects(manifest) {
        for (platform, entry) in objects(component) {
            let variants: Vec<_> = match entry.get("relative_path") {
                Some(_) => vec![(None, entry)],
                None => objects(entry)
                    .map(|(variant, entry)| (Some(variant.clone()), entry))
                    .collect(),
            };
            for (variant, entry) in variants {
                found.push(Archive {
                    name: name.clone(),
                    version: component["version"].as_str()?.into(),
                    platform: platform.clone(),
                    variant,
                    path: entry["relative_path"].as_str()?.into(),
                    size: entry["size"].as_str()?.parse().ok()?,
                    sha256: entry["sha256"].as_str()?.into(),
                });
            }
        }
    }
    Some(found)
}

fn objects(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.is_object())
}

impl Manifest {
    pub fn parse(product: &str, label: &str, json: &str) -> Result<Self> {
        let archives =
            archives(&serde_json::from_str(json)?).filter(|archives| !archives.is_empty());
        let archives = archives.context("it has an unknown shape")?;
        if let Some(archive) = archives.iter().find(|archive| !archive.fits_the_catalog()) {
            bail!(
                "the entry of {:?} has a malformed name, path or digest",
                archive.path
            );
        }
        Ok(Self {
            product: product.into(),
            label: label.into(),
            archives,
        })
    }

    pub fn to_yaml(&self) -> String {
        let mut text = format!("---\nrelease: {} {}\narchives:\n", self.product, self.label);
        for component in self.archives.chunk_by(|a, b| a.name == b.name) {
            text += &format!("  {} {}:\n", component[0].name, component[0].version);
            text.extend(component.iter().map(Archive::to_yaml));
        }
        text
    }
}

impl Archive {
    /// The catalog quotes nothing, and separates fields by spaces.
    fn fits_the_catalog(&self) -> bool {
        let is_word = |text: &String| {
            !text.is_empty()
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c))
        };
        [&self.name, &self.version, &self.platform, &self.path]
            .into_iter()
            .chain(&self.variant)
            .all(is_word)
            && hex::decode(&self.sha256).is_ok_and(|digest| digest.len() == 32)
    }

    fn to_yaml(&self) -> String {
        let Self {
            name,
            version,
            platform,
            path,
            size,
            sha256,
            ..
        } = self;
        let variant = |joint| {
            self.variant
                .as_ref()
                .map_or(String::new(), |v| format!("{joint}{v}"))
        };
        let extension = if platform.starts_with("windows") {
            "zip"
        } else {
            "tar.xz"
        };
        let usual = format!(
            "{name}/{platform}/{name}-{platform}-{version}{}-archive.{extension}",
            variant("_")
        );
        let path = if *path == usual {
            String::new()
        } else {
            format!(" {path}")
        };
        format!("    {platform}{}: {size} {sha256}{path}\n", variant(" "))
    }
}
