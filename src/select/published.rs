//! Which components a release has, as far as the catalog knows.

use std::collections::BTreeSet;

use crate::catalog::{components, native, pinned};
use crate::model::{Platform, Product, Version};

/// The components in the redist archives. For a release that is not pinned, those of the nearest
/// earlier one stand in.
pub fn in_archives(release: &Version, platform: Platform) -> BTreeSet<String> {
    let known = pinned::releases();
    let exact = known.iter().find(|known| *known == release);
    let same_minor_or_earlier = known
        .iter()
        .rfind(|known| known.major_minor() <= release.major_minor());
    match exact.or(same_minor_or_earlier) {
        Some(nearest) => in_manifest(nearest, platform),
        None => BTreeSet::new(),
    }
}

/// The components that NVIDIA's installer can install.
pub fn in_installer(release: &Version, platform: Platform) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for subpackage in &native().subpackages {
        if subpackage.cuda.matches(release) {
            ids.insert(subpackage.component.clone());
        }
    }
    if platform.is_windows() {
        return ids;
    }
    // The runfile has no list of its parts, so those of the nearest manifest are added.
    let known = pinned::releases();
    if let Some(nearest) = known
        .iter()
        .rfind(|known| *known <= release)
        .or(known.first())
    {
        ids.extend(in_manifest(nearest, platform));
    }
    ids.retain(|id| {
        let component = components().get(id);
        !component.windows_only && !component.not_in_installers
    });
    ids
}

/// Only the components that the catalog describes.
fn in_manifest(release: &Version, platform: Platform) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    let Some(manifest) = pinned::manifest(&Product::Cuda, &release.to_string()) else {
        return ids;
    };
    for archive in &manifest.archives {
        let id = components().id_of(&archive.name);
        if archive.platform == platform.name() && components().components.contains_key(&id) {
            ids.insert(id);
        }
    }
    ids
}
