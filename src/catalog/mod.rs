//! Typed access to the facts in catalog/, which are compiled in.

mod architectures;
mod compat;
mod compatibility;
mod components;
pub mod downloads;
pub mod headers;
mod libraries;
pub mod link_only;
mod loaded;
mod native;
pub mod pinned;
mod placement;
mod sources;
mod stubs;
pub mod wheels;

use serde::de::DeserializeOwned;

pub use self::architectures::{ArchitectureEra, architectures};
pub use self::compat::compat;
pub use self::compatibility::{GlibcClash, IntrinsicsClash, MsvcGeneration, compatibility};
pub use self::components::{component_id, components, has_static_math, is_static_math};
pub use self::libraries::{
    DebRepository, Debs, Legacy, libraries, library, library_of_package, publisher,
};
pub use self::loaded::loaded_by;
pub use self::native::{Runfile, native};
pub use self::placement::{FileRules, file_rules, first_rule, moved_in_wheel};
pub use self::sources::{DriverLibrary, sources};
pub use self::stubs::stub_results;

pub const NVIDIA: &str = "https://developer.download.nvidia.com";

/// Reads compiled-in YAML. The tests read all of it, so a failure here cannot reach a user.
#[allow(clippy::expect_used)]
fn load<T: DeserializeOwned>(yaml: &'static str) -> T {
    serde_yaml::from_str(yaml).expect("the catalog is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_known(id: &str) -> bool {
        components().names().any(|name| name == id)
    }

    #[test]
    fn libraries_and_subpackages_name_only_known_components() {
        for library in libraries().values() {
            for id in &library.needs {
                assert!(is_known(id), "{id}");
            }
        }
        for subpackage in &native().subpackages {
            assert!(is_known(&subpackage.component), "{}", subpackage.component);
        }
    }

    #[test]
    fn every_installer_has_a_kind() {
        assert!(downloads::INSTALLERS.iter().all(|row| row.kind.is_some()));
    }

    #[test]
    fn every_legacy_archive_names_its_cuda_and_predates_the_manifests() {
        for library in libraries().values() {
            let Some(legacy) = &library.legacy else {
                continue;
            };
            for row in legacy.file.rows() {
                assert!(row.cuda.is_some(), "{}", row.url);
                let first = legacy.first_manifest.as_ref();
                assert!(
                    first.is_none_or(|first| row.version < *first),
                    "{}",
                    row.url
                );
            }
        }
    }

    #[test]
    fn the_pinned_releases_start_at_the_first_redist() {
        assert_eq!(pinned::releases().first(), Some(&sources().first_redist));
    }

    #[test]
    fn each_default_rocm_is_known_and_works() {
        for rocm in &compatibility().rocm {
            assert!(rocm.rocm.matches(&rocm.default));
            assert!(downloads::HIP.iter().any(|row| row.version == rocm.default));
        }
    }

    #[test]
    fn drivers_are_listed_oldest_first() {
        let drivers = &compatibility().drivers;
        assert!(drivers.is_sorted_by_key(|driver| &driver.linux));
    }
}
