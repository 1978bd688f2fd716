//! Linux: headers and libraries live under `targets/`, and `include`, `lib64` and `lib` link there.

use crate::model::{Package, Plan, Platform};

pub fn target_dir(platform: Platform) -> String {
    format!("targets/{}", platform.folder())
}

pub fn place(path: &str, package: &Package, plan: &Plan) -> Option<String> {
    let target = target_dir(package.platform);
    let path = path.strip_prefix(&format!("{target}/")).unwrap_or(path);
    // `rest` is empty, or starts with a slash.
    let (top, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    // The runfile of 10.1 puts cuBLAS in `lib/x86_64-linux-gnu`, as a distribution would.
    let rest = rest
        .strip_prefix(&format!("/{}", package.platform.triple()))
        .unwrap_or(rest);

    let is_in_lib_pkgconfig = top.starts_with("lib") && rest.starts_with("/pkgconfig/");
    let is_pkg_config = top == "pkg-config" || top == "pkgconfig" || is_in_lib_pkgconfig;
    if top == "include" {
        return Some(format!("{target}/include{rest}"));
    }
    if (top == "lib" || top == "lib64") && !is_pkg_config {
        return Some(format!("{target}/lib{rest}"));
    }
    if is_pkg_config {
        let (_, name) = rest.rsplit_once('/')?;
        return (package.platform == plan.built_for()).then(|| format!("pkgconfig/{name}"));
    }
    // Of a package for a `target`, nothing else is of use here.
    if package.platform != plan.platform {
        return None;
    }
    Some(path.to_owned())
}

/// Whether `path` is `targets`, a target's folder, or its `include` or `lib`.
pub fn is_structural_folder(path: &str) -> bool {
    path.starts_with("targets") && path.matches('/').count() <= 2
}
