//! Follows what programs need through the toolkit's libraries. It fetches those that are link-only.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::PathBuf;

use super::Program;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::binary::{Linkage, bare_name};
use crate::catalog::link_only::{self, is_of_cuda, library_of};
use crate::catalog::{components, has_static_math, loaded_by};
use crate::model::{Package, Plan, Recipe};
use crate::ops::install::packages::Packages;
use crate::request::{Context, Selection};
use crate::toolkit::{SharedLibraries, SharedLibrary, Toolkit};

pub struct NeededLibraries<'a> {
    /// By the name that the loader asks for.
    pub found: BTreeMap<String, FoundLibrary>,
    toolkit: &'a Toolkit,
    available: SharedLibraries,
    /// The link-only components and products that are needed.
    to_fetch: BTreeSet<String>,
    unresolved: Vec<Need>,
    is_dry_run: bool,
    context: &'a Context<'a>,
}

pub struct FoundLibrary {
    pub file: PathBuf,
    pub linkage: Linkage,
}

enum Need {
    /// A name that a file lists.
    Linked { name: String, by: String },
    /// A bare name from the catalog, which may end in `*`. The toolkit may have left it out.
    Loaded(&'static str),
    /// What `--components` names. A group's member may have no library.
    Component { id: String, is_required: bool },
}

impl<'a> NeededLibraries<'a> {
    pub fn new(toolkit: &'a Toolkit, is_dry_run: bool, context: &'a Context<'a>) -> Self {
        Self {
            found: BTreeMap::new(),
            toolkit,
            available: SharedLibraries::of(toolkit),
            to_fetch: BTreeSet::new(),
            unresolved: Vec::new(),
            is_dry_run,
            context,
        }
    }

    pub fn find(&mut self, programs: &[Program], extra: &Selection) -> Result<()> {
        for program in programs {
            for name in &program.linkage.needed {
                if self.available.named(name).is_some() || !self.is_users_own(name, programs) {
                    let by = program.path.display().to_string();
                    self.unresolved.push(Need::Linked {
                        name: name.clone(),
                        by,
                    });
                }
            }
        }
        for wanted in &extra.wanted {
            let members = components().members(&wanted.id);
            let is_required = members.is_none() && !wanted.optional;
            for id in members.unwrap_or(vec![&wanted.id]) {
                let id = id.to_owned();
                self.unresolved.push(Need::Component { id, is_required });
            }
        }
        // Each round fetches its packages side by side, and finds the needs of the next.
        while !self.unresolved.is_empty() {
            let mut needs = mem::take(&mut self.unresolved);
            self.fetch_for(&needs)?;
            needs.retain(|need| !self.is_dry_run || self.link_only_id(need).is_none());
            for need in &needs {
                self.resolve(need)?;
            }
        }
        Ok(())
    }

    /// A library of the user's may be named like one of NVIDIA's, as `libcurand_helpers.so` is.
    fn is_users_own(&self, name: &str, programs: &[Program]) -> bool {
        let is_at_hand = programs
            .iter()
            .any(|program| program.path.with_file_name(name).exists());
        let is_plain = bare_name(name).is_some_and(|bare| !bare.contains(['_', '-']));
        // An earlier run may have put a link-only library there, whose needs still count.
        is_at_hand && !(is_plain && library_of(&self.link_only_ids(), name).is_some())
    }

    /// In a dry run, the packages that a real run would fetch first.
    pub fn not_fetched(&self) -> Vec<String> {
        if !self.is_dry_run {
            return Vec::new();
        }
        self.to_fetch.iter().cloned().collect()
    }

    fn link_only_ids(&self) -> Vec<String> {
        self.toolkit.plan.link_only().into_iter().cloned().collect()
    }

    fn link_only_id(&self, need: &Need) -> Option<String> {
        let ids = self.link_only_ids();
        match need {
            Need::Linked { name, .. } => owner_of(&ids, name),
            Need::Loaded(name) => owner_of(&ids, &format!("{}.so", name.trim_end_matches('*'))),
            Need::Component { id, .. } => ids.contains(id).then(|| id.clone()),
        }
    }

