//! One release of a product: its archives, for every platform.

use super::Product;
use super::Sha256;
use super::{Platform, Version};

pub struct Manifest {
    pub product: Product,
    pub label: String,
    pub pinned: bool,
    pub archives: Vec<Archive>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    pub name: String,
    pub version: String,
    pub platform: String,
    /// `cuda12` or `cuda13.3`, where one release has builds for several.
    pub variant: Option<String>,
    pub path: String,
    pub size: u64,
    pub sha256: Sha256,
}

impl Manifest {
    /// For each component, the archive that suits a platform and a CUDA.
    pub fn archives_for(&self, platform: Platform, cuda: &Version) -> Vec<&Archive> {
        let components = self.archives.chunk_by(|a, b| a.name == b.name);
        let best = components.filter_map(|archives| {
            let fitting = archives
                .iter()
                .filter(|archive| archive.is_for(platform) && archive.suits(cuda));
            fitting.max_by_key(|archive| archive.built_for())
        });
        best.collect()
    }

    pub fn has_platform(&self, platform: Platform) -> bool {
        self.archives
            .iter()
            .any(|archive| archive.platform == platform.name())
    }
}

impl Archive {
    fn is_for(&self, platform: Platform) -> bool {
        self.platform == platform.name() || self.platform == "linux-all" && !platform.is_windows()
    }

    pub fn built_for(&self) -> Option<Version> {
        self.variant.as_ref()?.strip_prefix("cuda")?.parse().ok()
    }

    fn suits(&self, cuda: &Version) -> bool {
        match self.built_for() {
            None => self.variant.is_none(),
            // Before 11, minor versions do not mix, and `cuda10` means 10.2.
            Some(built) if built.numbers() == [10] => cuda.major_minor().numbers() == [10, 2],
            Some(built) => built.major() == cuda.major() && built.minor() <= cuda.minor(),
        }
    }
}
