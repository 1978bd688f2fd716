//! The one answer to "does this plan give what this request asks for?"
//!
//! Lockfiles, installed toolkits and the machine's own toolkits are all checked here. An input that
//! was not given asks for nothing, except that the compiler is always wanted.

use std::collections::BTreeSet;
use std::fmt;

use super::components::{Available, COMPILER, Criteria, is_in_group};
use super::{contents, own_archive, published, trim};
use crate::base::text;
use crate::catalog::components;
use crate::model::{Download, Plan, Product, Source, Spec};
use crate::request::{Cudnn, Request, Selection, Wanted};

/// What no build can do without. The rest of the compiler group counts only where it is named.
const ESSENTIAL: [&str; 2] = ["nvcc", "cudart"];

/// The first input that a plan does not satisfy.
#[derive(Debug)]
pub struct Mismatch {
    pub input: &'static str,
    pub asked: String,
    pub found: String,
}

impl Mismatch {
    pub(super) fn new(input: &'static str, asked: impl ToString, found: impl ToString) -> Self {
        Self {
            input,
            asked: asked.to_string(),
            found: found.to_string(),
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, asked, found) = (self.input, &self.asked, &self.found);
        write!(f, "`{input}` asks for {asked}, and it has {found}")
    }
}

/// `resolved_for` is the selection that the plan was made for, where that was saved. It tells a
/// component that the source lacks from one that nobody asked for.
pub fn satisfies(
    plan: &Plan,
    resolved_for: Option<&Selection>,
    request: &Request,
) -> Result<(), Mismatch> {
    check_release(plan, request)?;
    trim::check(plan, request)?;
    if let Some(cudnn) = &request.cudnn {
        check_own_cudnn(plan, cudnn)?;
        check_product("cudnn", plan, &Product::Cudnn, cudnn.version.spec())?;
    }
    if let Some(hip) = &request.hip {
        check_product("hip", plan, &Product::Hip, hip.spec())?;
    }
    for wanted in check_toolkit_components(plan, resolved_for, request)? {
        let product = Product::named(&wanted.id);
        check_product("components", plan, &product, wanted.version.as_ref())?;
    }
    check_left_out(plan, resolved_for, request)
}

/// The part of [`satisfies`] that is about CUDA itself, for a plan that has no libraries yet.
pub fn toolkit_satisfies(plan: &Plan, request: &Request) -> Result<(), Mismatch> {
    check_release(plan, request)?;
    check_toolkit_components(plan, None, request)?;
    Ok(())
}

fn check_release(plan: &Plan, request: &Request) -> Result<(), Mismatch> {
    let spec = request.spec();
    // The machine's toolkit may tell only its X.Y, and then cannot pass for a certain patch.
    let is_too_vague = plan.external.is_some() && plan.release.numbers().len() < spec.precision();
    if !spec.matches(&plan.release) || is_too_vague {
        return Err(Mismatch::new("cuda-version", spec, &plan.release));
    }
    if plan.platform != request.platform {
        return Err(Mismatch::new("platform", request.platform, plan.platform));
    }
    if plan.built_for() != request.built_for() {
        let asked = request.built_for();
        return Err(Mismatch::new("target", asked, plan.built_for()));
    }
    if !request.sources.contains(&Source::Auto) && !request.sources.contains(&plan.source) {
        let asked = text::list(&request.sources);
        return Err(Mismatch::new("source", asked, plan.source));
    }
    Ok(())
}

/// Chooses components as an install would, and looks for them in the plan. Returns the products
/// that the request also lists.
fn check_toolkit_components(
    plan: &Plan,
    resolved_for: Option<&Selection>,
    request: &Request,
) -> Result<Vec<Wanted>, Mismatch> {
    let required = required_by(request, resolved_for);
    let present = contents::components_of(plan);
    let available = available_in_release(plan, &present, resolved_for, &required.selection);
    for wanted in &required.selection.wanted {
        let is_component = components().components.contains_key(&wanted.id);
        if is_component && available.provider_of(&wanted.id).is_none() {
            return Err(Mismatch::new("components", &wanted.id, "none"));
        }
    }
    let Ok(chosen) = available.choose_by(&required) else {
        let asked = text::list(request.selection.to_words());
        return Err(Mismatch::new("components", asked, "no such thing"));
    };
    if !chosen.components.is_subset(&present) {
        let missing = text::list(chosen.components.difference(&present));
        return Err(Mismatch::new("components", missing, "none"));
    }
    Ok(chosen.products)
}

/// What the request cannot do without.
fn required_by(request: &Request, resolved_for: Option<&Selection>) -> Criteria {
    let mut required = Criteria::of(request);
    required.runtime_stubs = false;
    required.static_libraries = request.static_libraries == Some(true);
    let selection = &mut required.selection;
    selection
        .wanted
        .retain(|wanted| !wanted.optional && !request.selection.leaves_out(&wanted.id));
    // A dependency that was left out on purpose stays out, until a request lists it.
    if let Some(earlier) = resolved_for {
        for id in &earlier.left_out {
            if !components().groups.contains_key(id) && !lists(selection, id) {
                selection.left_out.push(id.clone());
            }
        }
    }
    required
}

/// Whether the selection asks for `id` by its name or through a group.
fn lists(selection: &Selection, id: &str) -> bool {
    let in_listed_group = selection
        .wanted
        .iter()
        .any(|wanted| is_in_group(id, &wanted.id));
    id == "nvcc" || selection.requires(id) || in_listed_group
}

