//! Where each file of each package goes, so that the result is what NVIDIA's installers give.
//!
//! Paths go through two steps: `unwrap` removes the packaging, and `linux` or `windows` places
//! what is left. Nothing here writes to the disk.

mod generated;
mod linux;
mod unwrap;
mod windows;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use self::unwrap::Unwrapper;
use crate::base::error::{Error, Result};
use crate::base::paths;
use crate::catalog::component_id;
use crate::catalog::components;
use crate::model::{FileInfo, Listing, Package, Plan};
use crate::store::Entry;

/// Raise this when the same packages would now be laid out differently.
pub const REVISION: u32 = 1;
/// A folder with only libcuda.so.1, for the linker to resolve a library's need of the driver.
pub const LINK_STUBS: &str = "stubs/link";
/// A folder with only the driver's libraries, for the loader.
pub const RUNTIME_STUBS: &str = "stubs/runtime";

#[derive(Clone, PartialEq)]
pub enum Item {
    Stored(PathBuf, FileInfo),
    Written(Vec<u8>),
    /// With the path, from the top, that it points to.
    Link(String),
}

#[derive(Default)]
pub struct Layout {
    pub items: BTreeMap<String, Item>,
    /// For each path as the file system compares it: its spelling, and the package that gave it.
    owners: HashMap<String, (String, String)>,
    ignores_case: bool,
}

impl Item {
    pub fn facts(&self) -> Option<FileInfo> {
        const YEAR_2000: u64 = 946_684_800;
        match self {
            Self::Stored(_, facts) => Some(facts.clone()),
            Self::Written(bytes) => {
                let blake3 = blake3::hash(bytes).into();
                Some(FileInfo {
                    size: bytes.len() as u64,
                    mtime: YEAR_2000,
                    blake3,
                    executable: false,
                })
            }
            Self::Link(_) => None,
        }
    }
}

impl Layout {
    /// `entries` are those of the plan's packages, in order.
    pub fn new(plan: &Plan, entries: &[Entry]) -> Result<Self> {
        let mut layout = Self {
            ignores_case: plan.platform.is_windows(),
            ..Self::default()
        };
        let dll_folder = windows::dll_folder(plan, entries);
        for (package, entry) in plan.packages.iter().zip(entries) {
            let unwrapper = Unwrapper::new(package, &plan.release, &entry.contents.listing)?;
            let stays_apart = components().get(&component_id(package)).apart;
            let place = |path: &str| {
                let path = unwrapper.unwrap(path)?;
                match () {
                    () if is_licence(&path) => Some(format!("licenses/{}/{path}", package.name)),
                    () if stays_apart => Some(format!("{}/{path}", package.name)),
                    () if plan.platform.is_windows() => {
                        windows::place(&path, package, plan, &dll_folder)
                    }
                    () => linux::place(&path, package, plan),
                }
            };
            layout.add_package(package, entry, place)?;
            // The compiler's own headers are the same for every target, and nvcc looks only there.
            if let Some(target) = plan
                .target
                .filter(|target| !target.is_windows() && component_id(package) == "nvcc")
            {
                let header = |path: &str| {
                    unwrapper
                        .unwrap(path)
                        .filter(|path| path.starts_with("include/"))
                };
                layout.add_package(package, entry, |path| {
                    Some(format!("{}/{}", linux::target_dir(target), header(path)?))
                })?;
            }
        }
        generated::add(&mut layout, plan);
        layout.check_nesting()?;
        Ok(layout)
    }

    fn add_package(
        &mut self,
        package: &Package,
        entry: &Entry,
        place: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let Listing { files, links } = &entry.contents.listing;
        for (file, facts) in files {
            let Some(path) = place(file) else { continue };
            let item = match path.starts_with("pkgconfig/") && facts.size < 65536 {
                true => Item::Written(generated::relocatable(&entry.path_of(file))?),
                false => Item::Stored(entry.path_of(file), facts.clone()),
            };
            self.claim(path, item, &package.name)?;
        }
        for (link, target) in links.iter().filter(|_| !package.platform.is_windows()) {
            // Such a link, as an installer's `include`, says what the layout says anyway.
            let placed = place(link)
                .zip(place(target))
                .filter(|(link, target)| link != target && !linux::is_frame(link));
            if let Some((link, target)) = placed {
                self.claim(link, Item::Link(target), &package.name)?;
            }
        }
        Ok(())
    }

    fn fold(&self, path: &str) -> String {
        if self.ignores_case {
            path.to_lowercase()
        } else {
            path.to_owned()
        }
    }

    /// Two READMEs do no harm, and the first stays. Two headers, libraries or programs would.
    fn claim(&mut self, path: String, item: Item, package: &str) -> Result<()> {
        let Some((spelled, owner)) = self.owners.get(&self.fold(&path)) else {
            self.owners
                .insert(self.fold(&path), (path.clone(), package.to_owned()));
            self.items.insert(path, item);
            return Ok(());
        };
        let content = |item: &Item| match item {
            Item::Link(target) => target.clone(),
            file => file
                .facts()
                .map(|facts| facts.blake3.to_string())
                .unwrap_or_default(),
        };
        let matters = ["bin/", "lib/", "include/", "targets/", "nvvm/"]
            .iter()
            .any(|dir| path.starts_with(dir));
        match matters
            && self
                .items
                .get(spelled)
                .is_some_and(|first| content(first) != content(&item))
        {
            true => Err(conflict(owner, package, &path)),
            false => Ok(()),
        }
    }

    /// Adds something of our own, unless a package has put something there.
    fn add_if_absent(&mut self, path: String, item: Item) {
        if !self.has(&path) {
            self.items.insert(path, item);
        }
    }

    /// Whether `path` is an item, or a folder with items.
    fn has(&self, path: &str) -> bool {
        self.items.contains_key(path) || self.below(path).next().is_some()
    }

    fn below(&self, dir: &str) -> impl Iterator<Item = &String> {
        self.items
            .range(format!("{dir}/")..format!("{dir}0"))
            .map(|(path, _)| path)
    }

    /// Nothing may be written through a link, least of all another package's.
    fn check_nesting(&self) -> Result<()> {
        let owner = |path: &str| {
            self.owners
                .get(&self.fold(path))
                .map(|(_, owner)| owner.as_str())
        };
        for path in self.items.keys() {
            if let Some(above) = paths::ancestors(path)
                .find(|above| owner(above).is_some() || self.items.contains_key(*above))
            {
                return Err(conflict(
                    owner(above).unwrap_or("the layout"),
                    owner(path).unwrap_or("the layout"),
                    above,
                ));
            }
        }
        Ok(())
    }

    pub fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        for (path, item) in &self.items {
            match item {
                Item::Link(target) => drop(listing.links.insert(path.clone(), target.clone())),
                file => listing
                    .files
                    .extend(file.facts().map(|facts| (path.clone(), facts))),
            }
        }
        listing
    }
}

fn conflict(first: &str, second: &str, path: &str) -> Error {
    Error::integrity(format!(
        "{first} and {second} both claim {path}, with different contents"
    ))
    .hint("leave one of them out, with `-name` in `components`")
}

fn is_licence(path: &str) -> bool {
    let name = path.to_lowercase();
    !name.contains('/')
        && ["license", "nvidia_sla", "eula"]
            .iter()
            .any(|stem| name.starts_with(stem))
}
