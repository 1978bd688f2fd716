//! What sets cuDNN apart from other products: pairings, archives from before 8.5, and the user's own.

use crate::base::error::{Error, Result};
use crate::catalog::downloads::{OLD_CUDNN, Row};
use crate::catalog::library as facts;
use crate::model::Product;
use crate::model::{Op, Package, Plan, Recipe, Spec, VerifiedBy, Version};
use crate::request::{Context, Cudnn, VersionChoice};
use crate::select::LibraryRequest;

pub fn library(choice: &Cudnn, plan: &Plan) -> LibraryRequest {
    let mut library = LibraryRequest {
        product: Product::Cudnn,
        spec: choice.version.spec().cloned(),
        optional: false,
        is_default: false,
    };
    if let (VersionChoice::Default, Some(paired)) = (
        &choice.version,
        facts(&Product::Cudnn)
            .pairings
            .get(&plan.release.major_minor()),
    ) {
        // Not every platform has the very build: Windows has 8.3.2 but no 8.3.3.
        let exact = Spec::of(Op::Is, paired.clone());
        let exists = paired.at_least(&[8, 5])
            || old_rows(&Product::Cudnn, plan).any(|row| exact.matches(&row.version));
        library.spec = Some(if exists {
            exact
        } else {
            Spec::of(Op::AtMost, paired.clone())
        });
        library.is_default = true;
    }
    library
}

/// The archives without a manifest that work with the plan.
pub fn old_rows<'a>(
    product: &Product,
    plan: &'a Plan,
) -> impl Iterator<Item = &'static Row> + use<'a> {
    let fits = |row: &Row, built: &Version| {
        // From 8.1, one build serves all of CUDA 11.
        built.runs_with(&plan.release)
            || row.version.at_least(&[8, 1]) && [built.major(), plan.release.major()] == [11, 11]
    };
    let rows: &[Row] = if *product == Product::Cudnn {
        &OLD_CUDNN
    } else {
        &[]
    };
    rows.iter().filter(move |row| {
        row.platform == plan.built_for() && row.cuda.as_ref().is_some_and(|built| fits(row, built))
    })
}

pub fn old(library: &LibraryRequest, plan: &Plan) -> Option<Vec<Package>> {
    let rows = old_rows(&library.product, plan).filter(|row| library.accepts(&row.version));
    let row = rows.max_by_key(|row| (&row.version, &row.cuda))?;
    Some(vec![Package::new(
        &Product::Cudnn,
        plan.built_for(),
        Recipe::Archive,
        row.download("cudnn"),
    )])
}

/// Applies `cudnn-sha256`, and refuses an archive of NVIDIA's that nothing would check.
pub fn verifiable(
    mut packages: Vec<Package>,
    choice: Option<&Cudnn>,
    context: &Context,
) -> Result<Vec<Package>> {
    let given = choice.and_then(|cudnn| cudnn.sha256.as_ref());
    for download in packages
        .iter_mut()
        .flat_map(|package| &mut package.downloads)
    {
        let name = download.file_name().to_owned();
        match (given, &download.sha256) {
            (Some(given), Some(known)) if given != known => {
                return Err(
                    Error::request(format!("`cudnn-sha256` is not the SHA-256 of {name}"))
                        .detail(format!("its SHA-256 is {known} ({})", download.verified_by))
                        .hint("remove `cudnn-sha256`, or ask for the version that it belongs to"),
                );
            }
            (Some(given), None) => {
                (download.sha256, download.verified_by) = (Some(*given), VerifiedBy::Input)
            }
            (None, None) if download.own => {
                context
                    .reporter
                    .warn(&format!("Nothing checks {name}: it is not cached, and a stored copy is reused unseen. Set `cudnn-sha256`."));
            }
            (None, None) if download.url.is_some() => {
                return Err(Error::request(format!(
                    "no digest is known for {name}, so it cannot be checked"
                ))
                .hint(
                    "set `cudnn-sha256` to the SHA-256 of a copy that you trust, or choose another version",
                ));
            }
            _ => {}
        }
    }
    Ok(packages)
}
