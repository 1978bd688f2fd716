//! A library, such as cuDNN or NCCL, from the same repository as the toolkit.

use tracing::debug;

use super::distribution::Distribution;
use crate::base::error::Result;
use crate::catalog;
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::{ExternalLibrary, Plan, Product, Version};
use crate::request::Context;
use crate::select::LibraryRequest;
use crate::store::Reuse;

/// What follows the library's name in the packages that a build needs.
const WANTED_KINDS: [&str; 4] = ["", "-dev", "-devel", "-headers"];

/// One of a library's packages.
struct LibraryPart<'a> {
    entry: &'a IndexEntry,
    version: Version,
    cuda: Version,
}

impl<'a> LibraryPart<'a> {
    /// Reads both of NVIDIA's schemes: `libcudnn9-dev-cuda-12`, and `libcudnn8-dev` with the CUDA
    /// in its revision. `stem` is then `libcudnn`.
    fn parse(entry: &'a IndexEntry, stem: &str) -> Option<Self> {
        let rest = entry.name.strip_prefix(stem)?;
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let (kind, cuda_in_name) = rest.split_once("-cuda-").unwrap_or((rest, ""));
        if !WANTED_KINDS.contains(&kind) {
            return None;
        }
        Some(Self {
            entry,
            version: entry.upstream_version()?,
            cuda: Version::leading(cuda_in_name).or(entry.built_for())?,
        })
    }

    fn is_same_build_as(&self, other: &Self) -> bool {
        self.entry.version == other.entry.version && self.cuda == other.cuda
    }
}

/// How a library's packages are matched to a CUDA.
#[derive(Clone, Copy)]
enum Matching {
    /// Any build for the same major version works, so the newest version wins.
    AnyMinor,
    /// The build for the nearest minor version wins, even over a newer version.
    NearestMinor,
}

impl Matching {
    fn of(product: &Product, cuda: &Version) -> Self {
        match &catalog::library(product).packages_any_minor {
            Some(cudas) if cudas.matches(cuda) => Self::AnyMinor,
            _ => Self::NearestMinor,
        }
    }

    fn allows(self, part: &LibraryPart, cuda: &Version) -> bool {
        match self {
            Self::AnyMinor => part.cuda.major() == cuda.major(),
            Self::NearestMinor => part.cuda.runs_with(cuda),
        }
    }

    /// The greatest is the best.
    fn rank<'a>(self, part: &'a LibraryPart) -> [&'a Version; 2] {
        match self {
            Self::AnyMinor => [&part.version, &part.cuda],
            Self::NearestMinor => [&part.cuda, &part.version],
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::AnyMinor => "the newest match for this major version of CUDA",
            Self::NearestMinor => "the newest match for the nearest CUDA",
        }
    }
}

/// Adds the repository's build of the library to the plan's order, if it has one that fits.
pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> Result<bool> {
    let distribution = Distribution::detect(plan.platform, context)?;
    let index = distribution.index(Reuse::ForADay, context)?;
    let matching = Matching::of(&library.product, &plan.release);
    let parts = fitting_parts(&index, library, matching, &plan.release);
    // A build is of use only if it has a development package.
    let best = parts
        .iter()
        .filter(|part| part.entry.name.contains("-dev"))
        .max_by_key(|part| matching.rank(part));
    let Some(best) = best else {
        debug!(
            "the repository has no match of {} for CUDA {}",
            library.title(),
            plan.release
        );
        return Ok(false);
    };
    let Some(external) = &mut plan.external else {
        return Ok(false);
    };
    let Some(order) = &mut external.order else {
        return Ok(false);
    };
    debug!(
        "chose {} {}, {}",
        best.entry.name,
        best.entry.version,
        matching.describe()
    );
    for part in &parts {
        if part.is_same_build_as(best) {
            order.packages.push(part.entry.download());
        }
    }
    external.libraries.push(ExternalLibrary {
        product: library.product.clone(),
        version: best.version.clone(),
        prefix: context.system.path("usr"),
    });
    Ok(true)
}

/// The library's packages that the request accepts and that work with `cuda`.
fn fitting_parts<'a>(
    index: &'a PackageIndex,
    library: &LibraryRequest,
    matching: Matching,
    cuda: &Version,
) -> Vec<LibraryPart<'a>> {
    let stem = format!("lib{}", library.product);
    let mut parts = Vec::new();
    for entry in index.entries() {
        let Some(part) = LibraryPart::parse(entry, &stem) else {
            continue;
        };
        if !library.accepts(&part.version) {
            continue;
        }
        if matching.allows(&part, cuda) {
            parts.push(part);
        } else {
            debug!(
                "passing over {} {}, which is for CUDA {}",
                entry.name, entry.version, part.cuda
            );
        }
    }
    parts
}
