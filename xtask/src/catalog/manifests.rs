//! Reads NVIDIA's manifests, apart from the product's own parser so that each checks the other.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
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
        let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let file_name = name(&path);
        let label = file_name.strip_prefix("redistrib_").and_then(|rest| rest.strip_suffix(".json"));
        let Some(label) = label else { continue };
        let archives = archives(&serde_json::from_slice(&fs::read(&path)?)?)
            .with_context(|| format!("{} has an unknown shape", path.display()))?;
        all.push(Manifest { product: name(&path.with_file_name("")), label: label.into(), archives });
    }
    all.sort_by_key(|manifest| (manifest.product.clone(), super::numbers(&manifest.label)));
    Ok(all)
}

fn archives(manifest: &Value) -> Option<Vec<Archive>> {
    let mut found = Vec::new();
    for (name, component) in objects(manifest) {
        for (platform, entry) in objects(component) {
            let variants: Vec<_> = match entry.get("relative_path") {
                Some(_) => vec![(None, entry)],
                None => objects(entry).map(|(variant, entry)| (Some(variant.clone()), entry)).collect(),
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
    value.as_object().into_iter().flatten().filter(|(_, value)| value.is_object())
}

impl Manifest {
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
    fn to_yaml(&self) -> String {
        let Self { name, version, platform, path, size, sha256, .. } = self;
        let variant = |joint| self.variant.as_ref().map_or(String::new(), |v| format!("{joint}{v}"));
        let extension = if platform.starts_with("windows") { "zip" } else { "tar.xz" };
        let usual =
            format!("{name}/{platform}/{name}-{platform}-{version}{}-archive.{extension}", variant("_"));
        let path = if *path == usual { String::new() } else { format!(" {path}") };
        format!("    {platform}{}: {size} {sha256}{path}\n", variant(" "))
    }
}
