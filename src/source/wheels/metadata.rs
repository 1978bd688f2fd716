//! The `cuda-toolkit` wheel, whose requirements say which wheels make a release.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use lazy_regex::{Lazy, Regex, lazy_regex};
use zip::ZipArchive;

use crate::base::error::{IoResult, Result};
use crate::catalog::components;
use crate::catalog::wheels::Wheel;
use crate::model::Platform;
use crate::unpack::{damaged, refused};

const SIZE_LIMIT: u64 = 1 << 20;

/// Captures the project, `=` for a pin or `>` for a range, the version, and the marker, as in
/// `Requires-Dist: nvidia-nvjitlink<14,>=13.5.1; sys_platform == 'linux'`.
static REQUIREMENT: Lazy<Regex> = lazy_regex!(
    r"(?m)^Requires-Dist: (nvidia-[\w-]+) ?\(?(?:<[\d.]+,)?([=>])=(\d+(?:\.\d+)*)[^;\n]*(.*)"
);

/// The text of a wheel's METADATA file.
pub fn read(wheel: &Path) -> Result<String> {
    let file = File::open(wheel).cannot("read", wheel)?;
    let mut archive = ZipArchive::new(file).map_err(|cause| damaged(cause.into()))?;
    for index in 0..archive.len() {
        let entry = archive
            .by_index(index)
            .map_err(|cause| damaged(cause.into()))?;
        if entry.name_raw().ends_with(b".dist-info/METADATA") {
            return io::read_to_string(entry.take(SIZE_LIMIT)).map_err(damaged);
        }
    }
    Err(refused("the cuda-toolkit wheel has no METADATA"))
}

/// Each component's wheel on a platform, by the component's id.
pub fn wheels(metadata: &str, platform: Platform) -> BTreeMap<String, Wheel> {
    let mut pins = BTreeMap::new();
    let mut ranges = BTreeMap::new();
    for found in REQUIREMENT.captures_iter(metadata) {
        let (_, [project, relation, version, marker]) = found.extract();
        if !applies(marker, platform) {
            continue;
        }
        let found = if relation == "=" {
            &mut pins
        } else {
            &mut ranges
        };
        found.entry(component_of(project)).or_insert(Wheel {
            project: project.to_owned(),
            version: version.to_owned(),
            pin: None,
        });
    }
    // A range counts only where nothing pins the project.
    let mut wheels = ranges;
    wheels.extend(pins);
    wheels
}

/// `nvidia-cuda-runtime-cu12` is `cudart`.
pub fn component_of(project: &str) -> String {
    let mut name = project.trim_start_matches("nvidia-");
    if let Some((stem, major)) = name.rsplit_once("-cu")
        && major.parse::<u32>().is_ok()
    {
        name = stem;
    }
    components().id_of(name)
}

/// NVIDIA's markers are alternatives, each naming a system and perhaps a machine.
fn applies(marker: &str, platform: Platform) -> bool {
    let system = if platform.is_windows() {
        "win32"
    } else {
        "linux"
    };
    marker.split(" or ").any(|alternative| {
        allows(alternative, "sys_platform", system)
            && allows(alternative, "platform_machine", platform.python_machine())
    })
}

/// An alternative that does not mention `variable` allows any value of it.
fn allows(alternative: &str, variable: &str, value: &str) -> bool {
    !alternative.contains(variable) || alternative.contains(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const METADATA: &str = "\
        Requires-Dist: nvidia-nvjitlink<14,>=13.5.1; \
            (sys_platform == 'linux') and extra == 'cufft'\n\
        Requires-Dist: nvidia-cuda-runtime-cu12<13,>=12.0; extra == 'cublas'\n\
        Requires-Dist: nvidia-cuda-runtime-cu12==12.6.77.*; \
            (sys_platform == 'linux' or sys_platform == 'win32') and extra == 'cudart'\n\
        Requires-Dist: nvidia-cufile==1.2.*; \
            (sys_platform == 'linux' and platform_machine == 'aarch64' or \
            sys_platform == 'win32' and platform_machine == 'ARM64') and extra == 'cufile'\n";

    fn on(platform: Platform) -> String {
        let wheels = wheels(METADATA, platform).into_iter();
        crate::base::text::list(wheels.map(|(id, wheel)| format!("{id} {}", wheel.version)))
    }

    #[test]
    fn pins_ranges_suffixes_and_markers_are_read() {
        assert_eq!(on(Platform::LinuxX64), "cudart 12.6.77, nvjitlink 13.5.1");
        assert_eq!(on(Platform::WindowsArm64), "cudart 12.6.77, cufile 1.2");
    }

    #[test]
    fn power_has_the_name_that_python_gives_it() {
        let marker = "sys_platform == 'linux' and platform_machine == 'ppc64le'";
        assert!(applies(marker, Platform::LinuxPower));
        assert!(!applies(marker, Platform::LinuxX64));
    }
}
