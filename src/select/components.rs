//! From names, groups and dependencies to the components that a release has.

use std::collections::BTreeSet;

use tracing::debug;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{components, libraries, library};
use crate::model::Product;
use crate::request::{Request, Selection, Wanted};

/// The group that every selection starts from.
pub const COMPILER: &str = "compiler";

/// What a source has of one release on one platform.
pub struct Available {
    pub ids: BTreeSet<String>,
    /// For errors: "CUDA 12.6.3 for linux-x86_64".
    pub title: String,
}

#[derive(Default)]
pub struct Chosen {
    pub components: BTreeSet<String>,
    /// What the release does not have, and may be a product of its own.
    pub products: Vec<Wanted>,
}

/// The parts of a request that decide its components.
#[derive(Clone)]
pub(super) struct Criteria {
    pub selection: Selection,
    pub cudnn: bool,
    pub hip: bool,
    pub runtime_stubs: bool,
    pub static_libraries: bool,
}

impl Criteria {
    pub fn of(request: &Request) -> Self {
        Self {
            selection: request.selection.clone(),
            cudnn: request.cudnn.is_some(),
            hip: request.hip.is_some(),
            runtime_stubs: request.build.runtime_stubs() && !request.platform.is_windows(),
            static_libraries: request.keeps_static_libraries(),
        }
    }
}

impl Available {
    pub fn choose(&self, request: &Request) -> Result<Chosen> {
        for id in &request.selection.left_out {
            if !self.names().any(|name| name == id) {
                return Err(self.unknown(id));
            }
        }
        let chosen = self.choose_by(&Criteria::of(request))?;
        debug!(
            "the compiler, the components [{}] and what they need are, in {}: {}",
            text::list(request.selection.to_words()),
            self.title,
            text::list(&chosen.components),
        );
        Ok(chosen)
    }

    pub(super) fn choose_by(&self, criteria: &Criteria) -> Result<Chosen> {
        let selection = &criteria.selection;
        let mut ids = self.members_of(COMPILER, selection);
        let mut products = Vec::new();
        for wanted in &selection.wanted {
            if selection.leaves_out(&wanted.id) {
                continue;
            }
            match self.components_for(wanted, selection)? {
                Some(found) => ids.extend(found),
                None => products.push(wanted.clone()),
            }
        }
        let products = with_needed_products(products, selection);

        for product in &products {
            ids.extend(needs_of(&Product::named(&product.id)));
        }
        if criteria.cudnn {
            ids.extend(needs_of(&Product::Cudnn));
        }
        if criteria.runtime_stubs {
            // It holds the stub of the driver's second library.
            ids.push("nvml");
        }
        if criteria.hip {
            // HIP's headers include cuda_profiler_api.h.
            ids.extend(self.provider_of("profiler_api"));
        }
        Ok(Chosen {
            components: self.with_needs(ids, criteria),
            products,
        })
    }

