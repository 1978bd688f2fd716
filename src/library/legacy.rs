//! A library's archives that no manifest lists. Only the catalog lists them.

use tracing::debug;

use crate::catalog::downloads::KnownFile;
use crate::catalog::{self, Legacy};
use crate::model::{Package, Plan, Product, Recipe, Spec, Version};
use crate::select::LibraryRequest;

/// Whether every version that `spec` accepts is older than the product's first manifest.
pub fn is_only_source(product: &Product, spec: Option<&Spec>) -> bool {
    let Some(legacy) = &catalog::library(product).legacy else {
        return false;
    };
    let Some(first) = &legacy.first_manifest else {
        return true;
    };
    spec.is_some_and(|spec| !spec.reaches(first))
}

/// The product's legacy archives that work with the plan.
pub fn archives(product: &Product, plan: &Plan) -> Vec<&'static KnownFile> {
    let Some(legacy) = &catalog::library(product).legacy else {
        return Vec::new();
    };
    let rows = legacy.file.rows().iter();
    rows.filter(|row| row.platform == plan.built_for() && runs_with(row, &plan.release, legacy))
        .collect()
}

fn runs_with(row: &KnownFile, cuda: &Version, legacy: &Legacy) -> bool {
    let Some(built_for) = &row.cuda else {
        return false;
    };
    if built_for.runs_with(cuda) {
        return true;
    }
    legacy.any_minor.iter().any(|era| {
        era.version.matches(&row.version) && era.cuda.matches(built_for) && era.cuda.matches(cuda)
    })
}

/// The packages of the newest legacy archive that the request accepts.
pub fn newest(library: &LibraryRequest, plan: &Plan) -> Option<Vec<Package>> {
    let product = &library.product;
    let row = archives(product, plan)
        .into_iter()
        .filter(|row| library.accepts(&row.version))
        .max_by_key(|row| (&row.version, &row.cuda))?;
    let download = row.download(product.name());
    debug!(
        "chose {}, the newest match among the archives that have no manifest",
        download.file_name()
    );
    let package = Package::new(product, plan.built_for(), Recipe::Archive, download);
    Some(vec![package])
}