    fn fetch_for(&mut self, needs: &[Need]) -> Result<()> {
        let mut ids: BTreeSet<_> = needs
            .iter()
            .filter_map(|need| self.link_only_id(need))
            .collect();
        ids.retain(|id| self.to_fetch.insert(id.clone()));
        if ids.is_empty() || self.is_dry_run {
            return Ok(());
        }
        let plan = whole_packages(&self.toolkit.plan, &ids);
        let mut packages = Packages::new(&plan, None, self.context);
        self.available.add_stored(&plan, packages.entries()?)
    }

    fn resolve(&mut self, need: &Need) -> Result<()> {
        match need {
            Need::Linked { name, by } => match self.available.named(name).cloned() {
                Some(library) => self.add(library),
                None if is_of_cuda(name) => Err(self.lacks(&format!("{name}, which {by} needs"))),
                None => Ok(()),
            },
            Need::Loaded(pattern) => {
                let matching = self.matching(|bare| match pattern.strip_suffix('*') {
                    Some(start) => bare.starts_with(start),
                    None => bare == *pattern,
                });
                self.add_by_soname(matching)
            }
            Need::Component { id, is_required } => {
                let mut matching = self.matching(|bare| bare.eq_ignore_ascii_case(id));
                if matching.is_empty() {
                    let stems = link_only::stems(id);
                    matching =
                        self.matching(|bare| stems.iter().any(|stem| bare.starts_with(stem)));
                }
                if matching.is_empty() && *is_required {
                    return Err(self.lacks(&format!("a library of `{id}`")));
                }
                self.add_by_soname(matching)
            }
        }
    }

    fn matching(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<SharedLibrary> {
        let mut libraries: Vec<_> = self.available.all().cloned().collect();
        libraries.retain(|library| bare_name(&library.name).is_some_and(|bare| is_wanted(&bare)));
        libraries
    }

    /// A library has up to three names. It is loaded by its soname, or else by that of its file.
    fn add_by_soname(&mut self, libraries: Vec<SharedLibrary>) -> Result<()> {
        for library in libraries {
            let soname = Linkage::of(&library.file)?.and_then(|linkage| linkage.soname);
            let mut names = soname.into_iter().chain([files::name_of(&library.file)]);
            let usual = names.find_map(|name| self.available.named(&name).cloned());
            self.add(usual.unwrap_or(library))?;
        }
        Ok(())
    }

    fn add(&mut self, SharedLibrary { name, file }: SharedLibrary) -> Result<()> {
        if self.found.contains_key(&name) {
            return Ok(());
        }
        let linkage = Linkage::of(&file)?.unwrap_or_default();
        for needed in &linkage.needed {
            let (name, by) = (needed.clone(), name.clone());
            self.unresolved.push(Need::Linked { name, by });
        }
        for loaded in loaded_by(&bare_name(&name).unwrap_or_default()) {
            self.unresolved.push(Need::Loaded(loaded));
        }
        self.found.insert(name, FoundLibrary { file, linkage });
        Ok(())
    }

    fn lacks(&self, what: &str) -> Error {
        let release = &self.toolkit.plan.release;
        Error::request(format!("the toolkit of CUDA {release} lacks {what}"))
            .detail(format!("it is in {}", self.toolkit.dir().display()))
            .hint("use the toolkit that the files were built with, and install that component")
    }
}

/// The longest id wins, since cuSPARSELt's library starts with the name of cuSPARSE's.
fn owner_of(ids: &[String], library: &str) -> Option<String> {
    let has_library = |id: &&String| library_of(std::slice::from_ref(*id), library).is_some();
    ids.iter()
        .filter(has_library)
        .max_by_key(|id| id.len())
        .cloned()
}

/// A plan of the packages that hold these components or products, without their static libraries.
fn whole_packages(plan: &Plan, ids: &BTreeSet<String>) -> Plan {
    let mut packages = Vec::new();
    for package in &plan.packages {
        let has_only_headers = package.recipe == Recipe::Deb && package.name.ends_with("-dev");
        if package.link_only.iter().any(|id| ids.contains(id)) && !has_only_headers {
            packages.push(Package {
                link_only: Vec::new(),
                without_static: has_static_math(package),
                ..package.clone()
            });
        }
    }
    Plan {
        packages,
        ..plan.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_belongs_to_the_package_of_its_whole_name() {
        let ids = ["cusparse", "cusparselt"].map(String::from);
        assert_eq!(owner_of(&ids, "libcusparse.so.12").unwrap(), "cusparse");
        assert_eq!(owner_of(&ids, "libcusparseLt.so.0").unwrap(), "cusparselt");
    }
}
