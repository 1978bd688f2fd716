//! Where each file of each package goes, so that the result is what NVIDIA's installers give.
//!
//! Paths go through two steps: `unwrap` removes the packaging, and `linux` or `windows` places
//! what is left. Nothing here writes to the disk.

mod driver;
mod generated;
mod link_only;
mod linkable;
mod linux;
mod loadable;
mod particular;
mod pkg_config;
mod tree;
mod unwrap;
mod wheels;
mod windows;

pub use self::driver::RUNTIME_STUBS;
pub use self::generated::LINK_STUBS;
pub use self::link_only::runtime_dir;
pub use self::linkable::LINKABLE;
pub use self::loadable::LIBRARY_STUBS;
pub use self::tree::{Item, Layout};
use self::unwrap::Unwrapper;
use crate::base::error::Result;
use crate::base::paths;
use crate::catalog::{FileRules, component_id, components, file_rules};
use crate::model::{Package, Plan, Platform, Product, Source};
use crate::store::Entry;
use crate::stubs;

/// Raise this when the same packages would now be laid out differently.
pub const REVISION: u32 = 4;

/// The folder with libraries from a later release, for the loader alone.
pub const NEWEST_LIBRARIES: &str = "newest-libraries";

/// `entries` are those of the plan's packages, in order.
pub fn lay_out(plan: &Plan, entries: &[Entry]) -> Result<Layout> {
    let mut layout = Layout::empty(plan.platform);
    let dll_folder = windows::dll_folder(plan, entries);
    for (package, entry) in plan.packages.iter().zip(entries) {
        let id = component_id(package);
        let rules = file_rules(package);
        let placer = Placer {
            plan,
            package,
            unwrapper: Unwrapper::new(package, &plan.release, &entry.contents.listing)?,
            stays_apart: components().get(&id).apart,
            dll_folder: if rules.flat_on_windows {
                "bin"
            } else {
                &dll_folder
            },
            rules,
        };
        add_package(&mut layout, package, entry, |path| placer.place(path))?;
        if package.is_wheel() && package.platform.is_windows() {
            wheels::add_import_libraries(&mut layout, package.platform, entry, |path| {
                placer.place(path)
            })?;
        }
        // The compiler's own headers are the same for every target, and nvcc looks only there.
        if let Some(target) = plan.target
            && !target.is_windows()
            && id == "nvcc"
        {
            add_package(&mut layout, package, entry, |path| {
                placer.place_header_for(target, path)
            })?;
        }
    }
    if plan.source == Source::Wheels {
        wheels::restore_target_paths(&mut layout, plan.platform)?;
        driver::add_link_stubs(&mut layout, plan.platform)?;
        driver::add_link_stubs(&mut layout, plan.built_for())?;
    }
    let has_stubs = plan.has_link_only() && !plan.platform.is_windows();
    if has_stubs {
        link_only::place_stubs(&mut layout, plan)?;
    }
    particular::add(&mut layout, plan);
    generated::add(&mut layout, plan);
    driver::add_runtime_stubs(&mut layout, plan)?;
    if plan.platform.is_windows() {
        loadable::add_dll_stubs(&mut layout, plan)?;
    } else {
        linkable::add(&mut layout, plan);
    }
    if has_stubs {
        link_only::add_runtime_dir(&mut layout, plan.platform);
        link_only::add_runtime_dir(&mut layout, plan.built_for());
    }
    layout.check_nesting()?;
    Ok(layout)
}

/// Maps the paths of one package to paths in the toolkit. `None` leaves a file out.
struct Placer<'a> {
    plan: &'a Plan,
    package: &'a Package,
    unwrapper: Unwrapper<'a>,
    stays_apart: bool,
    dll_folder: &'a str,
    rules: &'a FileRules,
}

impl Placer<'_> {
    fn place(&self, path: &str) -> Option<String> {
        let mut path = self.unwrapper.unwrap(path)?;
        let name = &self.package.name;
        if self.package.product == Product::newest_nvjitlink() && !is_licence(&path) {
            let library = path
                .strip_prefix("lib/")
                .filter(|name| name.contains(".so."))?;
            return Some(format!("{NEWEST_LIBRARIES}/{library}"));
        }
        if !is_licence(&path) {
            if let Some(own) = self.rules.in_own_folder(&path, self.package) {
                // The archive's launchers expect the installer's paths, and are replaced.
                let is_launcher = path.starts_with("bin/");
                return (!is_launcher).then_some(own);
            }
            path = self.rules.moved(&path);
        }
        let is_import_library = self.plan.platform.is_windows() && path.ends_with(stubs::SUFFIX);
        if is_import_library || (self.package.without_static && describes_static_targets(&path)) {
            None
        } else if is_licence(&path) {
            Some(format!("licenses/{name}/{path}"))
        } else if self.stays_apart {
            Some(format!("{name}/{path}"))
        } else if self.plan.platform.is_windows() {
            windows::place(&path, self.package, self.plan, self.dll_folder)
        } else {
            linux::place(&path, self.package, self.plan)
        }
    }

    fn place_header_for(&self, target: Platform, path: &str) -> Option<String> {
        let path = self.unwrapper.unwrap(path)?;
        let header = path.strip_prefix("include/")?;
        Some(format!("{}/include/{header}", linux::target_dir(target)))
    }
}

fn add_package(
    layout: &mut Layout,
    package: &Package,
    entry: &Entry,
    place: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let listing = &entry.contents.listing;
    for (file, info) in &listing.files {
        let Some(path) = place(file) else { continue };
        let item = if pkg_config::is_pkg_config_file(&path, info) {
            Item::file(pkg_config::relocatable(&entry.path_of(file))?)
        } else {
            Item::Stored(entry.path_of(file), info.clone())
        };
        layout.claim(path, item, &package.name)?;
    }
    if package.platform.is_windows() {
        return Ok(());
    }
    for (link, target) in &listing.links {
        // A link such as an installer's `include` only repeats the layout's own structure.
        if let (Some(link), Some(target)) = (place(link), place(target))
            && link != target
            && !linux::is_structural_folder(&link)
        {
            layout.claim(link, Item::Link(target), &package.name)?;
        }
    }
    Ok(())
}

/// A CMake package loads such a file if it is there, and then fails for want of the libraries.
fn describes_static_targets(path: &str) -> bool {
    path.contains("lib/cmake/")
        && path.ends_with(".cmake")
        && paths::file_name(path).contains("static")
}

fn is_licence(path: &str) -> bool {
    let name = path.to_lowercase();
    let stems = ["license", "nvidia_sla", "eula"];
    !name.contains('/') && stems.iter().any(|stem| name.starts_with(stem))
}
