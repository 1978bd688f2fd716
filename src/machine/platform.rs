//! Which of NVIDIA's platforms this machine takes its packages from.

use lazy_regex::regex;

use crate::base::error::Result;
use crate::base::text;
use crate::catalog::sources;
use crate::model::Platform;

/// Only a Jetson has this file. It starts like `# R36 (release), REVISION: 4.3`.
const JETSON_RELEASE_FILE: &str = "/etc/nv_tegra_release";

pub fn platform() -> Result<Platform> {
    let host = Platform::host()?;
    if host == Platform::LinuxSbsa
        && let Ok(release) = std::fs::read_to_string(JETSON_RELEASE_FILE)
    {
        return Ok(platform_of_jetson(&release));
    }
    Ok(host)
}

fn platform_of_jetson(release: &str) -> Platform {
    let first_on_sbsa = sources().jetson_on_sbsa.jetson_linux;
    match text::find::<u32>(regex!(r"\bR(\d+)"), release) {
        Some(number) if number >= first_on_sbsa => Platform::LinuxSbsa,
        _ => Platform::LinuxJetson,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jetson_is_an_arm_server_from_jetpack_7_on() {
        for (release, platform) in [
            ("# R36 (release), REVISION: 4.3", Platform::LinuxJetson),
            ("# R38 (release), REVISION: 2.0", Platform::LinuxSbsa),
            ("# R39 (release), REVISION: 2.1", Platform::LinuxSbsa),
            ("", Platform::LinuxJetson),
        ] {
            assert_eq!(platform_of_jetson(release), platform, "{release}");
        }
    }
}
