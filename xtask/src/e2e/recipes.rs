//! The manual's recipes, and what each must leave behind.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::builds::{install_meson, prepare_other_tools};
use super::job::{AssertOutput, Job};
use super::recipe::{self, RecipeStep, Runner};
use super::runtime_stubs::install_wheel_tools;
use crate::fixtures;
use crate::shell::Run;
use crate::workspace::repository;

pub const HIP: &str = "HIP";
pub const PYTORCH: &str = "A PyTorch extension";
pub const CIBUILDWHEEL: &str = "cibuildwheel";
pub const WITH_PIP: [&str; 2] = ["A Dockerfile", "GitLab"];

/// Those that only the hosted workflow can run.
const HOSTED: [&str; 3] = [
    "Windows",
    CIBUILDWHEEL,
    "Containers that cannot run actions",
];

/// A heading, its project, a script to run afterwards, and what that or the recipe must print.
const SIMPLE: [(&str, &str, &str, &str); 5] = [
    ("CMake", "cmake", "build/main", "random"),
    (
        "ccache and sccache",
        "cmake",
        "ccache --show-stats; setup-cuda compiler-cache",
        "Misses: 1.",
    ),
    ("Clang", "kernel", "readelf -S a.out", ".nv_fatbin"),
    (
        "Bundling runtime libraries",
        "cmake",
        "mv dist moved; env -i moved/main; ls moved",
        "random\nlibcurand.so.10\nlicenses\nmain\n",
    ),
    ("Two toolkits in one job", ".", "", "cuda_12.6"),
];
const OTHER_TOOLS: &str = "Meson, pkg-config and Rust";
const AUDITWHEEL: &str = "auditwheel";

pub fn prepare() -> Result<PathBuf> {
    prepare_other_tools()?;
    install_wheel_tools()?;
    fixtures::headers::build_with_curand()
}

pub fn all(job: &Job) -> Result<()> {
    each_is_run_somewhere()?;
    job.script("ln -s /usr/bin/clang++-16 bin/clang++").run()?;
    for (heading, project, check, expected) in SIMPLE {
        let mut runner = Runner::new(job, project)?;
        let printed = runner.run(heading)? + &runner.script(check).read_stdout()?;
        ensure!(
            printed.contains(expected),
            "`{heading}` printed:\n{printed}"
        );
    }
    other_tools(job)?;
    auditwheel(job, true)?;
    auditwheel(job, false)
}

fn each_is_run_somewhere() -> Result<()> {
    let mut elsewhere = vec![HIP, PYTORCH, OTHER_TOOLS, AUDITWHEEL];
    elsewhere.extend(WITH_PIP.into_iter().chain(SIMPLE.map(|row| row.0)));
    let workflow = fs::read_to_string(repository().join(".github/workflows/hosted.yml"))?;
    for (heading, steps) in recipe::read_all()? {
        if elsewhere.contains(&heading.as_str()) {
            continue;
        }
        ensure!(
            HOSTED.contains(&heading.as_str()),
            "nothing runs `{heading}`"
        );
        for step in steps {
            if let RecipeStep::Script(script) = step {
                let is_there = script.lines().all(|line| workflow.contains(line.trim()));
                ensure!(is_there, "hosted.yml does not run `{heading}`");
            }
        }
    }
    Ok(())
}

fn other_tools(job: &Job) -> Result<()> {
    let meson = install_meson()?;
    let home = std::env::home_dir().context("no home folder")?;
    let mut runner = Runner::new(job, ".")?;
    let path = format!("{}:{}", job.search_path(), std::env::var("PATH")?);
    runner
        .set("PATH", path)
        .add_to_path(meson.parent().context("no folder")?.display())
        .set("HOME", home.display())
        .set("CARGO_NET_OFFLINE", true)
        .run(OTHER_TOOLS)?;
    runner
        .script("build/random; ./a.out; ls rust/target/debug")
        .assert_prints(&["random\nrandom\n", "small"])
}

/// The wheel is small, and runs beside NVIDIA's with no variable to help it.
fn auditwheel(job: &Job, link_only: bool) -> Result<()> {
    let mut runner = Runner::new(job, "extension")?;
    runner
        .add_to_path(install_wheel_tools()?.join("bin").display())
        // These let pip build without its index.
        .set("PIP_NO_BUILD_ISOLATION", 0)
        .set("PIP_NO_INDEX", 1)
        .set(
            "WHEELS",
            fixtures::headers::build_with_curand()?
                .join("nvidia-curand")
                .display(),
        )
        .input("link-only", link_only)
        .run(AUDITWHEEL)?;
    let script = r#"
        test "$(stat -c %s wheelhouse/*.whl)" -lt 100000
        pip install -q --target site wheelhouse/*.whl "$WHEELS"/*linux*.whl
        mkdir driver
        echo 'int cuInit(void) { return 0; }' | gcc -shared -xc - -o driver/libcuda.so.1
        cd site
        env -i LD_LIBRARY_PATH=../driver "$(command -v python)" -c 'import probe; print("cuRAND", probe.library())'
    "#;
    runner.script(script).assert_prints(&["cuRAND 0"])
}
