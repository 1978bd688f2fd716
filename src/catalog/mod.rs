//! Typed access to the facts in catalog/, which are compiled in.

mod compat;
mod compatibility;
mod components;
pub mod downloads;
mod libraries;
mod native;
pub mod pinned;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::compat::compat;
pub use self::compatibility::{GlibcClash, compatibility};
pub use self::components::{component_id, components, has_static_math};
pub use self::libraries::{Debs, libraries, library};
pub use self::native::{Key, native};
use crate::model::Version;

pub const NVIDIA: &str = "https://developer.download.nvidia.com";

/// Reads compiled-in YAML. The tests read all of it, so a failure here cannot reach a user.
#[allow(clippy::expect_used)]
fn load<T: DeserializeOwned>(yaml: &'static str) -> T {
    serde_yaml::from_str(yaml).expect("the catalog is valid")
}

/// The GPU architectures that a release's nvcc compiles for.
pub fn architectures(release: &Version) -> Vec<u32> {
    #[derive(Deserialize)]
    struct Era {
        since: Version,
        targets: Vec<u32>,
    }
    let eras: Vec<Era> = load(include_str!("../../catalog/architectures.yaml"));
    eras.into_iter()
        .rfind(|era| era.since <= *release)
        .map(|era| era.targets)
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_loads_and_names_only_what_exists() {
        let is_known = |id: &String| components().names().any(|name| name == id);
        assert!(
            libraries()
                .values()
                .flat_map(|library| &library.needs)
                .all(is_known)
        );
        assert!(
            native()
                .subpackages
                .iter()
                .map(|subpackage| &subpackage.component)
                .all(is_known)
        );
        assert!(
            compatibility()
                .drivers
                .is_sorted_by_key(|driver| &driver.linux)
        );
        assert!(downloads::INSTALLERS.iter().all(|row| row.kind.is_some()));
        assert!(downloads::OLD_CUDNN.iter().all(|row| row.cuda.is_some()));
        for rocm in &compatibility().rocm {
            assert!(
                rocm.rocm.matches(&rocm.default)
                    && downloads::HIP.iter().any(|row| row.version == rocm.default)
            );
        }
        assert_eq!(architectures(&"13.0.2".parse().unwrap()).first(), Some(&75));
    }
}
