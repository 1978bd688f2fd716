//! From names, groups and dependencies to the components that a release has.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{components, libraries, library};
use crate::model::Product;
use crate::request::{Request, Selection, Wanted};

pub struct Chosen {
    pub components: BTreeSet<String>,
    /// What the release does not have, and may be a product of its own.
    pub products: Vec<Wanted>,
}

/// What a source has of one release on one platform.
pub struct Available {
    pub ids: BTreeSet<String>,
    /// For errors: "CUDA 12.6.3 for linux-x86_64".
    pub title: String,
}

impl Available {
    /// The component that has `id`'s files: itself, or the one from which it was later split.
    fn holder<'a>(&self, id: &'a str) -> Option<&'a str> {
        let older = components().get(id).held_by.as_deref();
        std::iter::once(id)
            .chain(older)
            .find(|id| self.ids.contains(*id))
    }

    pub fn choose(&self, request: &Request) -> Result<Chosen> {
        let (vocabulary, selection) = (components(), &request.selection);
        if let Some(unknown) = selection
            .left_out
            .iter()
            .find(|id| !self.names().any(|name| name == *id))
        {
            return Err(self.unknown(unknown));
        }
        let dropped: Vec<_> = selection
            .left_out
            .iter()
            .filter_map(|id| vocabulary.members(id))
            .flatten()
            .collect();
        let in_compiler = vocabulary.members("compiler").unwrap_or_default();
        let members = |group| {
            let members = vocabulary.members(group).unwrap_or_default().into_iter();
            // What the compiler shares with another group stays until the compiler itself is left out.
            let stays = |id: &&str| {
                !selection.leaves_out(id)
                    && (!dropped.contains(id)
                        || in_compiler.contains(id) && !selection.leaves_out("compiler"))
            };
            members.filter(stays).filter_map(|id| self.holder(id))
        };
        let mut queue: Vec<&str> = members("compiler").collect();
        let mut products: Vec<Wanted> = Vec::new();
        for wanted in selection
            .wanted
            .iter()
            .filter(|wanted| !selection.leaves_out(&wanted.id))
        {
            let id = wanted.id.as_str();
            match self.holder(id) {
                _ if ["driver", "drivers"].contains(&id) => return Err(no_driver()),
                Some(_) if wanted.version.is_some() => return Err(follows_the_release(id)),
                Some(holder) => queue.push(holder),
                None if vocabulary.groups.contains_key(id) => queue.extend(members(id)),
                None if vocabulary.components.contains_key(id) && wanted.optional => {}
                None if vocabulary.components.contains_key(id) => return Err(self.lacks(id)),
                None if wanted.version.is_none()
                    && !libraries().contains_key(&Product::named(id))
                    && self.is_misspelling(id) =>
                {
                    return Err(self.unknown(id));
                }
                None => products.push(wanted.clone()),
            }
        }
        add_needed_products(&mut products, selection);
        let product_ids = products
            .iter()
            .map(|product| product.id.as_str())
            .chain(request.cudnn.as_ref().map(|_| "cudnn"));
        queue.extend(
            product_ids
                .flat_map(|id| &library(&Product::named(id)).needs)
                .map(String::as_str),
        );
        queue.extend(
            request
                .runtime_stubs
                .then_some("nvml")
                .filter(|_| !request.platform.is_windows()),
        );
        // HIP's headers include cuda_profiler_api.h.
        queue.extend(
            request
                .hip
                .as_ref()
                .and_then(|_| self.holder("profiler_api")),
        );
        Ok(Chosen {
            components: self.with_needs(queue, request),
            products,
        })
    }

    fn with_needs(&self, mut queue: Vec<&str>, request: &Request) -> BTreeSet<String> {
        let mut chosen = BTreeSet::new();
        while let Some(id) = queue.pop() {
            if self.ids.contains(id)
                && !request.selection.leaves_out(id)
                && chosen.insert(id.to_owned())
            {
                let facts = components().get(id);
                let static_needs = facts
                    .static_needs
                    .iter()
                    .filter(|_| request.static_libraries != Some(false));
                queue.extend(facts.needs.iter().chain(static_needs).map(String::as_str));
            }
        }
        chosen
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        components()
            .names()
            .map(|name| name as &str)
            .chain(self.ids.iter().map(String::as_str))
    }

    /// One slip from a known name is taken for a slip, and no server is asked about it.
    fn is_misspelling(&self, id: &str) -> bool {
        self.names()
            .any(|name| strsim::damerau_levenshtein(id, name) <= 1)
    }

    pub fn unknown(&self, id: &str) -> Error {
        Error::unavailable(format!("`{id}` is not a component of {}", self.title))
            .detail(format!(
                "nearest names: {}",
                text::list(text::nearest(id, self.names()))
            ))
            .hint("`setup-cuda list --components` shows them all")
    }

    fn lacks(&self, id: &str) -> Error {
        Error::unavailable(format!("there is no {id} in {}", self.title)).hint(format!(
            "write `{id}?` to install it only where it exists, or choose another release or source"
        ))
    }
}

fn add_needed_products(products: &mut Vec<Wanted>, selection: &Selection) {
    let needs: Vec<_> = products
        .iter()
        .flat_map(|product| &library(&Product::named(&product.id)).needs)
        .collect();
    let needs = needs
        .into_iter()
        .filter(|id| libraries().contains_key(&Product::named(id)) && !selection.leaves_out(id));
    products.extend(needs.map(|id| Wanted::required(id)));
    let mut seen = BTreeSet::new();
    products.retain(|product| seen.insert(product.id.clone()));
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
