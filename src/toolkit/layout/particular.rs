//! What catalog/placement.yaml adds to a layout, besides moving files.

use lazy_regex::regex;

use super::tree::Layout;
use crate::base::{paths, text};
use crate::catalog::file_rules;
use crate::model::{Package, Plan};

pub fn add(layout: &mut Layout, plan: &Plan) {
    for package in &plan.packages {
        let rules = file_rules(package);
        if plan.platform.is_windows() {
            if rules.flat_on_windows {
                copy_import_libraries(layout, package);
            }
            continue;
        }
        for program in rules.programs(package) {
            layout.link_if_present(&format!("bin/{}", paths::file_name(&program)), &program);
        }
    }
}

/// The package's own CMake files and its users' look in `lib`, and nvcc in `lib\x64`. There it
/// also gets the name without a version, so that `-lnvinfer` finds `nvinfer_10.lib`.
fn copy_import_libraries(layout: &mut Layout, package: &Package) {
    let dir = format!("lib/{}", package.platform.folder());
    let mut libraries: Vec<_> = layout.below(&dir).cloned().collect();
    libraries.retain(|path| layout.owner(path) == Some(&package.name));
    for path in libraries {
        let item = layout.items[&path].clone();
        let name = paths::file_name(&path);
        if let Some(stem) = text::find::<String>(regex!(r"^(.+)_\d+\.lib$"), name) {
            layout.add_if_absent(format!("{dir}/{stem}.lib"), item.clone());
        }
        layout.add_if_absent(format!("lib/{name}"), item);
    }
}
