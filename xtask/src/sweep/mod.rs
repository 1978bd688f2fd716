//! Every real nvcc in reach, with the compilers and glibc headers of each Ubuntu image.
//!
//! Each cell must build after setup-cuda's step, or after the remedy in its warning. The result is
//! the table in docs/platforms.md.

mod images;
mod releases;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use self::images::{IMAGES, Image, Processor};
use self::releases::{RELEASES, Release};
use crate::files::scratch_dir;
use crate::shell::Run;
use crate::workspace::{Profile, repository};
use crate::{cmd, tools};

const FAILED: &str = "FAILED";
const WORKERS: usize = 2;
const PROCESSORS: [Processor; 2] = [Processor::X64, Processor::Arm];

#[derive(Default, clap::Args)]
pub struct Args {
    /// Try only these releases, such as 12.4
    pub only: Vec<String>,
    /// Which build of setup-cuda to run
    #[arg(long, value_enum, default_value_t)]
    pub profile: Profile,
}

pub fn run(args: &Args) -> Result<()> {
    let mut releases: Vec<_> = RELEASES.iter().collect();
    releases
        .retain(|release| args.only.is_empty() || args.only.iter().any(|one| one == release.name));
    ensure!(!releases.is_empty(), "there is no such release");
    args.profile.build()?;
    let queue = Mutex::new(VecDeque::from_iter(releases.into_iter().enumerate()));
    let rows = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..WORKERS {
            scope.spawn(|| {
                while let Some((index, release)) = take_next(&queue) {
                    let row = row_of(release, &args.profile.binary());
                    rows.lock().expect("no thread panics").push((index, row));
                }
            });
        }
    });
    let mut rows = rows.into_inner()?;
    rows.sort_by_key(|(index, _)| *index);
    let manual = fs::read_to_string(repository().join("docs/platforms.md"))?;
    let mut is_as_documented = true;
    for (_, row) in rows {
        let row = row?;
        println!("{row}");
        is_as_documented &= !row.contains(FAILED) && manual.contains(&row);
    }
    ensure!(
        is_as_documented,
        "a cell failed, or docs/platforms.md has other rows"
    );
    Ok(())
}

fn take_next<T>(queue: &Mutex<VecDeque<T>>) -> Option<T> {
    queue.lock().expect("no thread panics").pop_front()
}

fn row_of(release: &Release, binary: &Path) -> Result<String> {
    let dir = scratch_dir()?;
    let inputs = release.inputs()?;
    let mut row = format!("| {} |", release.name);
    for processor in PROCESSORS {
        for image in IMAGES {
            let cell = Cell {
                binary,
                dir: dir.path(),
                inputs: &inputs,
                image,
                processor,
            };
            let verdict = cell.try_out().unwrap_or_else(|error| {
                eprintln!(
                    "{} on {} for {processor:?}: {error:#}",
                    release.name, image.name
                );
                FAILED.to_owned()
            });
            row += &format!(" {verdict} |");
        }
    }
    eprintln!("{row}");
    Ok(row)
}

struct Cell<'a> {
    binary: &'a Path,
    dir: &'a Path,
    inputs: &'a [String],
    image: &'a Image,
    processor: Processor,
}

/// What an install reported.
struct Report {
    compiler: String,
    log: String,
}

impl Cell<'_> {
    /// Returns the cell's text: the GCC that built it, and what that took.
    fn try_out(&self) -> Result<String> {
        let mut path = vec![self.image.compilers(self.processor)?];
        let mut installed = self.install(&path, "auto")?;
        let mut marks = String::new();
        if let Some(major) = advised_gcc(&installed.log) {
            if self.processor == Processor::X64 {
                self.follow_conda_advice(&installed.log, major, &path)?;
            }
            path.push(self.image.installable(self.processor, major)?);
            installed = self.install(&path, "auto")?;
            marks += ", installed";
        }
        ensure!(!installed.log.contains("warning"), "{}", installed.log);
        if installed.log.contains("arm_neon.h") {
            let log = self.compile(&path)?.read_failure()?;
            ensure!(log.contains("arm_neon.h("), "{log}");
            self.compile(&path)?
                .arg("-DNEON_IN_ANOTHER_FILE")
                .run_quietly()?;
        } else {
            self.compile(&path)?.run_quietly()?;
        }
        for (sign, mark) in [
            ("noexcept", ", G"),
            ("math-vector.h", ", V"),
            ("linux/types.h", ", K"),
            ("immintrin.h", ", I"),
            ("arm_neon.h", ", N"),
        ] {
            if installed.log.contains(sign) {
                marks += mark;
            }
        }
        let version = cmd!(installed.compiler, "-dumpfullversion").read_stdout()?;
        let (major_minor, _) = version.rsplit_once('.').context("no version")?;
        Ok(format!("{major_minor}{marks}"))
    }

    fn follow_conda_advice(&self, log: &str, major: u32, path: &[PathBuf]) -> Result<()> {
        let package = format!("gxx={major}");
        ensure!(log.contains(&package), "{log}");
        let compiler = tools::conda_env(&format!("gxx-{major}"), &[&package])?.join("bin/g++");
        self.install(path, &compiler.to_string_lossy())?;
        self.compile(path)?.run_quietly()
    }

    fn setup_cuda(&self, path: &[PathBuf]) -> Result<Command> {
        let mut command = cmd!(self.binary);
        let mut path = path.to_vec();
        path.push(images::other_programs()?);
        command
            .current_dir(self.dir)
            .env("PATH", std::env::join_paths(path)?)
            .env("SETUP_CUDA_ROOT", self.dir.join("root"))
            .env("SETUP_CUDA_SYSROOT", self.image.sysroot(self.processor)?)
            .env_remove("RUNNER_ENVIRONMENT");
        Ok(command)
    }

    fn target(&self) -> &'static str {
        match self.processor {
            Processor::X64 => "--target=linux-x86_64",
            Processor::Arm => "--target=linux-sbsa",
        }
    }

    fn install(&self, path: &[PathBuf], compiler: &str) -> Result<Report> {
        let output = self
            .setup_cuda(path)?
            .args([
                "install",
                "--json",
                self.target(),
                "--host-compiler",
                compiler,
            ])
            .args(self.inputs)
            .output()?;
        let log = String::from_utf8_lossy(&output.stderr).into_owned();
        ensure!(output.status.success(), "{log}");
        let outputs: Value = serde_json::from_slice(&output.stdout)?;
        let compiler = outputs["host-compiler"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        Ok(Report { compiler, log })
    }

    /// With the toolkit that was installed last.
    fn compile(&self, path: &[PathBuf]) -> Result<Command> {
        let mut command = self.setup_cuda(path)?;
        command
            .args(["exec", self.target(), "--", "nvcc", "-std=c++17", "-c"])
            .arg(repository().join("tests/projects/kernel/sweep.cu"));
        Ok(command)
    }
}

/// The GCC that a warning says to install with apt.
fn advised_gcc(log: &str) -> Option<u32> {
    let (_, rest) = log.split_once("install g++-")?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
