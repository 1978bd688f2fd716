//! NVIDIA's apt and dnf packages. The repository's own index gives names and versions, so no era
//! needs a table.

mod distribution;
pub mod key;
mod manager;

use std::collections::BTreeMap;

use self::distribution::Distribution;
pub use self::manager::install;
use super::Resolved;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::components;
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::Product;
use crate::model::{External, ExternalLibrary, PackageOrder, Plan, Source, Version};
use crate::request::{Context, Request};
use crate::select::{Available, LibraryRequest};
use crate::store::Reuse;

const REDIST_HINT: &str = "`source: redist` has every release from 11.4.2 on, on any distribution";

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let distribution = Distribution::detect(request.platform, context)?;
    let (spec, repository) = (request.spec(), distribution.repository.clone());
    let is_settled = spec.precision() >= 2 && !request.check_latest;
    let mut index = distribution.index(
        if is_settled {
            Reuse::ForADay
        } else {
            Reuse::Never
        },
        context,
    )?;
    if spec.newest(&releases(&index)).is_none() {
        index = distribution.index(Reuse::Never, context)?;
    }
    let known = releases(&index);
    let release = spec.newest(&known).cloned().ok_or_else(|| {
        Error::unavailable(format!(
            "NVIDIA's repository for {repository} has no CUDA {spec}"
        ))
        .detail(format!(
            "nearest releases there: {}",
            text::list(spec.neighbours(&known))
        ))
        .hint(REDIST_HINT)
    })?;
    let by_id = packages_of(&index, &release);
    let available = Available {
        ids: by_id.keys().cloned().collect(),
        title: format!("NVIDIA's packages of CUDA {release} for {repository}"),
    };
    let chosen = available.choose(request)?;
    let mut ordered: Vec<&IndexEntry> = chosen
        .components
        .iter()
        .filter_map(|id| by_id.get(id))
        .flatten()
        .copied()
        .collect();
    // What the package manager would add by itself would come at the newest patch.
    while let Some(needed) = by_id.values().flatten().find(|listed| {
        !ordered.contains(listed)
            && ordered
                .iter()
                .flat_map(|other| &other.needs)
                .any(|(name, _)| *name == listed.name)
    }) {
        ordered.push(needed);
    }
    let packages = ordered.iter().map(|listed| listed.download()).collect();
    let dir = context
        .settings
        .sysroot
        .join(format!("usr/local/cuda-{}", release.major_minor()));
    let external = Some(External {
        dir,
        libraries: Vec::new(),
        order: Some(PackageOrder {
            repository,
            packages,
        }),
    });
    Ok(Resolved {
        plan: Plan {
            external,
            ..Plan::new(release, request.platform, Source::Packages, Vec::new())
        },
        chosen,
        available,
    })
}

/// The meta-packages carry the releases' numbers.
fn releases(index: &PackageIndex) -> Vec<Version> {
    let is_meta = |listed: &&IndexEntry| {
        ["cuda-toolkit-", "cuda-compiler-"].iter().any(|stem| {
            listed.name.strip_prefix(stem).is_some_and(|line| {
                line.bytes()
                    .all(|byte| byte.is_ascii_digit() || byte == b'-')
            })
        })
    };
    let mut found: Vec<_> = index
        .0
        .iter()
        .filter(is_meta)
        .filter_map(|listed| Version::leading(&listed.version))
        .collect();
    found.dedup();
    found
}

