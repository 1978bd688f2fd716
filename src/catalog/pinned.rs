//! The releases whose archives are pinned. Only the one that is asked for is parsed.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::Product;
use crate::model::{Archive, Manifest, Version};

const CUDA: &str = include_str!("../../catalog/cuda.yaml");
const PRODUCTS: &str = include_str!("../../catalog/products.yaml");

#[derive(Deserialize)]
struct Document {
    /// `name version`, then `platform [variant]`, then `size sha256 [path]`.
    archives: BTreeMap<String, BTreeMap<String, String>>,
}

/// Each release of a product, oldest first: its label and its YAML.
fn documents(product: &Product) -> impl Iterator<Item = (&'static str, &'static str)> {
    let file = if *product == Product::Cuda {
        CUDA
    } else {
        PRODUCTS
    };
    file.split("\n---").filter_map(move |document| {
        let heading = document
            .trim_start()
            .lines()
            .next()?
            .strip_prefix("release: ")?;
        heading
            .split_once(' ')
            .filter(|(name, _)| *name == product.name())
            .map(|(_, label)| (label, document))
    })
}

pub fn labels(product: &Product) -> Vec<&'static str> {
    documents(product).map(|(label, _)| label).collect()
}

/// The pinned CUDA releases, oldest first.
pub fn releases() -> Vec<Version> {
    labels(&Product::Cuda)
        .into_iter()
        .filter_map(|label| label.parse().ok())
        .collect()
}

pub fn manifest(product: &Product, label: &str) -> Option<Manifest> {
    let document: Document = super::load(documents(product).find(|(known, _)| *known == label)?.1);
    let rows = document.archives.iter().flat_map(|(component, platforms)| {
        platforms
            .iter()
            .map(move |(platform, file)| archive(component, platform, file))
    });
    Some(Manifest {
        product: product.clone(),
        label: label.to_owned(),
        pinned: true,
        archives: rows.collect::<Option<_>>()?,
    })
}

fn archive(component: &str, platform: &str, file: &str) -> Option<Archive> {
    let (name, version) = component.split_once(' ')?;
    let (platform, variant) = platform
        .split_once(' ')
        .map_or((platform, None), |(p, variant)| (p, Some(variant)));
    let mut fields = file.split(' ');
    let (size, sha256) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
    // The generator spells out every path that does not follow this pattern.
    let usual_path = || {
        let variant = variant.map_or(String::new(), |variant| format!("_{variant}"));
        let extension = if platform.starts_with("windows") {
            "zip"
        } else {
            "tar.xz"
        };
        format!("{name}/{platform}/{name}-{platform}-{version}{variant}-archive.{extension}")
    };
    Some(Archive {
        name: name.to_owned(),
        version: version.to_owned(),
        platform: platform.to_owned(),
        variant: variant.map(str::to_owned),
        path: fields.next().map_or_else(usual_path, str::to_owned),
        size,
        sha256,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pinned_release_is_readable() {
        let headings = CUDA
            .lines()
            .chain(PRODUCTS.lines())
            .filter_map(|line| line.strip_prefix("release: "));
        for (product, label) in headings.map(|heading| heading.split_once(' ').unwrap()) {
            let archives = manifest(&Product::named(product), label).unwrap().archives;
            assert!(!archives.is_empty(), "{product} {label}");
        }
        assert!(labels(&Product::Cuda).len() >= 37);
    }
}
