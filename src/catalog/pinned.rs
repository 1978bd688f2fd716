//! The releases whose archives are pinned. Only the one that is asked for is parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{load, publisher};
use crate::model::{Archive, Manifest, Product, Version};

const CUDA: &str = include_str!("../../catalog/cuda.yaml");
const PRODUCTS: &str = include_str!("../../catalog/products.yaml");

/// One release's YAML document, of which only the first line has been read.
pub(super) struct ReleaseDocument {
    pub label: &'static str,
    pub yaml: &'static str,
}

#[derive(Deserialize)]
struct PinnedArchives {
    /// `name version`, then `platform [variant]`, then `size sha256 [path]`.
    archives: BTreeMap<String, BTreeMap<String, String>>,
}

/// A product's releases, oldest first.
fn documents(product: &Product) -> impl Iterator<Item = ReleaseDocument> {
    let file = match product {
        Product::Cuda => CUDA,
        _ => PRODUCTS,
    };
    documents_in(file, publisher(product).name())
}

pub(super) fn documents_in(
    file: &'static str,
    product: &str,
) -> impl Iterator<Item = ReleaseDocument> {
    let heading = format!("release: {product} ");
    file.split("\n---").filter_map(move |yaml| {
        let label = yaml.trim_start().lines().next()?.strip_prefix(&heading)?;
        Some(ReleaseDocument { label, yaml })
    })
}

/// The labels of a product's pinned releases, oldest first.
pub fn labels(product: &Product) -> Vec<&'static str> {
    documents(product).map(|document| document.label).collect()
}

/// The pinned CUDA releases, oldest first.
pub fn releases() -> Vec<Version> {
    documents(&Product::Cuda)
        .filter_map(|document| document.label.parse().ok())
        .collect()
}

pub fn manifest(product: &Product, label: &str) -> Option<Manifest> {
    let document = documents(product).find(|document| document.label == label)?;
    let release: PinnedArchives = load(document.yaml);
    let mut archives = Vec::new();
    for (component, builds) in &release.archives {
        for (build, file) in builds {
            archives.push(parse_archive(component, build, file)?);
        }
    }
    Some(Manifest {
        product: product.clone(),
        label: label.to_owned(),
        pinned: true,
        archives,
    })
}

/// The arguments are the three levels of [`PinnedArchives::archives`].
fn parse_archive(component: &str, build: &str, file: &str) -> Option<Archive> {
    let (name, version) = component.split_once(' ')?;

    let mut build = build.split(' ');
    let platform = build.next()?;
    let variant = build.next();

    let mut file = file.split(' ');
    let size = file.next()?.parse().ok()?;
    let sha256 = file.next()?.parse().ok()?;
    let path = match file.next() {
        Some(path) => path.to_owned(),
        None => usual_path(name, version, platform, variant),
    };
    Some(Archive {
        name: name.to_owned(),
        version: version.to_owned(),
        platform: platform.to_owned(),
        variant: variant.map(str::to_owned),
        path,
        size,
        sha256,
    })
}

/// The catalog spells out only the paths that do not follow this pattern.
fn usual_path(name: &str, version: &str, platform: &str, variant: Option<&str>) -> String {
    let variant = variant.map_or(String::new(), |variant| format!("_{variant}"));
    let extension = if platform.starts_with("windows") {
        "zip"
    } else {
        "tar.xz"
    };
    format!("{name}/{platform}/{name}-{platform}-{version}{variant}-archive.{extension}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pinned_release_is_readable() {
        for line in CUDA.lines().chain(PRODUCTS.lines()) {
            let Some(heading) = line.strip_prefix("release: ") else {
                continue;
            };
            let (product, label) = heading.split_once(' ').unwrap();
            let archives = manifest(&Product::named(product), label).unwrap().archives;
            assert!(!archives.is_empty(), "{heading}");
        }
        assert!(labels(&Product::Cuda).len() >= 37);
    }
}
