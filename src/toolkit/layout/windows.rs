//! Windows: import libraries in `lib\x64`, and DLLs where this release keeps its own.

use super::unwrap::Unwrapper;
use crate::model::{Package, Plan, Product};
use crate::store::Entry;

/// `bin/x64` if CUDA's own packages have files there, and otherwise `bin`.
pub fn dll_folder(plan: &Plan, entries: &[Entry]) -> String {
    let nested = format!("bin/{}", plan.platform.folder());
    if plan.platform.is_windows() {
        for (package, entry) in plan.packages.iter().zip(entries) {
            if package.product == Product::Cuda && has_files_in(&nested, package, entry, plan) {
                return nested;
            }
        }
    }
    "bin".to_owned()
}

fn has_files_in(dir: &str, package: &Package, entry: &Entry, plan: &Plan) -> bool {
    let listing = &entry.contents.listing;
    let Ok(unwrapper) = Unwrapper::new(package, &plan.release, listing) else {
        return false;
    };
    let mut paths = listing
        .files
        .keys()
        .filter_map(|path| unwrapper.unwrap(path));
    paths.any(|path| path.starts_with(dir))
}

pub fn place(path: &str, package: &Package, plan: &Plan, dll_folder: &str) -> Option<String> {
    let arch = package.platform.folder();
    let is_for_target = package.platform != plan.platform;
    let is_library = package.product != Product::Cuda;
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_in_lib = dir == "lib" || dir == format!("lib/{arch}");
    let is_in_bin = dir == "bin" || dir == format!("bin/{arch}");

    if name.to_lowercase().ends_with(".lib") && is_in_lib {
        return Some(format!("lib/{arch}/{name}"));
    }
    if name.to_lowercase().ends_with(".dll") && (is_in_lib || is_in_bin) {
        if is_for_target {
            return Some(format!("bin/{arch}/{name}"));
        }
        // CUDA's own DLLs in bin stay beside the programs that load them.
        if is_in_lib || is_library {
            return Some(format!("{dll_folder}/{name}"));
        }
    }
    // Both architectures share CUDA's headers, but a library is installed for the target alone.
    let is_library_header = is_library && path.starts_with("include/");
    if is_for_target && !is_library_header {
        return None;
    }
    // `cmake -T cuda=` looks only there.
    if path.starts_with("visual_studio_integration/") {
        return Some(format!("extras/{path}"));
    }
    Some(path.to_owned())
}
