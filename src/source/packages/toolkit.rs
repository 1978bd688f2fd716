//! The packages that make one CUDA release, each at an exact version.
//!
//! A meta-package only asks for "this version or newer", so ordering it alone would bring the
//! newest patch of everything.

use std::collections::{BTreeMap, VecDeque};

use tracing::debug;

use super::distribution::Distribution;
use super::error::unavailable;
use crate::base::error::Result;
use crate::base::text;
use crate::catalog::{components, pinned};
use crate::index::repository::{IndexEntry, PackageIndex};
use crate::model::{
    Download, External, Manifest, PackageOrder, Plan, Platform, Product, Source, Version,
};
use crate::request::{Context, Request};
use crate::select::{Available, Chosen};
use crate::source::Resolved;
use crate::store::Reuse;

/// One version of each package, by the package's name.
type ByName<'a> = BTreeMap<&'a str, &'a IndexEntry>;
/// Each component's packages, by the component's id.
type ByComponent<'a> = BTreeMap<String, Vec<&'a IndexEntry>>;

pub fn resolve(request: &Request, context: &Context) -> Result<Resolved> {
    let distribution = Distribution::detect(request.platform, context)?;
    let index = read_index(&distribution, request, context)?;
    let repository = distribution.repository;
    let release = find_release(&index, &repository, request)?;
    let by_component = group_by_component(exact_versions(&index, &release), &release);
    let available = Available {
        ids: by_component.keys().cloned().collect(),
        title: format!("NVIDIA's packages of CUDA {release} for {repository}"),
    };
    let chosen = available.choose(request)?;

    let order = PackageOrder {
        repository,
        packages: with_dependencies(&chosen, &by_component),
    };
    let dir = format!("usr/local/cuda-{}", release.major_minor());
    let mut plan = Plan::new(release, request.platform, Source::Packages, Vec::new());
    plan.external = Some(External {
        dir: context.system.path(&dir),
        libraries: Vec::new(),
        order: Some(order),
    });
    Ok(Resolved {
        plan,
        chosen,
        available,
    })
}

/// The releases in the repository for this machine's distribution.
pub fn releases(platform: Platform, context: &Context) -> Result<Vec<Version>> {
    let index = Distribution::detect(platform, context)?.index(Reuse::Never, context)?;
    Ok(releases_in(&index))
}

/// For an `X.Y` or an exact release, a remembered index will do if it has a match.
fn read_index(
    distribution: &Distribution,
    request: &Request,
    context: &Context,
) -> Result<PackageIndex> {
    let spec = request.spec();
    if spec.precision() >= 2 && !request.check_latest {
        let index = distribution.index(Reuse::ForADay, context)?;
        if spec.newest(&releases_in(&index)).is_some() {
            debug!("the repository's index decides CUDA {spec}, as remembered if possible");
            return Ok(index);
        }
    }
    debug!("the repository's current index decides CUDA {spec}");
    distribution.index(Reuse::Never, context)
}

fn find_release(index: &PackageIndex, repository: &str, request: &Request) -> Result<Version> {
    let spec = request.spec();
    let releases = releases_in(index);
    if let Some(newest) = spec.newest(&releases) {
        debug!("chose CUDA {newest}, the newest match in the repository for {repository}");
        return Ok(newest.clone());
    }
    let message = format!("NVIDIA's repository for {repository} has no CUDA {spec}");
    let nearest = text::list(spec.neighbours(&releases));
    Err(unavailable(message).detail(format!("nearest releases there: {nearest}")))
}

/// The releases that have a meta-package, oldest first.
fn releases_in(index: &PackageIndex) -> Vec<Version> {
    let mut releases: Vec<_> = index
        .entries()
        .iter()
        .filter(|entry| is_meta_package(&entry.name))
        .filter_map(IndexEntry::upstream_version)
        .collect();
    releases.dedup();
    releases
}

/// Such as `cuda-toolkit-12-6`, whose version is that of the release.
fn is_meta_package(name: &str) -> bool {
    name.strip_prefix("cuda-toolkit-")
        .or(name.strip_prefix("cuda-compiler-"))
        .is_some_and(|rest| rest.chars().all(|c| c.is_ascii_digit() || c == '-'))
}

/// The version of each package that belongs to the release. It is the one that the meta-packages
/// ask for, or else the one in the release's manifest, or else the newest.
fn exact_versions<'a>(index: &'a PackageIndex, release: &Version) -> ByName<'a> {
    let suffix = release.package_suffix();
    let newest_first: Vec<_> = index
        .entries()
        .iter()
        .rev()
        .filter(|entry| entry.name.ends_with(&suffix))
        .collect();
    let roots = newest_first
        .iter()
        .filter(|entry| has_version(entry, release));
    let mut by_name = follow_dependencies(roots.copied().collect(), index);

    if let Some(manifest) = pinned::manifest(&Product::Cuda, &release.to_string()) {
        for &entry in &newest_first {
            if is_in_manifest(entry, &manifest) {
                by_name.entry(&entry.name).or_insert(entry);
            }
        }
    }
    for entry in newest_first {
        by_name.entry(&entry.name).or_insert(entry);
    }
    by_name
}

