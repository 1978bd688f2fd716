//! Stand-ins for GitHub's Ubuntu images: the nearest GCC and glibc headers that conda-forge and
//! Debian have, since Ubuntu's own packages do not run on Debian 12.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::Gcc::{Conda, Debian};
use crate::files::{cached_dir, write};
use crate::shell::Run;
use crate::{apt, cmd, tools};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Processor {
    X64,
    Arm,
}

#[derive(Clone, Copy)]
enum Gcc {
    /// With its version.
    Conda(&'static str),
    /// With its suite and major version.
    Debian(&'static str, u32),
}

pub struct Image {
    pub name: &'static str,
    /// conda-forge's version, or `None` for that of Debian's sid.
    glibc: Option<&'static str>,
    /// Those that the image has, its default first.
    x64: &'static [Gcc],
    /// A user installs the default cross compiler.
    arm: Gcc,
}

pub const IMAGES: &[Image] = &[
    Image {
        name: "22.04",
        glibc: Some("2.34"),
        x64: &[Conda("11.4"), Conda("10.4"), Conda("12.3")],
        arm: Debian("bookworm", 11),
    },
    Image {
        name: "24.04",
        glibc: Some("2.39"),
        x64: &[Conda("13.3"), Conda("12.4"), Conda("14.2")],
        arm: Debian("trixie", 13),
    },
    Image {
        name: "26.04",
        glibc: None,
        x64: &[Conda("15.2"), Conda("13.4"), Conda("14.3")],
        arm: Debian("sid", 15),
    },
];

impl Processor {
    fn triple(self) -> &'static str {
        match self {
            Self::X64 => "x86_64-linux-gnu",
            Self::Arm => "aarch64-linux-gnu",
        }
    }
}

impl Image {
    /// A folder for `PATH`, with the compilers that the image has.
    pub fn compilers(&self, processor: Processor) -> Result<PathBuf> {
        cached_dir(&format!("sweep/{}-{processor:?}", self.name), |dir| {
            if processor == Processor::Arm {
                return self.add_compiler(self.arm, processor, &dir.join("aarch64-linux-gnu-g++"));
            }
            self.add_compiler(self.x64[0], processor, &dir.join("g++"))?;
            symlink("g++", dir.join("gcc"))?;
            for gcc in self.x64 {
                self.add_compiler(*gcc, processor, &dir.join(format!("g++-{}", gcc.major())))?;
            }
            Ok(())
        })
    }

    /// Another such folder, with what apt would add: the last release of that GCC.
    pub fn installable(&self, processor: Processor, major: u32) -> Result<PathBuf> {
        let suite = if major < 11 { "bullseye" } else { "sid" };
        let name = match processor {
            Processor::X64 => format!("g++-{major}"),
            Processor::Arm => format!("aarch64-linux-gnu-g++-{major}"),
        };
        cached_dir(&format!("sweep/{}-{name}", self.name), |dir| {
            self.add_compiler(Debian(suite, major), processor, &dir.join(&name))
        })
    }

    fn add_compiler(&self, gcc: Gcc, processor: Processor, script: &Path) -> Result<()> {
        let (command, sysroot) = (gcc.command(processor)?, self.sysroot(processor)?);
        let sysroot = sysroot.display();
        write(
            script,
            format!("#!/bin/sh\nexec {command} --sysroot={sysroot} \"$@\"\n"),
        )?;
        Ok(fs::set_permissions(script, Permissions::from_mode(0o755))?)
    }

