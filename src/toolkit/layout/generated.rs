//! What installers add to the packages' files: links, pkg-config files and version.json.

use serde_json::json;

use super::linux::target_dir;
use super::pkg_config;
use super::tree::{Item, Layout};
use crate::model::{Plan, Platform};

/// A folder with stubs under their sonames, for the linker to resolve what a library needs.
pub const LINK_STUBS: &str = "stubs/link";

pub fn add(layout: &mut Layout, plan: &Plan) {
    if plan.external.is_none() {
        layout.add_if_absent("version.json".into(), version_json(plan));
    }
    if plan.platform.is_windows() {
        return;
    }
    // In a toolkit that cross-compiles, every tool that looks here is to find the target's files.
    let target = target_dir(plan.built_for());
    let (include, lib) = (format!("{target}/include"), format!("{target}/lib"));
    layout.link_if_present("include", &include);
    layout.link_if_present("lib64", &lib);
    layout.link_if_present("lib", &lib);
    if plan.target == Some(Platform::LinuxSbsa) {
        // FindCUDA, and FindCUDAToolkit in older releases of CMake, know Arm only by this name.
        layout.link_if_present(&target_dir(Platform::LinuxJetson), &target);
    }
    if layout.has(&format!("{include}/cupti.h")) {
        layout.link_if_present("extras/CUPTI/include", &include);
        layout.link_if_present("extras/CUPTI/lib64", &lib);
    }
    add_unversioned_libraries(layout, &lib);
    add_unversioned_libraries(layout, &format!("{}/lib", target_dir(plan.platform)));
    add_unversioned_libraries(layout, "nvvm/lib64");
    for name in ["libcuda.so", "libnvidia-ml.so"] {
        add_link_stub(layout, plan, name);
    }
    pkg_config::add_missing(layout, plan);
}

/// Wheels have only `libx.so.1`, which the linker does not look for.
fn add_unversioned_libraries(layout: &mut Layout, dir: &str) {
    let paths: Vec<_> = layout.below(dir).cloned().collect();
    for path in paths {
        let is_in_subfolder = path[dir.len() + 1..].contains('/');
        if !is_in_subfolder && let Some((stem, _)) = path.split_once(".so.") {
            layout.link_if_present(&format!("{stem}.so"), &path);
        }
    }
}

/// Gives one of the driver's stubs its soname.
fn add_link_stub(layout: &mut Layout, plan: &Plan, name: &str) {
    let path = format!("{LINK_STUBS}/{name}.1");
    let Some(external) = &plan.external else {
        layout.link_if_present(
            &path,
            &format!("{}/lib/stubs/{name}", target_dir(plan.built_for())),
        );
        return;
    };
    if let Ok(bytes) = std::fs::read(external.dir.join("lib64/stubs").join(name)) {
        layout.add_if_absent(path, Item::file(bytes));
    }
}

fn version_json(plan: &Plan) -> Item {
    let mut json = json!({ "cuda": { "name": "CUDA SDK", "version": plan.release } });
    for package in &plan.packages {
        if !package.is_installer() && package.name != "cuda" {
            json[&package.name] = json!({ "name": package.name, "version": package.version });
        }
    }
    // The order in which a job added its packages must not show.
    json.sort_all_objects();
    Item::file(format!("{json:#}\n"))
}
