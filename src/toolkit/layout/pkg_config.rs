//! pkg-config files that work wherever the toolkit is.

use std::path::Path;

use super::linux::target_dir;
use super::tree::{Item, Layout};
use crate::base::error::{IoResult, Result};
use crate::catalog::{self, component_id, components};
use crate::model::{FileInfo, Plan, Version};

/// Such a file is rewritten in memory, so a larger one is left as it is.
const LARGEST_FILE: u64 = 64 * 1024;
/// From CUDA 13 on, Thrust and CUB are in this folder. nvcc searches it, and g++ does not.
const CCCL: &str = "include/cccl";

pub fn is_pkg_config_file(path: &str, info: &FileInfo) -> bool {
    path.starts_with("pkgconfig/") && info.size < LARGEST_FILE
}

/// A package's pkg-config file, with paths relative to itself.
pub fn relocatable(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).cannot("read", file)?;
    let mut text = String::new();
    for line in String::from_utf8_lossy(&bytes).lines() {
        text += &relocated(line);
        text.push('\n');
    }
    Ok(text)
}

fn relocated(line: &str) -> String {
    match line.split_once('=') {
        Some((name @ ("cudaroot" | "prefix"), _)) => format!("{name}=${{pcfiledir}}/.."),
        Some(("libdir", dir)) if dir.starts_with('/') || dir.ends_with("-gnu") => {
            "libdir=${pcfiledir}/../lib64".to_owned()
        }
        Some(("includedir", dir)) if dir.starts_with('/') => {
            "includedir=${pcfiledir}/../include".to_owned()
        }
        _ => line.to_owned(),
    }
}

/// Writes the files that the packages lack. Each of CUDA's own goes by `cudart-12.6`, as NVIDIA
/// names it, and by `cudart`.
pub fn add_missing(layout: &mut Layout, plan: &Plan) {
    let cuda = plan.release.major_minor();
    let suffix = format!("-{cuda}.pc");
    for package in &plan.packages {
        for library in &components().get(&component_id(package)).pkg_config {
            if let Some(text) = describe(library, &cuda, layout, plan) {
                let path = format!("pkgconfig/{}{suffix}", library.to_lowercase());
                layout.add_if_absent(path, Item::file(text));
            }
        }
        let product = &package.product;
        if catalog::library(product).pkg_config
            && let Some(version) = plan.product_version(product)
            && let Some(text) = describe(product.name(), &version, layout, plan)
        {
            layout.add_if_absent(format!("pkgconfig/{product}.pc"), Item::file(text));
        }
    }
    add_cccl(layout, plan);
    let files: Vec<_> = layout.below("pkgconfig").cloned().collect();
    for file in files {
        if let Some(stem) = file.strip_suffix(&suffix) {
            layout.link_if_present(&format!("{stem}.pc"), &file);
        }
    }
}

/// Puts CCCL's folder in cudart's file, be that NVIDIA's or ours.
fn add_cccl(layout: &mut Layout, plan: &Plan) {
    let path = cudart_file(plan);
    if layout.has(&format!("{}/{CCCL}", target_dir(plan.built_for())))
        && let Some(Item::Written(bytes, _)) = layout.items.get(&path)
        && let Some(text) = with_cccl(&String::from_utf8_lossy(bytes))
    {
        layout.items.insert(path, Item::file(text));
    }
}

fn cudart_file(plan: &Plan) -> String {
    format!("pkgconfig/cudart-{}.pc", plan.release.major_minor())
}

/// `None` if the file has no flags, or they name the folder already.
fn with_cccl(text: &str) -> Option<String> {
    let flags = text.lines().find(|line| line.starts_with("Cflags:"))?;
    if flags.contains("/cccl") {
        return None;
    }
    Some(text.replacen(flags, &format!("{flags} -I${{includedir}}/cccl"), 1))
}

/// The file for a library, if the toolkit has that library.
fn describe(library: &str, version: &Version, layout: &Layout, plan: &Plan) -> Option<String> {
    let target = target_dir(plan.built_for());
    let mut dirs = ["lib", "lib/stubs"].into_iter();
    let dir = dirs.find(|dir| layout.has(&format!("{target}/{dir}/lib{library}.so")))?;
    Some(format!(
        "cudaroot=${{pcfiledir}}/..\n\
         libdir=${{cudaroot}}/{target}/{dir}\n\
         includedir=${{cudaroot}}/{target}/include\n\
         \n\
         Name: {library}\n\
         Description: CUDA's {library} library\n\
         Version: {version}\n\
         Libs: -L${{libdir}} -l{library}\n\
         Cflags: -I${{includedir}}\n"
    ))
}
