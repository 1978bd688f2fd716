//! A toolkit: store entries in the layout that NVIDIA's installers give, at a stable path.

mod adaptations;
mod assemble;
mod changes;
mod claim;
mod clang;
mod compiler_wrapper;
pub mod doctor;
pub mod environment;
mod finding;
mod gpu;
mod headers;
pub mod host_compiler;
pub mod host_config;
mod installed;
mod launcher;
mod layout;
mod link_only;
mod msbuild;
mod paths;
mod readiness;
mod runnable;
mod saved_inputs;
mod shared_libraries;
pub mod standard_path;
mod writer;

use std::path::{Path, PathBuf};

pub use self::adaptations::Adaptations;
pub use self::assemble::assemble;
pub use self::claim::{Claim, usual_place};
pub use self::finding::{Finding, Status};
pub use self::installed::Installed;
pub use self::link_only::suggestion as link_only_suggestion;
pub use self::msbuild::register as register_with_visual_studio;
pub use self::readiness::Readiness;
use self::saved_inputs::SavedInputs;
pub use self::shared_libraries::{SharedLibraries, SharedLibrary};
use crate::base::text;
use crate::model::{Download, Listing, Observed, Plan};
use crate::select::{HeaderWheel, expected_downloads, key_of};
use crate::store::Receipt;

/// Where a toolkit's parts are. It has no means to change them.
#[derive(Clone)]
pub struct Toolkit {
    pub plan: Plan,
    /// The plan with what was really fetched, where a wheel's headers took an archive's place. It is
    /// only for showing.
    pub as_fetched: Plan,
    /// What we assemble: the toolkit itself, or the side prefix of one that is not ours.
    pub own_dir: PathBuf,
    /// `None` until it is installed. Its paths are then those that an install would give.
    listing: Option<Listing>,
}

impl Toolkit {
    pub fn planned(plan: Plan, own_dir: &Path) -> Self {
        Self {
            as_fetched: expected_downloads(&plan),
            plan,
            own_dir: own_dir.to_owned(),
            listing: None,
        }
    }

    /// `plan` is the receipt's, or one for the same files. It gains what only a download could
    /// tell, and loses the patches that were left out.
    pub fn installed(mut plan: Plan, own_dir: &Path, receipt: Receipt) -> Self {
        let mut as_fetched = plan.clone();
        let packages = plan.packages.iter_mut().zip(&mut as_fetched.packages);
        for ((package, fetched), observed) in packages.zip(&receipt.downloads) {
            if let Some(wheel) = HeaderWheel::behind(observed, package, &plan.release) {
                fetched.downloads = wheel.package.downloads;
            } else {
                package.downloads = as_observed(&package.downloads, observed);
                fetched.downloads = package.downloads.clone();
            }
        }
        Self {
            plan,
            as_fetched,
            own_dir: own_dir.to_owned(),
            listing: Some(receipt.listing),
        }
    }
}

fn as_observed(planned: &[Download], observed: &[Option<Observed>]) -> Vec<Download> {
    let mut downloads = Vec::new();
    for (download, observed) in planned.iter().zip(observed) {
        if let Some(observed) = observed {
            downloads.push(Download {
                sha256: Some(observed.sha256),
                size: Some(observed.size),
                ..download.clone()
            });
        }
    }
    downloads
}

/// Another selection is another toolkit, so the name hashes all that shapes it.
fn name_of(plan: &Plan) -> String {
    let keys = text::list(plan.packages.iter().map(key_of));
    let external = plan
        .external
        .as_ref()
        .map(|external| (&external.dir, &external.libraries));
    let external = serde_json::to_string(&external).unwrap_or_default();
    let facts = format!(
        "{}\n{}\n{}\n{keys}\n{external}",
        layout::REVISION,
        plan.source,
        plan.built_for()
    );
    format!(
        "{}-{}-{}",
        plan.release,
        plan.platform,
        &text::fingerprint(&facts)[..12]
    )
}
