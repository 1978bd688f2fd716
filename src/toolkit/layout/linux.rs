//! Linux: headers and libraries live under `targets/`, and `include`, `lib64` and `lib` link there.

use crate::model::{Package, Plan, Platform};

pub fn target_dir(platform: Platform) -> String {
    format!("targets/{}", platform.folder())
}

pub fn place(path: &str, package: &Package, plan: &Plan) -> Option<String> {
    let target = target_dir(package.platform);
    let path = path
        .strip_prefix(&target)
        .and_then(|rest| rest.strip_prefix('/'))
        .unwrap_or(path);
    let (top, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    // The runfile of 10.1 gives cuBLAS a distribution's folder.
    let rest = rest
        .strip_prefix(&format!("/{}", package.platform.triple()))
        .unwrap_or(rest);
    let is_pkg_config = ["pkg-config", "pkgconfig"].contains(&top)
        || top.starts_with("lib") && rest.starts_with("/pkgconfig/");
    match top {
        _ if is_pkg_config && package.platform == plan.platform => {
            Some(format!("pkgconfig/{}", rest.rsplit_once('/')?.1))
        }
        _ if is_pkg_config => None,
        "include" => Some(format!("{target}/include{rest}")),
        "lib" | "lib64" => Some(format!("{target}/lib{rest}")),
        _ => (package.platform == plan.platform).then(|| path.to_owned()),
    }
}

/// Whether `path` is one of the folders that the layout itself is made of.
pub fn is_frame(path: &str) -> bool {
    path.starts_with("targets") && path.matches('/').count() <= 2
}
