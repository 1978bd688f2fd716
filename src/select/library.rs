//! A request for a product that has versions of its own.

use crate::base::error::{Error, ErrorKind};
use crate::base::text;
use crate::catalog;
use crate::model::Product;
use crate::model::{Plan, Spec, Version};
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
        let exact = self.spec.as_ref().and_then(Spec::prefix);
        self.accepts(label)
            || exact.is_some_and(|exact| {
                exact.numbers().len() > 3 && exact.truncated(3) == label.truncated(3)
            })
    }

    /// Whether `error` most likely means that the name is no product at all.
    pub fn is_unheard_of(&self, error: &Error) -> bool {
        !catalog::libraries().contains_key(&self.product)
            && (error.is_not_found() || error.kind == ErrorKind::Unreachable)
    }

    pub fn impossible(&self, plan: &Plan, mut possible: Vec<Version>) -> Error {
        let (title, cuda, platform) = (self.title(), plan.release.major_minor(), plan.built_for());
        let asked = self
            .spec
            .as_ref()
            .map_or(String::new(), |spec| format!(" {spec}"));
        let error = Error::unavailable(format!(
            "there is no {title}{asked} for CUDA {cuda} on {platform}"
        ));
        possible.sort();
        possible.dedup_by_key(|version| version.truncated(3));
        match possible.is_empty() {
            true => error.hint(format!(
                "choose another `cuda-version`, or write `{}?` to make it optional",
                self.product
            )),
            false => error
                .detail(format!("versions that work: {}", text::list(possible)))
                .hint("choose one of those"),
        }
    }
}
