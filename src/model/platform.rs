//! The platforms that NVIDIA builds for.
//!
//! A platform is a value and not a `cfg`, so any machine can plan for any of them.

use std::env::consts::{ARCH, OS};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::base::paths::NameRules;
use crate::base::text;

/// Other spellings, each with NVIDIA's. They are replaced in this order.
const SPELLINGS: [(&str, &str); 6] = [
    ("/", "-"),
    ("x86-64", "x86_64"),
    ("amd64", "x86_64"),
    ("x64", "x86_64"),
    ("linux-arm64", "linux-sbsa"),
    ("windows-aarch64", "windows-arm64"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "&str")]
pub enum Platform {
    LinuxX64,
    LinuxSbsa,
    LinuxJetson,
    LinuxPower,
    WindowsX64,
    WindowsArm64,
}

impl Platform {
    pub const ALL: [Self; 6] = [
        Self::LinuxX64,
        Self::LinuxSbsa,
        Self::LinuxJetson,
        Self::LinuxPower,
        Self::WindowsX64,
        Self::WindowsArm64,
    ];

    /// By its system and processor alone. `machine::platform` also recognises a Jetson.
    pub fn host() -> Result<Self> {
        match (OS, ARCH) {
            ("linux", "x86_64") => Ok(Self::LinuxX64),
            ("linux", "aarch64") => Ok(Self::LinuxSbsa),
            ("linux", "powerpc64") => Ok(Self::LinuxPower),
            ("windows", "x86_64") => Ok(Self::WindowsX64),
            ("windows", "aarch64") => Ok(Self::WindowsArm64),
            _ => Err(
                Error::request(format!("NVIDIA has no CUDA toolkit for {OS} on {ARCH}"))
                    .hint("use a Linux or Windows machine, or name another `platform`"),
            ),
        }
    }

    /// Whether this machine can run the platform's programs.
    pub fn is_host(self) -> bool {
        match Self::host() {
            Ok(Self::LinuxSbsa) => matches!(self, Self::LinuxSbsa | Self::LinuxJetson),
            Ok(host) => host == self,
            Err(_) => false,
        }
    }

    pub fn parse(typed: &str) -> Result<Self> {
        let mut name = text::unquoted(typed).to_lowercase();
        for (other, nvidias) in SPELLINGS {
            name = name.replace(other, nvidias);
        }
        for platform in Self::ALL {
            if platform.name() == name {
                return Ok(platform);
            }
        }
        let message = format!("`{}` is not a platform", typed.trim());
        Err(Error::request(message).hint(format!("choose one of {}", text::list(Self::ALL))))
    }

    /// As NVIDIA's manifests spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::LinuxX64 => "linux-x86_64",
            Self::LinuxSbsa => "linux-sbsa",
            Self::LinuxJetson => "linux-aarch64",
            Self::LinuxPower => "linux-ppc64le",
            Self::WindowsX64 => "windows-x86_64",
            Self::WindowsArm64 => "windows-arm64",
        }
    }

    pub fn is_windows(self) -> bool {
        matches!(self, Self::WindowsX64 | Self::WindowsArm64)
    }

    /// The rules for the names of this platform's files. Windows' rules apply to its packages on
    /// any machine, and to every package on Windows.
    pub fn name_rules(self) -> NameRules {
        if self.is_windows() {
            NameRules::Windows
        } else {
            NameRules::HOST
        }
    }

    /// Its folder under `targets/` on Linux, and under `lib\` on Windows.
    pub fn folder(self) -> &'static str {
        match self {
            Self::LinuxX64 => "x86_64-linux",
            Self::LinuxSbsa => "sbsa-linux",
            Self::LinuxJetson => "aarch64-linux",
            Self::LinuxPower => "ppc64le-linux",
            Self::WindowsX64 => "x64",
            Self::WindowsArm64 => "arm64",
        }
    }

    /// Its folder in NVIDIA's apt and dnf repositories.
    pub fn repository_folder(self) -> Option<&'static str> {
        match self {
            Self::LinuxX64 => Some("x86_64"),
            Self::LinuxSbsa => Some("sbsa"),
            Self::LinuxPower => Some("ppc64le"),
            _ => None,
        }
    }

    /// The prefix of GNU tools that build for it.
    pub fn triple(self) -> &'static str {
        match self {
            Self::LinuxX64 | Self::WindowsX64 => "x86_64-linux-gnu",
            Self::LinuxSbsa | Self::LinuxJetson | Self::WindowsArm64 => "aarch64-linux-gnu",
            Self::LinuxPower => "powerpc64le-linux-gnu",
        }
    }

    /// What Python's `platform.machine()` says on it.
    pub fn python_machine(self) -> &'static str {
        match self {
            Self::LinuxX64 => "x86_64",
            Self::LinuxSbsa | Self::LinuxJetson => "aarch64",
            Self::LinuxPower => "ppc64le",
            Self::WindowsX64 => "AMD64",
            Self::WindowsArm64 => "ARM64",
        }
    }

    pub fn executable(self, name: &str) -> String {
        if self.is_windows() {
            format!("{name}.exe")
        } else {
            name.to_owned()
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl TryFrom<String> for Platform {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::parse(&name)
    }
}

impl From<Platform> for &str {
    fn from(platform: Platform) -> Self {
        platform.name()
    }
}