/// The packages in `queue` and all that they need, each at the least version that will do. Of
/// two revisions of one version, the first in `queue` is kept.
fn follow_dependencies<'a>(
    mut queue: VecDeque<&'a IndexEntry>,
    index: &'a PackageIndex,
) -> ByName<'a> {
    let mut by_name = ByName::new();
    while let Some(entry) = queue.pop_front() {
        if let Some(kept) = by_name.get(entry.name.as_str())
            && kept.upstream_version() >= entry.upstream_version()
        {
            continue;
        }
        by_name.insert(&entry.name, entry);
        for needed in entry.needs.iter().rev() {
            if !by_name.contains_key(needed.name.as_str())
                && let Some(minimum) = &needed.minimum
                && let Some(exact) = index.named(&needed.name).rfind(|e| has_version(e, minimum))
            {
                queue.push_back(exact);
            }
        }
    }
    by_name
}

fn has_version(entry: &IndexEntry, version: &Version) -> bool {
    entry.upstream_version().as_ref() == Some(version)
}

fn is_in_manifest(entry: &IndexEntry, manifest: &Manifest) -> bool {
    manifest.archives.iter().any(|archive| {
        entry.version.starts_with(&format!("{}-", archive.version))
            && components().id_of(&archive.name) == components().id_of(&entry.name)
    })
}

/// Packages that belong to no known component are left out.
fn group_by_component<'a>(by_name: ByName<'a>, release: &Version) -> ByComponent<'a> {
    let suffix = release.package_suffix();
    let mut by_component = ByComponent::new();
    for (name, entry) in by_name {
        let stem = match name.strip_suffix(&suffix) {
            Some(stem) => stem,
            // 10.1 and 10.2 share `libcublas10`.
            None => name.trim_end_matches(|c: char| c.is_ascii_digit()),
        };
        // This is not cudart, but a meta-package that brings the driver.
        if stem == "cuda-runtime" {
            continue;
        }
        let id = components().id_of(stem);
        if components().components.contains_key(&id) {
            by_component.entry(id).or_default().push(entry);
        }
    }
    by_component
}

/// The chosen components' packages, then those that they need. Left to the package manager, the
/// latter would come at the newest patch.
fn with_dependencies(chosen: &Chosen, by_component: &ByComponent) -> Vec<Download> {
    let mut order: Vec<&IndexEntry> = Vec::new();
    for id in &chosen.components {
        if let Some(entries) = by_component.get(id) {
            order.extend(entries);
        }
    }
    while let Some(needed) = missing_dependency(&order, by_component) {
        debug!(
            "adding {} {}, which another package needs",
            needed.name, needed.version
        );
        order.push(needed);
    }
    order.iter().map(|entry| entry.download()).collect()
}

fn missing_dependency<'a>(
    order: &[&'a IndexEntry],
    by_component: &ByComponent<'a>,
) -> Option<&'a IndexEntry> {
    let mut all = by_component.values().flatten().copied();
    all.find(|entry| {
        let is_needed = order.iter().any(|ordered| ordered.depends_on(&entry.name));
        is_needed && !order.contains(entry)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The packages of CUDA 12.6.3, from rows of a name, a version and what it depends on.
    fn chosen_from(rows: &[[&str; 3]]) -> String {
        let digest = "0".repeat(64);
        let mut list = String::new();
        for [name, version, depends] in rows {
            list += &format!(
                "Package: {name}\nVersion: {version}\nDepends: {depends}\n\
                 Filename: a.deb\nSHA256: {digest}\n\n"
            );
        }
        let index = PackageIndex::parse_apt(&list, "https://host.test/");
        let chosen = exact_versions(&index, &Version::new(&[12, 6, 3]));
        text::list(
            chosen
                .iter()
                .map(|(name, entry)| format!("{name} {}", entry.version)),
        )
    }

    #[test]
    fn the_newest_revision_is_kept_with_its_own_dependencies() {
        let chosen = chosen_from(&[
            ["meta-12-6", "12.6.3-1", "a-12-6 (>= 1.0)"],
            ["meta-12-6", "12.6.3-2", "a-12-6 (>= 2.0)"],
            ["a-12-6", "1.0-1", ""],
            ["a-12-6", "2.0-1", ""],
            ["a-12-6", "3.0-1", ""],
        ]);
        assert_eq!(chosen, "a-12-6 2.0-1, meta-12-6 12.6.3-2");
    }

    #[test]
    fn the_higher_of_two_meta_packages_minimums_is_kept() {
        for [x_needs, y_needs] in [["a (>= 1.0)", "a (>= 2.0)"], ["a (>= 2.0)", "a (>= 1.0)"]] {
            let chosen = chosen_from(&[
                ["x-12-6", "12.6.3-1", x_needs],
                ["y-12-6", "12.6.3-1", y_needs],
                ["a", "1.0-1", ""],
                ["a", "2.0-1", ""],
            ]);
            assert_eq!(chosen, "a 2.0-1, x-12-6 12.6.3-1, y-12-6 12.6.3-1");
        }
    }
}