/// Each component's packages, at the release's own versions. A meta-package only asks for "this
/// or newer", so pinning it alone would bring the newest patch.
fn packages_of<'a>(
    index: &'a PackageIndex,
    release: &Version,
) -> BTreeMap<String, Vec<&'a IndexEntry>> {
    let suffix = format!("-{}-{}", release.major(), release.minor());
    let is_at = |listed: &IndexEntry, version: &Version| {
        Version::leading(&listed.version).as_ref() == Some(version)
    };
    let mut pinned: BTreeMap<&str, &IndexEntry> = BTreeMap::new();
    let mut queue: Vec<_> = index
        .0
        .iter()
        .filter(|listed| listed.name.ends_with(&suffix) && is_at(listed, release))
        .collect();
    while let Some(listed) = queue.pop() {
        if pinned.insert(&listed.name, listed).is_none() {
            let exact = |(name, least): &(String, Option<Version>)| {
                let least = least
                    .as_ref()
                    .filter(|_| !pinned.contains_key(name.as_str()))?;
                index
                    .0
                    .iter()
                    .rfind(|other| other.name == *name && is_at(other, least))
            };
            queue.splice(
                0..0,
                listed.needs.iter().filter_map(exact).collect::<Vec<_>>(),
            );
        }
    }
    // What nothing pins takes the manifest's version, or else the newest.
    let manifest = crate::catalog::pinned::manifest(&Product::Cuda, &release.to_string());
    let stated = |listed: &IndexEntry| {
        let mut archives = manifest.iter().flat_map(|manifest| &manifest.archives);
        archives.any(|a| {
            listed.version.starts_with(&format!("{}-", a.version))
                && components().id_of(&a.name) == components().id_of(&listed.name)
        })
    };
    let of_line = || {
        index
            .0
            .iter()
            .rev()
            .filter(|listed| listed.name.ends_with(&suffix))
    };
    for listed in of_line().filter(|listed| stated(listed)).chain(of_line()) {
        pinned.entry(&listed.name).or_insert(listed);
    }
    let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for listed in pinned.into_values() {
        // 10.1 and 10.2 share the unsuffixed libcublas10.
        let name = listed
            .name
            .strip_suffix(&suffix)
            .unwrap_or(listed.name.trim_end_matches(|c: char| c.is_ascii_digit()));
        let id = components().id_of(name);
        // `cuda-runtime` is the meta-package that brings the driver.
        if components().components.contains_key(&id) && name != "cuda-runtime" {
            by_id.entry(id).or_default().push(listed);
        }
    }
    by_id
}

/// Adds the repository's build of cuDNN or NCCL to the order, if it has one that fits.
pub fn provides(plan: &mut Plan, library: &LibraryRequest, context: &Context) -> Result<bool> {
    let index = Distribution::detect(plan.platform, context)?.index(Reuse::ForADay, context)?;
    let (cuda, stem) = (plan.release.clone(), format!("lib{}", library.product));
    let parts = index.0.iter().filter_map(|listed| {
        let rest = listed
            .name
            .strip_prefix(&stem)?
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let (kind, major) = rest
            .split_once("-cuda-")
            .map_or((rest, None), |(kind, major)| {
                (kind, Version::leading(major))
            });
        let (built, version) = (
            major.or(listed.built_for())?,
            Version::leading(&listed.version)?,
        );
        let is_part = ["", "-dev", "-devel", "-headers"].contains(&kind);
        // One cuDNN serves a whole major from CUDA 11; NCCL is matched to the minor.
        let is_loose = library.product == Product::Cudnn && cuda.major() >= 11;
        let fits = if is_loose {
            built.major() == cuda.major()
        } else {
            built.runs_with(&cuda)
        };
        let rank = if is_loose {
            (version.clone(), built)
        } else {
            (built, version.clone())
        };
        (is_part && fits && library.accepts(&version)).then_some((rank, version, listed))
    });
    let parts: Vec<_> = parts.collect();
    let best = parts
        .iter()
        .filter(|(.., listed)| listed.name.contains("-dev"))
        .max_by_key(|(rank, ..)| rank);
    let (
        Some((rank, version, best)),
        Some(External {
            libraries,
            order: Some(order),
            ..
        }),
    ) = (best, &mut plan.external)
    else {
        return Ok(false);
    };
    let together = parts
        .iter()
        .filter(|(other, _, listed)| other == rank && listed.version == best.version);
    order
        .packages
        .extend(together.map(|(.., listed)| listed.download()));
    libraries.push(ExternalLibrary {
        product: library.product.clone(),
        version: version.clone(),
        prefix: context.settings.sysroot.join("usr"),
    });
    Ok(true)
}
