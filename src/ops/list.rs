//! Lists releases and installed toolkits. It changes nothing.

use std::path::PathBuf;
use std::time::SystemTime;

use tracing::debug;

use crate::base::budget::map_parallel;
use crate::base::error::{ErrorKind, Result};
use crate::base::files;
use crate::catalog::{component_id, downloads, pinned};
use crate::index::{self, manifest};
use crate::machine;
use crate::model::{Platform, Product, Source, Spec, Version};
use crate::request::Context;
use crate::source;
use crate::store::Reuse;
use crate::toolkit::Installed;

const PARALLEL_MANIFESTS: usize = 8;

pub struct ReleaseQuery {
    pub spec: Spec,
    pub platform: Option<Platform>,
    pub newest_per: Option<VersionPart>,
    pub check_latest: bool,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum VersionPart {
    Major,
    Minor,
}

/// The releases that match, the oldest first.
pub fn releases(query: &ReleaseQuery, context: &Context) -> Result<Vec<Version>> {
    let mut releases = Vec::new();
    for source in &query.sources {
        releases.extend(releases_of(*source, query, context)?);
    }
    releases.retain(|release| query.spec.matches(release));
    let mut releases = Version::sorted(releases);
    if let Some(part) = query.newest_per {
        keep_newest_per(part, &mut releases);
    }
    Ok(releases)
}

fn releases_of(source: Source, query: &ReleaseQuery, context: &Context) -> Result<Vec<Version>> {
    let platform = || query.platform.map_or_else(machine::platform, Ok);
    match source {
        Source::Auto => with_online(index::releases::catalogued(), query, context),
        Source::Redist => with_online(pinned::releases(), query, context),
        Source::Installer | Source::NetworkInstaller => {
            Ok(source::installer::releases(source, query.platform))
        }
        Source::Wheels => source::wheels::releases(platform()?, query.check_latest, context),
        Source::Packages => source::packages::releases(platform()?, context),
        Source::System => Ok(source::system::releases(
            platform()?,
            &context.settings.sysroot,
            context.vars,
        )),
    }
}

/// Adds what the index lists, if it is to be asked.
fn with_online(
    mut releases: Vec<Version>,
    query: &ReleaseQuery,
    context: &Context,
) -> Result<Vec<Version>> {
    let online = if query.check_latest || context.settings.mirror.is_some() {
        online_releases(context)?
    } else {
        Vec::new()
    };
    debug!(
        "{} releases are in the catalog, and {} were found online",
        releases.len(),
        online.len()
    );
    releases.extend_from_slice(&online);
    releases.retain(|release| query.spec.matches(release));
    let releases = Version::sorted(releases);
    match query.platform {
        Some(platform) => built_for(platform, &releases, &online, context),
        None => Ok(releases),
    }
}

/// The releases in NVIDIA's or the mirror's index, or none if it cannot be reached.
fn online_releases(context: &Context) -> Result<Vec<Version>> {
    match index::releases::listed(Reuse::Never, &context.with_fallback(true)) {
        Err(error) if error.kind == ErrorKind::Unreachable => {
            let message = format!("{error}. Listing the built-in catalog.");
            context.reporter.warn(&message);
            Ok(Vec::new())
        }
        result => result,
    }
}

/// A release's manifest says which platforms it has. Without one, its installers do.
fn built_for(
    platform: Platform,
    releases: &[Version],
    online: &[Version],
    context: &Context,
) -> Result<Vec<Version>> {
    let pinned = pinned::releases();
    let with_installer = downloads::installer_releases(Some(platform));
    let built = map_parallel(releases, PARALLEL_MANIFESTS, |release| -> Result<_> {
        let has_manifest = pinned.contains(release) || online.contains(release);
        let is_built = if has_manifest {
            manifest::load(&Product::Cuda, &release.to_string(), context)?.has_platform(platform)
        } else {
            with_installer.contains(release)
        };
        if !is_built {
            debug!("CUDA {release} is not built for {platform}");
            return Ok(None);
        }
        Ok(Some(release.clone()))
    })?;
    Ok(built.into_iter().flatten().collect())
}

/// `releases` must be sorted, the oldest first.
fn keep_newest_per(part: VersionPart, releases: &mut Vec<Version>) {
    let length = match part {
        VersionPart::Major => 1,
        VersionPart::Minor => 2,
    };
    // `dedup_by_key` keeps the first of each run.
    releases.reverse();
    releases.dedup_by_key(|release| release.truncated(length));
    releases.reverse();
}

pub struct ToolkitSummary {
    pub name: String,
    pub release: Version,
    pub platform: Platform,
    pub source: Source,
    pub dir: PathBuf,
    pub size: u64,
    pub last_used: SystemTime,
    pub components: Vec<String>,
    /// Those whose libraries are stubs.
    pub link_only: Vec<String>,
}

/// The toolkits in the root that match, the most recently used first.
pub fn toolkits(spec: &Spec, platform: Option<Platform>, context: &Context) -> Vec<ToolkitSummary> {
    debug!("listing the toolkits in {}", context.store.root().display());
    let mut toolkits = Vec::new();
    for installed in Installed::all_in(&context.store) {
        let size = installed.listing().size();
        let (dir, plan) = (installed.place.dir, installed.toolkit.plan);
        let has_platform = platform.is_none_or(|platform| platform == plan.platform);
        if !has_platform || !spec.matches(&plan.release) {
            continue;
        }
        toolkits.push(ToolkitSummary {
            name: files::name_of(&dir),
            link_only: plan.link_only().into_iter().cloned().collect(),
            release: plan.release,
            platform: plan.platform,
            source: plan.source,
            size,
            last_used: context.store.last_used(&dir),
            components: plan.packages.iter().map(component_id).collect(),
            dir,
        });
    }
    toolkits
}
