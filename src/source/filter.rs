//! Which of a package's files go into the store, and which only as stubs.

use crate::base::paths;
use crate::catalog::link_only::{LibraryKind, library_of};
use crate::catalog::{FileRules, file_rules, is_static_math};
use crate::model::Package;
use crate::unpack::{Filter, Treatment};

/// Where an installer puts the libraries that programs link. Its tools have copies elsewhere.
const INSTALLER_FOLDERS: [&str; 4] = ["targets/", "lib64/", "lib/", "bin/"];

/// `None` if all of them go in as they are.
pub fn of(package: &Package) -> Option<Filter> {
    let is_pruned = file_rules(package).is_some_and(FileRules::leaves_anything_out);
    if !package.without_static && !package.is_link_only() && !is_pruned {
        return None;
    }
    let package = package.clone();
    Some(Box::new(move |path| treatment(&package, path)))
}

fn treatment(package: &Package, path: &str) -> Treatment {
    let rules = file_rules(package);
    if rules.is_some_and(|rules| is_left_out(path, package, rules)) {
        return Treatment::LeaveOut;
    }
    if package.without_static && is_static_math(path) {
        return Treatment::LeaveOut;
    }
    let is_in_place = INSTALLER_FOLDERS.iter().any(|top| path.starts_with(top));
    if package.is_installer() && !is_in_place {
        return Treatment::Keep;
    }
    match library_of(&package.link_only, path) {
        Some(LibraryKind::Shared) => Treatment::Stub,
        // Only wheels come without import libraries.
        Some(LibraryKind::Dll) if package.is_wheel() => Treatment::Stub,
        Some(LibraryKind::Dll) if rules.is_some_and(|rules| rules.cmake_needs_dlls) => {
            Treatment::Keep
        }
        Some(LibraryKind::Dll) => Treatment::LeaveOut,
        Some(LibraryKind::Static) if package.without_static => Treatment::LeaveOut,
        Some(LibraryKind::Static) | None => Treatment::Keep,
    }
}

fn is_left_out(path: &str, package: &Package, rules: &FileRules) -> bool {
    let below_top = path.split_once('/').map_or(path, |(_top, rest)| rest);
    let name = paths::file_name(path);
    let mut only_for_running = rules.left_out_when_link_only.iter();
    rules.leaves_out(below_top)
        || (package.is_link_only() && only_for_running.any(|start| name.starts_with(start)))
}
