//! Windows: import libraries in `lib\x64`, and DLLs where this release keeps its own.

use super::unwrap::Unwrapper;
use crate::model::Product;
use crate::model::{Package, Plan};
use crate::store::Entry;

/// `bin` or `bin/x64`, decided by content.
pub fn dll_folder(plan: &Plan, entries: &[Entry]) -> String {
    let nested = format!("bin/{}", plan.platform.folder());
    let has_nested = |(package, entry): (&Package, &Entry)| {
        let listing = &entry.contents.listing;
        let unwrapper = Unwrapper::new(package, &plan.release, listing);
        unwrapper.is_ok_and(|u| {
            listing
                .files
                .keys()
                .filter_map(|path| u.unwrap(path))
                .any(|path| path.starts_with(&nested))
        })
    };
    let mut toolkit = plan
        .packages
        .iter()
        .zip(entries)
        .filter(|(package, _)| package.product == Product::Cuda);
    if plan.platform.is_windows() && toolkit.any(has_nested) {
        nested
    } else {
        "bin".to_owned()
    }
}

pub fn place(path: &str, package: &Package, plan: &Plan, dll_folder: &str) -> Option<String> {
    let (arch, is_native) = (package.platform.folder(), package.platform == plan.platform);
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_ours = |top: &str| {
        dir == top
            || dir
                .strip_prefix(top)
                .and_then(|rest| rest.strip_prefix('/'))
                == Some(arch)
    };
    let has_end = |end: &str| name.to_lowercase().ends_with(end);
    // The toolkit's own DLLs in bin stay beside the programs that load them.
    let dll_moves =
        is_ours("lib") || is_ours("bin") && (package.product != Product::Cuda || !is_native);
    match () {
        () if has_end(".lib") && is_ours("lib") => Some(format!("lib/{arch}/{name}")),
        () if has_end(".dll") && dll_moves && is_native => Some(format!("{dll_folder}/{name}")),
        () if has_end(".dll") && dll_moves => Some(format!("bin/{arch}/{name}")),
        // Both architectures share the headers, and only a library has none yet.
        () if !is_native => (package.product != Product::Cuda && path.starts_with("include/"))
            .then(|| path.to_owned()),
        // `cmake -T cuda=` looks only there.
        () if path.starts_with("visual_studio_integration/") => Some(format!("extras/{path}")),
        () => Some(path.to_owned()),
    }
}