/// What the plan has, and what else the catalog says that it could have had.
fn available_in_release(
    plan: &Plan,
    present: &BTreeSet<String>,
    resolved_for: Option<&Selection>,
    selection: &Selection,
) -> Available {
    let mut ids = match plan.source {
        Source::Installer | Source::NetworkInstaller => {
            published::in_installer(&plan.release, plan.platform)
        }
        _ => published::in_archives(&plan.release, plan.platform),
    };
    ids.retain(|id| !comes_with_compiler(id) || selection.requires(id));
    if plan.external.is_some() {
        // There is no way to tell whether these are on the disk.
        ids.retain(|id| !components().get(id).shows.is_empty());
    }
    ids.extend(ESSENTIAL.map(str::to_owned));
    ids.extend(present.iter().cloned());

    let mut available = Available {
        ids,
        title: String::new(),
    };
    if plan.source != Source::System {
        // What was asked for then and is not in the plan, this source does not have.
        let asked = available
            .choose_by(&asked_when_resolved(plan, resolved_for))
            .unwrap_or_default();
        available
            .ids
            .retain(|id| present.contains(id) || !asked.components.contains(id));
    }
    available
}

fn comes_with_compiler(id: &str) -> bool {
    let members = components().members(COMPILER).unwrap_or_default();
    members
        .into_iter()
        .any(|member| member == id || components().get(member).held_by.as_deref() == Some(id))
}

fn asked_when_resolved(plan: &Plan, resolved_for: Option<&Selection>) -> Criteria {
    let nothing = Selection {
        wanted: Vec::new(),
        left_out: vec![COMPILER.to_owned()],
    };
    let mut selection = resolved_for.cloned().unwrap_or(nothing);
    // So that a name which only the source knew is no error here.
    selection
        .wanted
        .retain(|wanted| components().names().any(|name| name == wanted.id));
    for wanted in &mut selection.wanted {
        wanted.optional = true;
    }
    Criteria {
        selection,
        cudnn: has_product(plan, &Product::Cudnn),
        hip: has_product(plan, &Product::Hip),
        runtime_stubs: false,
        static_libraries: plan.packages.iter().all(|package| !package.without_static),
    }
}

pub(super) fn check_left_out(
    plan: &Plan,
    resolved_for: Option<&Selection>,
    request: &Request,
) -> Result<(), Mismatch> {
    let mut present = BTreeSet::new();
    if !contents::is_indivisible(plan) {
        present = contents::components_of(plan);
    }
    let available = Available {
        ids: present,
        title: String::new(),
    };
    // A member of a group that is left out may come back as another component's dependency.
    let needed = available
        .choose_by(&Criteria::of(request))
        .unwrap_or_default()
        .components;
    for id in &request.selection.left_out {
        if resolved_for.is_some_and(|earlier| earlier.leaves_out(id)) {
            continue;
        }
        let mut unneeded = available.ids.difference(&needed);
        let has_component = unneeded.any(|other| other == id || is_in_group(other, id));
        if has_component || has_unwanted_product(plan, &Product::named(id), request) {
            return Err(Mismatch::new("components", format!("no {id}"), "it"));
        }
    }
    Ok(())
}

fn has_unwanted_product(plan: &Plan, product: &Product, request: &Request) -> bool {
    let is_asked_for_by_input = match product {
        Product::Cudnn => request.cudnn.is_some(),
        Product::Hip => request.hip.is_some(),
        Product::Cuda | Product::Other(_) => false,
    };
    !is_asked_for_by_input && has_product(plan, product)
}

fn has_product(plan: &Plan, product: &Product) -> bool {
    plan.package_of(product).is_some() || plan.external_library(product).is_some()
}

fn check_product(
    input: &'static str,
    plan: &Plan,
    product: &Product,
    spec: Option<&Spec>,
) -> Result<(), Mismatch> {
    let asked = match spec {
        Some(spec) => format!("{product} {spec}"),
        None => product.to_string(),
    };
    if !has_product(plan, product) {
        return Err(Mismatch::new(input, asked, "none"));
    }
    // The user's own archive may have no version to compare.
    if let (Some(spec), Some(version)) = (spec, plan.version_of(product))
        && !plan.has_version_of(product, spec)
    {
        return Err(Mismatch::new(input, asked, version));
    }
    Ok(())
}

fn check_own_cudnn(plan: &Plan, cudnn: &Cudnn) -> Result<(), Mismatch> {
    let package = plan.package_of(&Product::Cudnn);
    let planned = package.and_then(|package| package.downloads.first());
    // `cudnn-sha256` is about an archive, and the machine's own cuDNN came from none.
    if let (Some(asked), Some(planned)) = (cudnn.sha256, planned)
        && planned.sha256 != Some(asked)
    {
        return Err(Mismatch::new("cudnn-sha256", asked, "another archive"));
    }
    let Some(archive) = &cudnn.archive else {
        return Ok(());
    };
    let Some(planned) = planned.filter(|planned| planned.own) else {
        return Err(Mismatch::new("cudnn-archive", "your own archive", "none"));
    };
    let named = own_archive(archive, cudnn, plan.built_for());
    if named.is_ok_and(|named| named.downloads.iter().all(|d| is_same_archive(d, planned))) {
        return Ok(());
    }
    let asked = text::without_secrets(archive);
    Err(Mismatch::new("cudnn-archive", asked, "another archive"))
}

fn is_same_archive(named: &Download, planned: &Download) -> bool {
    if named.sha256.is_some() {
        return named.sha256 == planned.sha256;
    }
    // The version of an unchecked archive includes a hash of its URL's query.
    named.url == planned.url && named.version == planned.version
}
