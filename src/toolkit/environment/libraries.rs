//! The variables through which build tools find cuDNN, NCCL, HIP and the like.

use std::path::{Path, PathBuf};

use super::builder::Builder;
use crate::base::files;
use crate::catalog::libraries;
use crate::machine::header_folder;
use crate::model::Product;
use crate::toolkit::Toolkit;

struct LibraryFolders {
    root: PathBuf,
    include: PathBuf,
    lib: PathBuf,
}

pub fn add(builder: &mut Builder, toolkit: &Toolkit) {
    for (product, library) in libraries() {
        let Some(folders) = folders_of(product, toolkit) else {
            continue;
        };
        set_all(builder, &library.variables.root, &folders.root);
        set_all(builder, &library.variables.include, &folders.include);
        set_all(builder, &library.variables.lib, &folders.lib);
    }
    if toolkit.plan.external.is_some() {
        add_side_prefix(builder, toolkit);
    }
    if toolkit.plan.package_of(&Product::Hip).is_some() {
        let rocm = toolkit.own_dir.join("rocm");
        builder.set("HIP_PLATFORM", "nvidia");
        builder.set_path("HIP_PATH", &rocm);
        builder.set_path("ROCM_PATH", &rocm);
        builder.prepend("PATH", &[rocm.join("bin")]);
        builder.prepend("CMAKE_PREFIX_PATH", &[rocm]);
    }
}

fn set_all(builder: &mut Builder, names: &[String], dir: &Path) {
    for name in names {
        builder.set_path(name, dir);
    }
}

/// No compiler looks in a side prefix by itself.
fn add_side_prefix(builder: &mut Builder, toolkit: &Toolkit) {
    let LibraryFolders { root, include, lib } = own_folders(toolkit);
    if !include.exists() {
        return;
    }
    if toolkit.plan.platform.is_windows() {
        builder.prepend("INCLUDE", &[include]);
        builder.prepend("LIB", &[lib]);
    } else {
        builder.prepend("CPATH", &[include]);
        builder.prepend("LIBRARY_PATH", &[lib]);
    }
    builder.prepend("CMAKE_PREFIX_PATH", &[root]);
}

fn folders_of(product: &Product, toolkit: &Toolkit) -> Option<LibraryFolders> {
    if let Some(library) = toolkit.plan.external_library(product) {
        return Some(external_folders(&library.prefix, product, toolkit));
    }
    toolkit
        .plan
        .package_of(product)
        .map(|_| own_folders(toolkit))
}

fn own_folders(toolkit: &Toolkit) -> LibraryFolders {
    let root = toolkit.own_dir.clone();
    let include = match toolkit.plan.target {
        Some(target) if !target.is_windows() => format!("targets/{}/include", target.folder()),
        _ => "include".to_owned(),
    };
    LibraryFolders {
        include: files::join(&root, &include),
        lib: files::join(&root, &toolkit.library_folder()),
        root,
    }
}

fn external_folders(prefix: &Path, product: &Product, toolkit: &Toolkit) -> LibraryFolders {
    let debian = prefix.join("lib").join(toolkit.plan.platform.triple());
    let usual = files::join(prefix, &toolkit.library_folder());
    let lib = [debian, usual].into_iter().find(|dir| dir.is_dir());
    LibraryFolders {
        root: prefix.to_owned(),
        include: header_folder(prefix, product).unwrap_or(prefix.join("include")),
        lib: lib.unwrap_or(prefix.join("lib")),
    }
}
