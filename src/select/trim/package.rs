//! Which of one package's files go into the store, and the key that those files have there.

use super::id_of;
use crate::base::{paths, text};
use crate::catalog::link_only::{self, LibraryKind, library_of};
use crate::catalog::{FileRules, components, file_rules, first_rule, is_static_math};
use crate::model::Package;
use crate::unpack::{Filter, Treatment};

/// Where an installer puts the libraries that programs link. Its tools have copies elsewhere.
const INSTALLER_FOLDERS: [&str; 4] = ["targets/", "lib64/", "lib/", "bin/"];

/// How a package is trimmed: by its inputs, and by the catalog.
pub struct Trim {
    package: Package,
    rules: &'static FileRules,
}

/// A package's name in the store and the cache. It covers exactly what determines its files.
pub fn key_of(package: &Package) -> String {
    let mut changed = Trim::of(package).catalog_rules();
    changed.retain(|(name, value)| value != first_rule(name));
    package.key_under(&changed)
}

impl Trim {
    pub fn of(package: &Package) -> Self {
        Self {
            package: package.clone(),
            rules: file_rules(package),
        }
    }

    /// The packages with the same downloads that leave less out, the nearest first.
    pub fn fuller(&self) -> Vec<Package> {
        let with_libraries = Package {
            link_only: Vec::new(),
            ..self.package.clone()
        };
        vec![with_libraries, self.package.whole()]
    }

    /// `None` if all files go in as they are.
    pub fn into_filter(self) -> Option<Filter> {
        let package = &self.package;
        if !package.without_static && !package.is_link_only() && self.rules.left_out.is_empty() {
            return None;
        }
        Some(Box::new(move |path| self.treatment(path)))
    }

    /// All that [`Self::treatment`] takes from the catalog, by name.
    fn catalog_rules(&self) -> Vec<(String, String)> {
        let (package, rules) = (&self.package, self.rules);
        let id = id_of(package);
        let mut all = vec![(format!("{id} left-out"), rules.describe_left_out())];
        if package.without_static {
            all.push((
                "linked-by-nvcc".to_owned(),
                text::list(&components().linked_by_nvcc),
            ));
        }
        for id in &package.link_only {
            all.push((format!("{id} link-only"), text::list(link_only::stems(id))));
        }
        if package.is_link_only() {
            let only_for_running = text::list(&rules.left_out_when_link_only);
            all.push((format!("{id} left-out-when-link-only"), only_for_running));
            let needs_dlls = if rules.cmake_needs_dlls { "true" } else { "" };
            all.push((format!("{id} cmake-needs-dlls"), needs_dlls.to_owned()));
        }
        all
    }

    fn treatment(&self, path: &str) -> Treatment {
        let package = &self.package;
        if self.is_left_out(path) || (package.without_static && is_static_math(path)) {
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
            Some(LibraryKind::Dll) if self.rules.cmake_needs_dlls => Treatment::Keep,
            Some(LibraryKind::Dll) => Treatment::LeaveOut,
            Some(LibraryKind::Static) if package.without_static => Treatment::LeaveOut,
            Some(LibraryKind::Static) | None => Treatment::Keep,
        }
    }

    fn is_left_out(&self, path: &str) -> bool {
        let below_top = path.split_once('/').map_or(path, |(_top, rest)| rest);
        let name = paths::file_name(path);
        let mut only_for_running = self.rules.left_out_when_link_only.iter();
        self.rules.leaves_out(below_top)
            || (self.package.is_link_only()
                && only_for_running.any(|start| name.starts_with(start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Download, Platform, Product, Recipe};

    #[test]
    fn a_rule_changes_a_key_only_if_it_differs_from_the_first() {
        let platform = Platform::parse("linux-x86_64").unwrap();
        for name in components().names() {
            let download = Download {
                name: name.into(),
                ..Download::default()
            };
            let is_component = components().components.contains_key(name);
            let product = if is_component {
                Product::Cuda
            } else {
                Product::named(name)
            };
            let mut package = Package::new(&product, platform, Recipe::Archive, download);
            package.without_static = true;
            package.link_only = vec![name.into()];
            // This fails for a rule that was changed on purpose, which then needs an exception.
            assert_eq!(
                key_of(&package),
                package.key_under(&[]),
                "{:?}",
                Trim::of(&package).catalog_rules()
            );
            let changed = [(format!("{name} link-only"), "other".to_owned())];
            assert_ne!(key_of(&package), package.key_under(&changed));
        }
    }
}
