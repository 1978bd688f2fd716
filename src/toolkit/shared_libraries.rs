//! The real shared libraries and DLLs that a toolkit has for its programs, and their licences.
//! No stub is among them, and so none of the driver's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Toolkit;
use super::layout::{self, Item, Layout};
use crate::base::error::Result;
use crate::base::{files, paths};
use crate::binary::bare_name;
use crate::catalog::link_only::{is_of_cuda, library_of};
use crate::model::{Plan, Platform};
use crate::store::Entry;

#[derive(Clone)]
pub struct SharedLibrary {
    /// As the toolkit spells it.
    pub name: String,
    /// With links followed.
    pub file: PathBuf,
}

pub struct SharedLibraries {
    by_name: BTreeMap<String, SharedLibrary>,
    ignores_case: bool,
}

impl SharedLibraries {
    pub fn of(toolkit: &Toolkit) -> Self {
        let plan = &toolkit.plan;
        let mut all = Self {
            by_name: BTreeMap::new(),
            ignores_case: plan.platform.is_windows(),
        };
        for prefix in [toolkit.dir(), &toolkit.own_dir] {
            // That is where a distribution's own packages put CUDA.
            if prefix.ends_with("usr") {
                all.add_from_system(prefix, plan.platform, is_of_cuda);
                continue;
            }
            for folder in folders(plan) {
                all.add_folder(&files::join(prefix, &folder), |_| true);
            }
        }
        for library in plan
            .external
            .iter()
            .flat_map(|external| &external.libraries)
        {
            let ids = [library.product.to_string()];
            let is_its_own = |name: &str| library_of(&ids, name).is_some();
            all.add_from_system(&library.prefix, plan.platform, is_its_own);
        }
        all
    }

    /// These folders have the rest of the system's libraries too, even the driver's.
    fn add_from_system(
        &mut self,
        prefix: &Path,
        platform: Platform,
        is_wanted: impl Fn(&str) -> bool,
    ) {
        let debian = format!("lib/{}", platform.triple());
        for folder in [&debian, "lib64", "lib", "bin"] {
            self.add_folder(&files::join(prefix, folder), &is_wanted);
        }
    }

    fn add_folder(&mut self, dir: &Path, is_wanted: impl Fn(&str) -> bool) {
        for path in files::children(dir) {
            let name = files::name_of(&path);
            if is_wanted(&name)
                && let Ok(file) = dunce::canonicalize(&path)
                && !file.parent().is_some_and(|dir| dir.ends_with("stubs"))
            {
                self.add(name, file);
            }
        }
    }

    /// Adds the libraries of a plan's packages, where they lie in the store.
    pub fn add_stored(&mut self, plan: &Plan, entries: &[Entry]) -> Result<()> {
        let layout = layout::lay_out(plan, entries)?;
        for path in layout.items.keys() {
            let is_in_folder = |folder: &String| paths::ancestors(path).next() == Some(folder);
            if folders(plan).iter().any(is_in_folder)
                && let Some(file) = stored_file(&layout, path)
            {
                self.add(paths::file_name(path).to_owned(), file);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: String, file: PathBuf) {
        if bare_name(&name).is_some() {
            let key = self.key(&name);
            self.by_name
                .entry(key)
                .or_insert(SharedLibrary { name, file });
        }
    }

    fn key(&self, name: &str) -> String {
        if self.ignores_case {
            return name.to_lowercase();
        }
        name.to_owned()
    }

    pub fn named(&self, name: &str) -> Option<&SharedLibrary> {
        self.by_name.get(&self.key(name))
    }

    pub fn all(&self) -> impl Iterator<Item = &SharedLibrary> {
        self.by_name.values()
    }
}

/// Where a toolkit keeps the libraries of the platform that it builds for.
fn folders(plan: &Plan) -> Vec<String> {
    let folder = plan.built_for().folder();
    let (mut folders, of_this_machine) = if plan.platform.is_windows() {
        (vec![format!("bin/{folder}")], ["bin", "nvvm/bin"])
    } else {
        (
            vec![format!("targets/{folder}/lib")],
            ["lib64", "nvvm/lib64"],
        )
    };
    if plan.target.is_none() {
        folders.extend(of_this_machine.map(str::to_owned));
        folders.push(format!("nvvm/bin/{folder}"));
        folders.push("extras/CUPTI/lib64".to_owned());
    }
    folders
}

fn stored_file(layout: &Layout, path: &str) -> Option<PathBuf> {
    /// A library has two links at most, and this ends a loop of them.
    const MAX_LINKS: usize = 8;
    let mut path = path;
    for _ in 0..MAX_LINKS {
        match layout.items.get(path)? {
            Item::Link(target) => path = target,
            Item::Stored(file, _) if !path.contains("/stubs/") => return Some(file.clone()),
            Item::Stored(..) | Item::Written(..) => return None,
        }
    }
    None
}
