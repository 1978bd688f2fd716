//! Which of a package's files go into the store, and which only as stubs.

use crate::catalog::is_static_math;
use crate::catalog::link_only::{LibraryKind, library_of};
use crate::model::Package;
use crate::unpack::{Filter, Treatment};

/// Where an installer puts the libraries that programs link. Its tools have copies elsewhere.
const INSTALLER_FOLDERS: [&str; 4] = ["targets/", "lib64/", "lib/", "bin/"];

/// `None` if all of them go in as they are.
pub fn of(package: &Package) -> Option<Filter> {
    if !package.without_static && !package.is_link_only() {
        return None;
    }
    let package = package.clone();
    Some(Box::new(move |path| treatment(&package, path)))
}

fn treatment(package: &Package, path: &str) -> Treatment {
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
        Some(LibraryKind::Dll) => Treatment::LeaveOut,
        Some(LibraryKind::Static) if package.without_static => Treatment::LeaveOut,
        Some(LibraryKind::Static) | None => Treatment::Keep,
    }
}
