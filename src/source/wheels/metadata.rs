//! The `cuda-toolkit` wheel, whose requirements say which wheels make a release.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use crate::base::error::{IoResult, Result};
use crate::base::text;
use crate::catalog::components;
use crate::model::Platform;
use crate::unpack::{damaged, refused};

#[derive(Debug, PartialEq)]
pub struct Wheel {
    pub project: String,
    pub version: String,
}

pub fn read(wheel: &Path) -> Result<String> {
    let file = std::fs::File::open(wheel).cannot("read", wheel)?;
    let mut archive = zip::ZipArchive::new(file).map_err(|cause| damaged(cause.into()))?;
    for index in 0..archive.len() {
        let entry = archive
            .by_index(index)
            .map_err(|cause| damaged(cause.into()))?;
        if entry.name_raw().ends_with(b".dist-info/METADATA") {
            return std::io::read_to_string(entry.take(1 << 20)).map_err(damaged);
        }
    }
    Err(refused("the cuda-toolkit wheel has no METADATA"))
}

/// Each component's wheel on a platform.
pub fn wheels(metadata: &str, platform: Platform) -> BTreeMap<String, Wheel> {
    let mut found = BTreeMap::new();
    let pattern =
        r"(?m)^Requires-Dist: (nvidia-[\w-]+) ?\(?(?:<[\d.]+,)?([=>])=(\d+(?:\.\d+)*)[^;\n]*(.*)";
    let mut requirements = text::matches(pattern, metadata);
    // A range counts only where no extra pins the project.
    requirements.sort_by_key(|[_, relation, _, _]| *relation != "=");
    for [project, _, version, _] in requirements
        .into_iter()
        .filter(|[.., marker]| applies(marker, platform))
    {
        let name = project.trim_start_matches("nvidia-");
        let name = name
            .rsplit_once("-cu")
            .filter(|(_, major)| major.parse::<u32>().is_ok())
            .map_or(name, |(name, _)| name);
        found.entry(components().id_of(name)).or_insert(Wheel {
            project: project.into(),
            version: version.into(),
        });
    }
    found
}

/// NVIDIA's markers are alternatives, each naming a system and perhaps a machine.
fn applies(marker: &str, platform: Platform) -> bool {
    let system = if platform.is_windows() {
        "win32"
    } else {
        "linux"
    };
    let machine = match platform {
        Platform::WindowsX64 => "AMD64",
        Platform::WindowsArm64 => "ARM64",
        linux => linux.triple().split('-').next().unwrap_or_default(),
    };
    let holds =
        |terms: &str, name: &str, value: &str| !terms.contains(name) || terms.contains(value);
    marker.split(" or ").any(|terms| {
        holds(terms, "sys_platform", system) && holds(terms, "platform_machine", machine)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_ranges_suffixes_and_markers_are_read() {
        let metadata = "Requires-Dist: nvidia-nvjitlink<14,>=13.5.1; (sys_platform == 'linux') and extra == 'cufft'\n\
            Requires-Dist: nvidia-cuda-runtime-cu12==12.6.77.*; (sys_platform == 'linux' or sys_platform == 'win32') and extra == 'cudart'\n\
            Requires-Dist: nvidia-cufile==1.2.*; (sys_platform == 'linux' and platform_machine == 'aarch64' or \
            sys_platform == 'win32' and platform_machine == 'ARM64') and extra == 'cufile'\n";
        let on = |platform| {
            text::list(
                wheels(metadata, platform)
                    .iter()
                    .map(|(id, wheel)| format!("{id} {}", wheel.version)),
            )
        };
        assert_eq!(on(Platform::LinuxX64), "cudart 12.6.77, nvjitlink 13.5.1");
        assert_eq!(on(Platform::WindowsArm64), "cudart 12.6.77, cufile 1.2");
    }
}