    pub fn sysroot(&self, processor: Processor) -> Result<PathBuf> {
        if let Some(version) = self.glibc {
            return conda_sysroot(processor, version);
        }
        cached_dir(&format!("sweep/glibc-sid-{processor:?}"), |dir| {
            // For the kernel's headers.
            cmd!("cp", "-r", conda_sysroot(processor, "2.39")?.join("."), dir).run()?;
            let architecture = if processor == Processor::Arm {
                "arm64"
            } else {
                "amd64"
            };
            let debian = dir.join("debian");
            apt::unpack_foreign(architecture, Some("sid"), &["libc6-dev"], &debian)?;
            let include = debian.join("usr/include");
            let own = include.join(processor.triple());
            cmd!(
                "cp",
                "-r",
                include.join("."),
                own.join("."),
                dir.join("usr/include")
            )
            .run()
        })
    }
}

fn conda_sysroot(processor: Processor, version: &str) -> Result<PathBuf> {
    let (platform, triple) = match processor {
        Processor::X64 => ("linux-64", "x86_64-conda-linux-gnu"),
        Processor::Arm => ("linux-aarch64", "aarch64-conda-linux-gnu"),
    };
    let name = format!("sweep/sysroot-{platform}-{version}");
    let env = tools::conda_env(&name, &[&format!("sysroot_{platform}={version}")])?;
    Ok(env.join(triple).join("sysroot"))
}

impl Gcc {
    fn major(self) -> String {
        match self {
            Conda(version) => version.split('.').take(1).collect(),
            Debian(_, major) => major.to_string(),
        }
    }

    /// The start of a shell command that runs it.
    fn command(self, processor: Processor) -> Result<String> {
        match self {
            Conda(version) => {
                let package = format!("gxx_impl_linux-64={version}");
                let env = tools::conda_env(&format!("sweep/gcc-{version}"), &[&package])?;
                Ok(format!("{}/bin/x86_64-conda-linux-gnu-g++", env.display()))
            }
            Debian(suite, major) => debian_gcc(suite, major, processor),
        }
    }
}

/// It runs with this machine's assembler, and with its suite's loader if that is newer.
fn debian_gcc(suite: &str, major: u32, processor: Processor) -> Result<String> {
    let (programs, libraries) = match processor {
        Processor::X64 => ("(-x86-64-linux-gnu)?", ""),
        Processor::Arm => ("-aarch64-linux-gnu", "-arm64-cross"),
    };
    let packages = [
        &format!(r"^(g\+\+|gcc|cpp)-{major}{programs}$"),
        &format!(r"^lib(stdc\+\+|gcc)-{major}-dev{libraries}$"),
        "^lib(c6|isl23|mpc3|mpfr6|gmp10|zstd1)$",
    ];
    let root = cached_dir(
        &format!("sweep/gcc-{major}-{suite}-{processor:?}"),
        |root| apt::unpack_foreign("amd64", Some(suite), &packages, root),
    )?;
    let root = root.display();
    let triple = processor.triple();
    // The driver finds its other folders from its own path, but not this one.
    let options = format!("-B/usr/bin/{triple}- -isystem {root}/usr/include/{triple}/c++/{major}");
    let driver = format!("{root}/usr/bin/{triple}-g++-{major} {options}");
    if ["bullseye", "bookworm"].contains(&suite) {
        return Ok(driver);
    }
    let libraries = format!("{root}/usr/lib/x86_64-linux-gnu");
    let loader = [
        &format!("{libraries}/ld-linux-x86-64.so.2"),
        "--library-path",
        &libraries,
    ];
    Ok(format!(
        "{} {driver} -wrapper {}",
        loader.join(" "),
        loader.join(",")
    ))
}

/// A folder for `PATH` with what setup-cuda and nvcc run, and none of this machine's compilers.
pub fn other_programs() -> Result<PathBuf> {
    apt::install(&["binutils-aarch64-linux-gnu"])?;
    cached_dir("sweep/programs", |dir| {
        for name in ["rm", "sh", "readlink"] {
            symlink(Path::new("/bin").join(name), dir.join(name))?;
        }
        let python = cmd!("python3", "-c", "import sys; print(sys.executable)").read_stdout()?;
        symlink(
            python.lines().next().context("no Python")?,
            dir.join("python3"),
        )?;
        Ok(())
    })
}
