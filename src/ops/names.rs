//! Lists the names that the `components` input takes: all of them, or those of one release.

use std::collections::BTreeSet;

use self::NameKind::{Component, Group, Library};
use super::resolve::resolve;
use crate::base::error::Result;
use crate::base::reporter::Reporter;
use crate::catalog::{self, component_id};
use crate::library::redist;
use crate::model::{Plan, Product, Source};
use crate::request::{Context, Request, Selection, Wanted};
use crate::select::Available;
use crate::source::{self, Resolved};

/// A name that the `components` input takes.
pub struct ComponentName {
    pub name: String,
    pub kind: NameKind,
    /// The names that are installed with it.
    pub brings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameKind {
    Group,
    Component,
    Library,
}

impl ComponentName {
    fn new(name: &str, kind: NameKind, brings: &[String]) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            brings: brings.to_vec(),
        }
    }
}

pub fn all() -> Vec<ComponentName> {
    let mut names = Vec::new();
    for (name, members) in &catalog::components().groups {
        names.push(ComponentName::new(name, Group, members));
    }
    for (name, component) in &catalog::components().components {
        names.push(ComponentName::new(name, Component, &component.needs));
    }
    for (product, library) in catalog::libraries() {
        names.push(ComponentName::new(product.name(), Library, &library.needs));
    }
    names
}

/// A name that a release has. What it brings is limited to that release too.
pub struct Offered {
    pub name: ComponentName,
    pub version: Option<String>,
    /// Of its own download, or of all that a group selects. An installer's parts have none.
    pub size: Option<u64>,
}

/// Drops every message.
pub(super) struct Silent;

impl Reporter for Silent {
    fn info(&self, _message: &str) {}
    fn warn(&self, _message: &str) {}
}

/// A library has the newest version that the catalog knows to fit. Wheels' libraries are not listed.
pub fn in_release(request: &Request, context: &Context) -> Result<Vec<Offered>> {
    let source = request.sources.first().copied().unwrap_or(Source::Auto);
    let mut request = request.clone();
    // Old wheels have no compiler, but do have the rest.
    request.selection = Selection::parse("-compiler cudart?")?;
    // The notices of an install do not apply to a list.
    let quiet = Context::new(context.settings, context.vars, &Silent);
    let Resolved {
        plan,
        mut available,
        ..
    } = source::resolve(&request, source, &quiet)?;
    if plan.source == Source::Wheels && plan.release < catalog::sources().first_wheels_with_nvcc {
        available.ids.remove("nvcc");
    }
    let ids = available.ids.iter();
    request.selection.wanted = ids.map(|id| Wanted::required(id)).collect();
    let plan = resolve(&request, source, &quiet)?;
    context.reporter.info(&format!("In {}:", available.title));

    let mut names = all();
    for id in &available.ids {
        names.retain(|known| known.name != *id || known.kind == Component);
        if names.iter().all(|known| known.name != *id) {
            names.push(ComponentName::new(id, Component, &[]));
        }
    }
    names.sort_by_key(|name| (name.kind, name.name.clone()));
    let offered = names
        .into_iter()
        .filter_map(|name| offer(name, &available, &plan));
    Ok(offered.collect())
}

fn offer(mut name: ComponentName, available: &Available, plan: &Plan) -> Option<Offered> {
    let vocabulary = catalog::components();
    let is_component = |id: &String| vocabulary.components.contains_key(id);
    name.brings
        .retain(|id| !is_component(id) || available.ids.contains(id));
    let package_of = |id: &str| plan.packages.iter().find(|one| component_id(one) == id);
    let id = &name.name;
    let (version, size) = match name.kind {
        Group => {
            let members = BTreeSet::from_iter(vocabulary.members(id)?);
            let sizes = members.into_iter().filter_map(|id| package_of(id)?.size());
            (None, sizes.reduce(u64::saturating_add))
        }
        Component if available.ids.contains(id) => match package_of(id) {
            Some(package) => (Some(package.version.clone()), package.size()),
            None => (None, None),
        },
        Library if plan.source != Source::Wheels => {
            let product = Product::named(id);
            let has_debs = catalog::library(&product).debs.is_some() && !plan.platform.is_windows();
            match redist::newest_pinned(&product, plan) {
                Some(download) => (Some(download.version), download.size),
                None if has_debs => (None, None),
                None => return None,
            }
        }
        Component | Library => return None,
    };
    Some(Offered {
        name,
        version,
        size,
    })
}
