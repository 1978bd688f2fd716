//! Which link-only packages can do with the headers of a wheel, in place of their archives.
//!
//! A plan always names the archive, which serves if the wheel cannot.

use super::trim::id_of;
use crate::catalog::headers::{self, HeaderPin};
use crate::model::{Download, Observed, Package, Plan, Recipe, VerifiedBy, Version};

pub struct HeaderWheel {
    pub pin: HeaderPin,
    /// Its download is the wheel, with the size and digest of the files that we take. So it has
    /// another key than the archive, in the store and the cache.
    pub package: Package,
}

impl HeaderWheel {
    /// The wheel that may be fetched in place of a package for this release of CUDA.
    pub fn in_place_of(package: &Package, cuda: &Version) -> Option<Self> {
        let is_users_choice = |download: &Download| {
            download.own
                || matches!(
                    download.verified_by,
                    VerifiedBy::Lockfile | VerifiedBy::Input
                )
        };
        if package.downloads.iter().any(is_users_choice) {
            return None;
        }
        Self::of(package, cuda)
    }

    /// The wheel that was fetched in place of a package, if that is what was `observed`.
    pub fn behind(
        observed: &[Option<Observed>],
        package: &Package,
        cuda: &Version,
    ) -> Option<Self> {
        let [Some(observed)] = observed else {
            return None;
        };
        Self::of(package, cuda).filter(|wheel| wheel.pin.sha256 == observed.sha256)
    }

    fn of(package: &Package, cuda: &Version) -> Option<Self> {
        let is_archive = matches!(package.recipe, Recipe::Archive | Recipe::Deb);
        // Wheels have no static libraries.
        if !is_archive || !package.is_link_only() || !package.without_static {
            return None;
        }
        let version = Version::leading(&package.version)?;
        let pin = headers::find(&id_of(package), &version, package.platform, cuda)?;
        let download = Download {
            name: package.name.clone(),
            version: package.version.clone(),
            url: Some(pin.url()),
            size: Some(pin.size),
            sha256: Some(pin.sha256),
            verified_by: VerifiedBy::Headers,
            ..Download::default()
        };
        let package = Package {
            recipe: Recipe::Wheel(pin.project()),
            downloads: vec![download],
            ..package.clone()
        };
        Some(Self { pin, package })
    }
}

/// The plan with the downloads that an install tries first. It is only for showing.
pub fn expected_downloads(plan: &Plan) -> Plan {
    let mut expected = plan.clone();
    for package in &mut expected.packages {
        if let Some(wheel) = HeaderWheel::in_place_of(package, &plan.release) {
            package.downloads = wheel.package.downloads;
        }
    }
    expected
}

/// Whether a toolkit with these downloads has a wheel's headers where the plan insists on an archive.
pub fn has_unwanted_headers(observed: &[Vec<Option<Observed>>], plan: &Plan) -> bool {
    plan.packages
        .iter()
        .zip(observed)
        .any(|(package, observed)| {
            HeaderWheel::behind(observed, package, &plan.release).is_some()
                && HeaderWheel::in_place_of(package, &plan.release).is_none()
        })
}
