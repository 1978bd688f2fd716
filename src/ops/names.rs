//! Lists the names that the `components` input takes: all of them, or those of one release.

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

pub fn all() -> Vec<ComponentName> {
    let mut names = Vec::new();
    for (name, members) in &catalog::components().groups {
        names.push(ComponentName {
            name: name.clone(),
            kind: NameKind::Group,
            brings: members.clone(),
        });
    }
    for (name, component) in &catalog::components().components {
        names.push(ComponentName {
            name: name.clone(),
            kind: NameKind::Component,
            brings: component.needs.clone(),
        });
    }
    for (product, library) in catalog::libraries() {
        names.push(ComponentName {
            name: product.to_string(),
            kind: NameKind::Library,
            brings: library.needs.clone(),
        });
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
    request.selection.wanted = available
        .ids
        .iter()
        .map(|id| Wanted::required(id))
        .collect();
    let plan = resolve(&request, source, &quiet)?;
    context.reporter.info(&format!("In {}:", available.title));

    let mut names = all();
    for id in &available.ids {
        names.retain(|known| known.name != *id || known.kind == NameKind::Component);
        if names.iter().all(|known| known.name != *id) {
            names.push(ComponentName {
                name: id.clone(),
                kind: NameKind::Component,
                brings: Vec::new(),
            });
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
    let package_of = |id: &str| {
        plan.packages
            .iter()
            .find(|package| component_id(package) == id)
    };
    let mut offered = Offered {
        version: None,
        size: None,
        name,
    };
    let id = &offered.name.name;
    match offered.name.kind {
        NameKind::Group => {
            let mut members = vocabulary.members(id)?;
            members.sort_unstable();
            members.dedup();
            let sizes = members.into_iter().filter_map(|id| package_of(id)?.size());
            offered.size = sizes.reduce(u64::saturating_add);
        }
        NameKind::Component if available.ids.contains(id) => {
            offered.version = package_of(id).map(|package| package.version.clone());
            offered.size = package_of(id).and_then(|package| package.size());
        }
        NameKind::Library if plan.source != Source::Wheels => {
            let download = redist::newest_pinned(&Product::named(id), plan);
            let has_debs = catalog::library(&Product::named(id)).debs.is_some();
            if download.is_none() && (!has_debs || plan.platform.is_windows()) {
                return None;
            }
            offered.size = download.as_ref().and_then(|download| download.size);
            offered.version = download.map(|download| download.version);
        }
        NameKind::Component | NameKind::Library => return None,
    }
    Some(offered)
}
