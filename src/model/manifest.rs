//! One release of a product: its archives, for every platform.

use super::{Platform, Product, Sha256, Version};

pub struct Manifest {
    pub product: Product,
    pub label: String,
    pub pinned: bool,
    /// The archives of one component are next to each other.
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
    /// For each component, the archive that suits a platform and a CUDA. Of several, the one that
    /// was built for the newest CUDA wins.
    pub fn archives_for(&self, platform: Platform, cuda: &Version) -> Vec<&Archive> {
        let mut chosen = Vec::new();
        for component in self.archives.chunk_by(|a, b| a.name == b.name) {
            let best = component
                .iter()
                .filter(|archive| archive.is_for(platform) && archive.suits(cuda))
                .max_by_key(|archive| archive.built_for());
            chosen.extend(best);
        }
        chosen
    }

    pub fn has_platform(&self, platform: Platform) -> bool {
        self.archives
            .iter()
            .any(|archive| archive.platform == platform.name())
    }
}

impl Archive {
    fn is_for(&self, platform: Platform) -> bool {
        if self.platform == "linux-all" {
            return !platform.is_windows();
        }
        self.platform == platform.name()
    }

    /// The CUDA that its variant names.
    pub fn built_for(&self) -> Option<Version> {
        self.variant.as_ref()?.strip_prefix("cuda")?.parse().ok()
    }

    fn suits(&self, cuda: &Version) -> bool {
        if self.variant.is_none() {
            return true;
        }
        let Some(built_for) = self.built_for() else {
            return false;
        };
        // Before CUDA 11, minor versions are incompatible, and `cuda10` means 10.2.
        if built_for.numbers() == [10] {
            return cuda.major() == 10 && cuda.minor() == 2;
        }
        built_for.major() == cuda.major() && built_for.minor() <= cuda.minor()
    }
}
