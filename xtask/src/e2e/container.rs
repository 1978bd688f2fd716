//! cibuildwheel's container, as a real root whose GCC and glibc are too new for CUDA 12.6.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::job::{AssertOutput, Job};
use super::recipe::{self, RecipeStep, Runner};
use super::recipes::CIBUILDWHEEL;
use super::runtime_stubs::install_wheel_tools;
use crate::files::cached_dir;
use crate::shell::Run;
use crate::{apt, cmd};

/// Each run has a fresh container, whose changes go to an overlay.
const IN_CONTAINER: &str = r#"
    fresh=$(mktemp -d -p "$RUNNER_TEMP")
    mkdir "$fresh"/{changes,work,root}
    mount -t overlay overlay -o "lowerdir=$IMAGE,upperdir=$fresh/changes,workdir=$fresh/work" "$fresh/root"
    mkdir "$fresh"/root/{host,project}
    cp -r . "$fresh/root/project"
    # The step has settled the version, and the container has no PyTorch.
    echo torch > "$fresh/root/project/.cuda-version"
    # apt finds its server as it does outside.
    cp -rL /etc/{hosts,resolv.conf} "$fresh/root/etc"
    cp -rL /etc/apt/apt.conf.d "$fresh/root/etc/apt"
    mount --bind / "$fresh/root/host"
    mount --bind /dev "$fresh/root/dev"
    mount -t proc proc "$fresh/root/proc"
    "$PYTHON" ../in_container.py "$fresh/root" "$ENVIRONMENT" "$BUILD" 2>&1
"#;

const BUILD: &str = r#"
    cd /project
    echo "PATH is $PATH."
    echo "The default is GCC $(g++ -dumpversion)."
    cmake -B build -G Ninja
    cmake --build build --verbose
    readelf -d build/libkernels.so
"#;

/// Debian 13, which has GCC 14 and glibc 2.41.
pub fn build_image() -> Result<PathBuf> {
    install_wheel_tools()?;
    cached_dir("trixie", |dir| {
        cmd!(
            "debootstrap",
            "--variant=minbase",
            "--include=g++,cmake,ninja-build",
            "trixie",
            dir
        )
        .arg(apt::debian_server()?)
        .run_quietly()
    })
}

pub fn builds(job: &Job) -> Result<()> {
    let mut runner = Runner::new(job, "wheel")?;
    let recipes = recipe::read_all()?;
    let Some(RecipeStep::SetupCuda(inputs)) = recipes[CIBUILDWHEEL].first() else {
        anyhow::bail!("the recipe does not start with the action");
    };
    runner
        .input("root", job.path("it's the root").display())
        .set_up(inputs)?;
    let environment = runner
        .outputs
        .get("cibuildwheel-environment")
        .context("no output")?;
    let build = || -> Result<String> {
        runner
            .script(r#"unshare --mount bash -euc "$SCRIPT""#)
            .env("SCRIPT", IN_CONTAINER)
            .env("IMAGE", build_image()?)
            .env("PYTHON", install_wheel_tools()?.join("bin/python"))
            .env("ENVIRONMENT", environment)
            .env("BUILD", BUILD)
            .read_stdout()
    };
    let output = build()?;
    for text in [
        "Installed g++-13",
        "The default is GCC 14.",
        "/bin:/opt/python/bin:/usr/sbin:/usr/bin.",
        "arch=compute_80",
        "arch=compute_90",
        "[libcurand.so.10]",
    ] {
        ensure!(output.contains(text), "`{text}` is not in:\n{output}");
    }
    let figures = || runner.script("setup-cuda compiler-cache");
    figures().assert_prints(&["Hits: 0."])?;
    build()?;
    figures().assert_prints(&["Hits: 1."])
}
