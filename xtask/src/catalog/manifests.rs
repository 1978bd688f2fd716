//! Reads NVIDIA's manifests. The product's parser is not reused, so that each checks the other.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use super::{SEPARATOR, sort_key};

const SHA256_BYTES: usize = 32;

pub struct Manifest {
    pub product: String,
    pub label: String,
    pub archives: Vec<Archive>,
    /// The file as NVIDIA published it.
    pub json: String,
}

pub struct Archive {
    pub name: String,
    pub version: String,
    pub platform: String,
    /// The CUDA version that it is built for, such as `cuda12`, where there is a choice.
    pub variant: Option<String>,
    pub path: String,
    pub size: u64,
    pub sha256: String,
}

/// Every `<product>/redistrib_<label>.json`, by product and then oldest first.
pub fn read_all(dir: &Path) -> Result<Vec<Manifest>> {
    let mut manifests = Vec::new();
    for file in WalkDir::new(dir).min_depth(2).max_depth(2) {
        let path = file?.into_path();
        let name = file_name(&path);
        let Some(label) = label_of(&name) else {
            continue;
        };
        let product = file_name(path.parent().context("no parent folder")?);
        let manifest = Manifest::parse(&product, label, &fs::read_to_string(&path)?)
            .with_context(|| format!("cannot read {}", path.display()))?;
        manifests.push(manifest);
    }
    manifests.sort_by_key(|manifest| sort_key(&manifest.product, &manifest.label));
    Ok(manifests)
}

fn file_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// The label in a manifest's file name.
pub fn label_of(file_name: &str) -> Option<&str> {
    file_name.strip_prefix("redistrib_")?.strip_suffix(".json")
}

impl Manifest {
    pub fn parse(product: &str, label: &str, json: &str) -> Result<Self> {
        let archives = parse_archives(&serde_json::from_str(json)?).unwrap_or_default();
        ensure!(!archives.is_empty(), "it has an unknown shape");
        for archive in &archives {
            ensure!(
                archive.is_well_formed(),
                "the entry of {:?} has a malformed name, path or digest",
                archive.path
            );
        }
        Ok(Self {
            product: product.into(),
            label: label.into(),
            archives,
            json: json.into(),
        })
    }

    pub fn is_cuda(&self) -> bool {
        self.product == "cuda"
    }

    /// The CUDA in a label such as NCCL's `2.32.6-cuda12.9`.
    pub fn labelled_cuda(&self) -> Option<&str> {
        let (_version, cuda) = self.label.split_once("-cuda")?;
        Some(cuda)
    }

    pub fn to_yaml(&self) -> String {
        let Self { product, label, .. } = self;
        let mut yaml = format!("{SEPARATOR}release: {product} {label}\narchives:\n");
        for component in self.archives.chunk_by(|a, b| a.name == b.name) {
            yaml += &format!("  {} {}:\n", component[0].name, component[0].version);
            for archive in component {
                yaml += &archive.to_yaml();
            }
        }
        yaml
    }
}

/// Returns `None` if any archive lacks a field.
fn parse_archives(manifest: &Value) -> Option<Vec<Archive>> {
    let mut archives = Vec::new();
    for (name, component) in nested_objects(manifest) {
        for (platform, entry) in nested_objects(component) {
            // A platform has either one archive, or one for each variant.
            if entry.get("relative_path").is_some() {
                archives.push(Archive::parse(name, component, platform, None, entry)?);
                continue;
            }
            for (variant, entry) in nested_objects(entry) {
                let archive = Archive::parse(name, component, platform, Some(variant), entry)?;
                archives.push(archive);
            }
        }
    }
    Some(archives)
}

/// The fields whose values are objects. The others are metadata, such as `release_date`.
fn nested_objects(value: &Value) -> Vec<(&String, &Value)> {
    let Some(fields) = value.as_object() else {
        return Vec::new();
    };
    fields.iter().filter(|(_, v)| v.is_object()).collect()
}

impl Archive {
    fn parse(
        name: &str,
        component: &Value,
        platform: &str,
        variant: Option<&str>,
        entry: &Value,
    ) -> Option<Self> {
        Some(Self {
            name: name.into(),
            version: component["version"].as_str()?.into(),
            platform: platform.into(),
            variant: variant.map(str::to_owned),
            path: entry["relative_path"].as_str()?.into(),
            size: entry["size"].as_str()?.parse().ok()?,
            sha256: entry["sha256"].as_str()?.into(),
        })
    }

    fn is_well_formed(&self) -> bool {
        is_plain_word(&self.name)
            && is_plain_word(&self.version)
            && is_plain_word(&self.platform)
            && is_plain_word(&self.path)
            && self.variant.as_deref().is_none_or(is_plain_word)
            && hex::decode(&self.sha256).is_ok_and(|digest| digest.len() == SHA256_BYTES)
    }

    fn to_yaml(&self) -> String {
        let mut line = format!("    {}", self.platform);
        if let Some(variant) = &self.variant {
            line += &format!(" {variant}");
        }
        line += &format!(": {} {}", self.size, self.sha256);
        if self.path != self.conventional_path() {
            line += &format!(" {}", self.path);
        }
        line + "\n"
    }

    /// The path that NVIDIA usually gives such an archive, which the catalog leaves out.
    fn conventional_path(&self) -> String {
        let Self { name, platform, .. } = self;
        let version = match &self.variant {
            Some(variant) => format!("{}_{variant}", self.version),
            None => self.version.clone(),
        };
        let is_windows = platform.starts_with("windows");
        let extension = if is_windows { "zip" } else { "tar.xz" };
        format!("{name}/{platform}/{name}-{platform}-{version}-archive.{extension}")
    }
}

/// Whether the catalog can hold `text`: it quotes nothing, and separates fields by spaces.
fn is_plain_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-+/".contains(c))
}
