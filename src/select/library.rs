//! A request for a product that has versions of its own.

use crate::base::error::Error;
use crate::base::text;
use crate::catalog;
use crate::model::{Plan, Product, Spec, Version};
use crate::request::Wanted;

pub struct LibraryRequest {
    pub product: Product,
    pub spec: Option<Spec>,
    pub optional: bool,
    /// The spec is our default, which a source that lacks it may pass over.
    pub is_default: bool,
}

impl From<&Wanted> for LibraryRequest {
    fn from(wanted: &Wanted) -> Self {
        Self {
            product: Product::named(&wanted.id),
            spec: wanted.version.clone(),
            optional: wanted.optional,
            is_default: false,
        }
    }
}

impl LibraryRequest {
    pub fn title(&self) -> &str {
        catalog::library(&self.product)
            .title
            .as_deref()
            .unwrap_or(self.product.name())
    }

    pub fn accepts(&self, version: &Version) -> bool {
        self.spec.as_ref().is_none_or(|spec| spec.matches(version))
    }

    /// A label may have fewer numbers than its archive's version: 8.9.7 for 8.9.7.29.
    pub fn may_accept(&self, label: &Version) -> bool {
        if self.accepts(label) {
            return true;
        }
        let Some(exact) = self.spec.as_ref().and_then(Spec::prefix) else {
            return false;
        };
        exact.numbers().len() > 3 && exact.truncated(3) == label.truncated(3)
    }

    pub fn is_in_catalog(&self) -> bool {
        catalog::libraries().contains_key(&self.product)
    }

    /// The error for a version that does not go with the plan. `possible` are those that do.
    pub fn impossible(&self, plan: &Plan, mut possible: Vec<Version>) -> Error {
        let asked = match &self.spec {
            Some(spec) => format!("{} {spec}", self.title()),
            None => self.title().to_owned(),
        };
        let cuda = plan.release.major_minor();
        let platform = plan.built_for();
        let error =
            Error::unavailable(format!("there is no {asked} for CUDA {cuda} on {platform}"));
        if possible.is_empty() {
            let name = &self.product;
            return error.hint(format!(
                "choose another `cuda-version`, or write `{name}?` to make it optional"
            ));
        }
        possible.sort();
        possible.dedup_by_key(|version| version.truncated(3));
        error
            .detail(format!("versions that work: {}", text::list(possible)))
            .hint("choose one of those")
    }
}
