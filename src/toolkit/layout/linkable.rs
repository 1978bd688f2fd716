//! A folder for `LIBRARY_PATH`, so that `-lcudart` needs no `-L`.

use super::linux::target_dir;
use super::tree::{Item, Layout};
use crate::base::{files, paths};
use crate::model::Plan;

/// It is nested, since GCC also searches `../lib` from each folder of that list, and CMake would then
/// leave the toolkit's own `lib` out of a program's RUNPATH.
pub const LINKABLE: &str = "linkable/lib";

pub fn add(layout: &mut Layout, plan: &Plan) {
    if let Some(external) = &plan.external {
        for folder in ["lib64", "nvvm/lib64"] {
            for library in files::children(&files::join(&external.dir, folder)) {
                // A toolkit has no link that leaves it, but linkers take a script in its place.
                let name = files::name_of(&library);
                let path = library.to_string_lossy();
                if is_library(&name) && !path.contains('"') {
                    let script = Item::file(format!("INPUT(\"{path}\")\n"));
                    layout.add_if_absent(format!("{LINKABLE}/{name}"), script);
                }
            }
        }
        return;
    }
    add_links(layout, &format!("{}/lib", target_dir(plan.built_for())));
    if plan.target.is_none() {
        add_links(layout, "nvvm/lib64");
    }
}

fn add_links(layout: &mut Layout, dir: &str) {
    let paths: Vec<_> = layout.below(dir).cloned().collect();
    for path in paths {
        let name = paths::file_name(&path);
        if is_library(name) && path == format!("{dir}/{name}") {
            layout.link_if_present(&format!("{LINKABLE}/{name}"), &path);
        }
    }
}

fn is_library(name: &str) -> bool {
    name.ends_with(".so") || name.ends_with(".a")
}
