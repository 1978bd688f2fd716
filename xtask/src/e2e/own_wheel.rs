//! setup-cuda's own wheel, installed outside the checkout.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::job::{AssertOutput, Job};
use super::recipe::Runner;
use super::recipes::WITH_PIP;
use super::runtime_stubs::install_wheel_tools;
use crate::shell::Run;
use crate::workspace::repository;
use crate::{cmd, cross, release};

pub fn installs(job: &Job) -> Result<()> {
    let tools = install_wheel_tools()?;
    let wheel = cross::build_wheel(&tools.join("bin/maturin"), &job.path("wheels"))?;
    release::write_notices(&job.path("wheels"))?;
    is_where_binstall_looks(&wheel)?;
    // Unlike pip, this checks each file against the wheel's record.
    cmd!(
        tools.join("bin/wheel"),
        "unpack",
        "--dest",
        job.path("unpacked"),
        &wheel
    )
    .run_quietly()?;
    cmd!("grep", "-rl", "Rich Felker", job.path("unpacked")).assert_prints(&["NOTICES.txt"])?;

    fs::remove_file(job.path("bin/setup-cuda"))?;
    cmd!("python3", "-m", "venv", job.path("python")).run()?;
    // The recipes' own `pip install` then finds it there, and cannot take a stranger's.
    cmd!(job.path("python/bin/pip"), "install", "--no-index", wheel).run_quietly()?;
    for heading in WITH_PIP {
        let mut runner = Runner::new(job, "cmake")?;
        runner
            .add_to_path(job.path("python/bin").display())
            .use_wheels()
            .run(heading)?;
        runner
            .script("setup-cuda exec 13.0 curand --link-only=false -- ./main")
            .assert_prints(&["random"])?;
    }
    let runner = &mut Runner::new(job, "kernel")?;
    runner.add_to_path(job.path("python/bin").display());
    runner
        .script("setup-cuda exec nvcc -arch=sm_90 -ptx small.cu && cat small.ptx")
        .assert_prints(&[".entry"])
}

fn is_where_binstall_looks(wheel: &Path) -> Result<()> {
    let name = wheel.file_name().context("no name")?.to_string_lossy();
    let version = name.split('-').nth(1).context("no version")?;
    let manifest = fs::read_to_string(repository().join("Cargo.toml"))?
        .replace("{ version }", version)
        .replace("{ bin }{ binary-ext }", "setup-cuda");
    ensure!(
        manifest.contains(&format!("/{name}\"")),
        "Cargo.toml does not name {name}"
    );
    let (_, rest) = manifest.split_once("bin-dir = \"").context("no bin-dir")?;
    let path = rest.split('"').next().unwrap_or_default();
    zip::ZipArchive::new(File::open(wheel)?)?.by_name(path)?;
    Ok(())
}