    /// The components that a name stands for, or `None` if it may be a product.
    fn components_for<'a>(
        &self,
        wanted: &'a Wanted,
        selection: &Selection,
    ) -> Result<Option<Vec<&'a str>>> {
        let id = wanted.id.as_str();
        if ["driver", "drivers"].contains(&id) {
            return Err(no_driver());
        }
        if let Some(provider) = self.provider_of(id) {
            if wanted.version.is_some() {
                return Err(follows_the_release(id));
            }
            return Ok(Some(vec![provider]));
        }
        if components().groups.contains_key(id) {
            return Ok(Some(self.members_of(id, selection)));
        }
        if components().components.contains_key(id) {
            return if wanted.optional {
                Ok(Some(Vec::new()))
            } else {
                Err(self.lacks(id))
            };
        }
        let is_product = wanted.version.is_some() || libraries().contains_key(&Product::named(id));
        if !is_product && self.is_misspelling(id) {
            return Err(self.unknown(id));
        }
        Ok(None)
    }

    /// The component that has `id`'s files: itself, or the one from which it was later split.
    pub(super) fn provider_of<'a>(&self, id: &'a str) -> Option<&'a str> {
        if self.ids.contains(id) {
            return Some(id);
        }
        let older = components().get(id).held_by.as_deref()?;
        self.ids.contains(older).then_some(older)
    }

    fn members_of(&self, group: &str, selection: &Selection) -> Vec<&'static str> {
        let mut found = Vec::new();
        for id in components().members(group).unwrap_or_default() {
            if !is_left_out_of_groups(id, selection) {
                found.extend(self.provider_of(id));
            }
        }
        found
    }

    fn with_needs(&self, mut queue: Vec<&str>, criteria: &Criteria) -> BTreeSet<String> {
        let mut chosen = BTreeSet::new();
        while let Some(id) = queue.pop() {
            if !self.ids.contains(id) || criteria.selection.leaves_out(id) || chosen.contains(id) {
                continue;
            }
            chosen.insert(id.to_owned());
            let component = components().get(id);
            queue.extend(component.needs.iter().map(String::as_str));
            if criteria.static_libraries {
                queue.extend(component.static_needs.iter().map(String::as_str));
            }
        }
        chosen
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        // The cast shortens the catalog's lifetime to ours.
        let known = components().names().map(|name| name as &str);
        known.chain(self.ids.iter().map(String::as_str))
    }

    /// A name that is one edit from a known one is a typo, and no server is asked about it.
    fn is_misspelling(&self, id: &str) -> bool {
        self.names()
            .any(|name| strsim::damerau_levenshtein(id, name) <= 1)
    }

    /// Whether a name is a letter or two away from a component's.
    pub fn has_one_like(&self, id: &str) -> bool {
        self.names().any(|name| strsim::osa_distance(name, id) <= 2)
    }

    pub fn unknown(&self, id: &str) -> Error {
        let nearest = text::list(text::nearest(id, self.names()));
        Error::unavailable(format!("`{id}` is not a component of {}", self.title))
            .detail(format!("nearest names: {nearest}"))
            .hint("`setup-cuda list --components` shows them all")
    }

    fn lacks(&self, id: &str) -> Error {
        Error::unavailable(format!("there is no {id} in {}", self.title)).hint(format!(
            "write `{id}?` to install it only where it exists, or choose another release or source"
        ))
    }
}

pub(super) fn is_in_group(id: &str, group: &str) -> bool {
    components()
        .members(group)
        .is_some_and(|members| members.contains(&id))
}

fn is_left_out_of_groups(id: &str, selection: &Selection) -> bool {
    if selection.leaves_out(id) {
        return true;
    }
    // What the compiler shares with another group stays until the compiler itself is left out.
    if is_in_group(id, COMPILER) && !selection.leaves_out(COMPILER) {
        return false;
    }
    selection
        .left_out
        .iter()
        .any(|group| is_in_group(id, group))
}

fn needs_of(product: &Product) -> Vec<&'static str> {
    library(product).needs.iter().map(String::as_str).collect()
}

/// Adds the products that these need, as cuQuantum needs cuTENSOR, and drops repeats.
fn with_needed_products(mut products: Vec<Wanted>, selection: &Selection) -> Vec<Wanted> {
    for product in products.clone() {
        for id in needs_of(&Product::named(&product.id)) {
            if libraries().contains_key(&Product::named(id)) && !selection.leaves_out(id) {
                products.push(Wanted::required(id));
            }
        }
    }
    let mut seen = BTreeSet::new();
    products.retain(|product| seen.insert(product.id.clone()));
    products
}

fn no_driver() -> Error {
    Error::request("setup-cuda never installs a driver")
        .hint("`-lcuda` links without one; to load programs without one, set `runtime-stubs: true`")
}

fn follows_the_release(id: &str) -> Error {
    Error::request(format!(
        "{id} takes no `@version`: the CUDA release decides it"
    ))
    .hint("set `cuda-version` instead")
}
