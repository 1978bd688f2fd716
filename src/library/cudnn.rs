//! The inputs that only cuDNN has: `cudnn` and `cudnn-sha256`.

use tracing::debug;

use super::legacy;
use crate::base::error::{Error, Result};
use crate::catalog;
use crate::model::{Download, Op, Package, Plan, Product, Sha256, Spec, VerifiedBy, Version};
use crate::request::{Context, Cudnn, VersionChoice};
use crate::select::LibraryRequest;

/// What the `cudnn` input asks for. `true` means the version that is customary for the CUDA.
pub fn request(choice: &Cudnn, plan: &Plan) -> LibraryRequest {
    let mut library = LibraryRequest {
        product: Product::Cudnn,
        spec: choice.version.spec().cloned(),
        optional: false,
        is_default: false,
    };
    let cuda = plan.release.major_minor();
    let pairings = &catalog::library(&library.product).pairings;
    if matches!(choice.version, VersionChoice::Default)
        && let Some(paired) = pairings.get(&cuda)
    {
        let spec = spec_for_pairing(choice, paired, plan);
        debug!("the customary cuDNN for CUDA {cuda} is {spec}");
        library.spec = Some(spec);
        library.is_default = true;
    }
    library
}

/// Not every platform has the paired version: Windows has 8.3.2, but no 8.3.3. Nor does every
/// archive have a known digest.
fn spec_for_pairing(choice: &Cudnn, paired: &Version, plan: &Plan) -> Spec {
    let exact = Spec::of(Op::Is, paired.clone());
    if !legacy::is_only_source(&Product::Cudnn, Some(&exact)) {
        return exact;
    }
    let mut archives = legacy::archives(&Product::Cudnn, plan);
    archives.retain(|row| row.sha256.is_some() || choice.sha256.is_some());
    let at_most = Spec::of(Op::AtMost, paired.clone());
    match at_most.newest(archives.iter().map(|row| &row.version)) {
        Some(nearest) if !exact.matches(nearest) => Spec::of(Op::Is, nearest.clone()),
        _ => exact,
    }
}

/// Says why `cudnn: true` did not give the customary version, if it is for want of a digest.
pub fn explain_substitute(library: &LibraryRequest, plan: &Plan, context: &Context) {
    let pairings = &catalog::library(&library.product).pairings;
    let (Some(paired), Some(chosen)) = (pairings.get(&plan.release.major_minor()), &library.spec)
    else {
        return;
    };
    let exists = legacy::archives(&library.product, plan)
        .iter()
        .any(|row| row.version == *paired);
    if library.is_default && exists && !chosen.matches(paired) {
        context.reporter.info(&format!(
            "Using cuDNN {chosen}, since no digest is known for the customary {paired}. \
             To get that one, set `cudnn-sha256`."
        ));
    }
}

/// Applies `cudnn-sha256`, and refuses an archive of NVIDIA's that nothing would check.
pub fn with_checked_digests(
    mut packages: Vec<Package>,
    choice: Option<&Cudnn>,
    context: &Context,
) -> Result<Vec<Package>> {
    let given = choice.and_then(|cudnn| cudnn.sha256);
    for package in &mut packages {
        for download in &mut package.downloads {
            match given {
                Some(given) => apply_digest(download, given)?,
                None => require_digest(download, context)?,
            }
        }
    }
    Ok(packages)
}

fn apply_digest(download: &mut Download, given: Sha256) -> Result<()> {
    let Some(known) = download.sha256 else {
        download.sha256 = Some(given);
        download.verified_by = VerifiedBy::Input;
        return Ok(());
    };
    if known == given {
        return Ok(());
    }
    let name = download.file_name();
    let message = format!("`cudnn-sha256` is not the SHA-256 of {name}");
    Err(Error::request(message)
        .detail(format!("its SHA-256 is {known} ({})", download.verified_by))
        .hint("remove `cudnn-sha256`, or ask for the version that it belongs to"))
}

/// The user's own archive may go without a digest, and so may a wheel, which pip checks.
fn require_digest(download: &Download, context: &Context) -> Result<()> {
    if download.sha256.is_some() {
        return Ok(());
    }
    let name = download.file_name();
    if download.own {
        context.reporter.warn(&format!(
            "Nothing checks {name}: it is not cached, and a stored copy is reused unseen. \
             Set `cudnn-sha256`."
        ));
        return Ok(());
    }
    let is_wheel = download.url.is_none();
    if is_wheel {
        return Ok(());
    }
    let message = format!("no digest is known for {name}, so it cannot be checked");
    Err(Error::request(message).hint(
        "set `cudnn-sha256` to the SHA-256 of a copy that you trust, or choose another version",
    ))
}
