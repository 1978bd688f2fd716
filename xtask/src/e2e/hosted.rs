//! Runs what .github/ runs on GitHub, here: the Linux rows of hosted.yml under act, and the scripts.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testkit::{Server, serve_folder};

use super::actions::{act_in, create_repository};
use super::job::{AssertOutput, Job};
use crate::files::write;
use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::repository;

/// The jobs, in an order that their `needs` allow. `origin` is run by [`scripts`].
const JOBS: [&str; 6] = ["readme", "save", "restore", "compat", "libraries", "linux"];

/// Stands in for the download of the run's build.
const USE_BUILD: &str = "\
name: Use the local build
description: The binary is named in SETUP_CUDA_BINARY already.
runs: {using: composite, steps: [{shell: bash, run: 'true'}]}
";

/// compat runs ldconfig, which must change nothing outside the scenario's mount namespace.
const HIDE_LOADER_FILES: &str = "
    mkdir -p etc/upper etc/work
    mount -t overlay overlay -o lowerdir=/etc,upperdir=etc/upper,workdir=etc/work /etc
    mount -t tmpfs fresh /var/cache/ldconfig
";

pub fn workflow(job: &Job) -> Result<()> {
    job.script(HIDE_LOADER_FILES).run()?;
    create_repository(job)?;
    write(
        &job.path("repo/.github/actions/use-build/action.yml"),
        USE_BUILD,
    )?;
    let scripts = repository().join(".github/scripts");
    crate::cmd!("cp", "-a", scripts, job.path("repo/.github")).run()?;
    let text = fs::read_to_string(repository().join(".github/workflows/hosted.yml"))?;
    let hosted: Value = serde_yaml::from_str(&text)?;
    let mirror = Server::folder(&fixtures::mirror_dir(Size::Large)?);

    for name in JOBS {
        let rows = rows_for_the_mirror(&hosted["jobs"][name]["strategy"]["matrix"]);
        ensure!(!rows.is_empty(), "no row of `{name}` can run here");
        for row in rows {
            let one = for_the_mirror(hosted["jobs"][name].clone(), row)?;
            let workflow = json!({ "on": "push", "jobs": { name: one } });
            write(
                &job.path("repo/.github/workflows/workflow.yml"),
                workflow.to_string(),
            )?;
            // Each row starts on a fresh runner, whose /usr/local goes with its mount namespace.
            let binary = job.path("bin/setup-cuda");
            let variables = [
                format!("SETUP_CUDA_BINARY={}", binary.display()),
                format!("SETUP_CUDA_MIRROR={}", mirror.url()),
                format!("SETUP_CUDA_ROOT={}", job.path("root").display()),
            ];
            job.script("rm -rf root; mount -t tmpfs fresh /usr/local")
                .run()?;
            let outcome = act_in(job, &variables)?.assert_prints(&["Job succeeded"]);
            job.script("umount /usr/local").run()?;
            outcome.with_context(|| format!("in {workflow}"))?;
        }
    }
    Ok(())
}

/// The rows for x64 Linux that need nothing but redist archives which the mirror has.
fn rows_for_the_mirror(matrix: &Value) -> Vec<Value> {
    let Some(rows) = matrix["include"].as_array() else {
        return vec![json!({ "os": "ubuntu-latest" })];
    };
    let mut rows = rows.clone();
    rows.retain(|row| {
        let os = row["os"].as_str().unwrap_or_default();
        let is_x64_linux = os.starts_with("ubuntu") && !os.ends_with("-arm");
        let is_redist = row["source"].is_null() || row["source"] == "redist";
        // nvcc 11.8 would have the job install a compiler.
        let is_in_mirror = row["components"] != "tensorrt" && row["cuda"] != "11.8";
        is_x64_linux && is_redist && is_in_mirror && row["container"].is_null()
    });
    rows
}

/// One row of a job, with the mirror's releases in place of NVIDIA's.
fn for_the_mirror(mut job: Value, mut row: Value) -> Result<Value> {
    if row["method"].is_string() {
        let is_12 = row["cuda"]
            .as_str()
            .is_some_and(|cuda| cuda.starts_with("12"));
        row["cuda"] = json!(if is_12 { "12.6.99" } else { "13.0.99" });
    }
    let fields = job.as_object_mut().context("no such job")?;
    // Each job runs alone, so it cannot ask about the others.
    fields.remove("needs");
    fields.remove("if");
    fields.remove("container");
    job["runs-on"] = json!("ubuntu-latest");
    job["strategy"] = json!({ "matrix": { "include": [row] } });
    for step in job["steps"].as_array_mut().context("no steps")? {
        if step["uses"] != "./" {
            continue;
        }
        // This makes the mirror's index beat the catalog.
        step["with"]["check-latest"] = json!(true);
        // It has cuBLAS and cuDNN only for CUDA 13, and no NVRTC.
        if step["with"]["cudnn"].is_string() {
            step["with"]["cuda-version"] = json!("13.0");
            step["with"]["components"] = json!("cublas nvrtc?");
        }
    }
    Ok(job)
}

/// Each check of origin.sh passes and fails when it should, and a release survives its failures.
pub fn scripts(job: &Job) -> Result<()> {
    let with_ranges = Server::folder(&job.mirror);
    let dir = job.mirror.clone();
    let without_ranges = Server::new(move |request| serve_folder(&dir, &request.without_range()));
    let origin = |server: &Server, arguments: &str| {
        let mut script = job.script(&format!("$SOURCE/.github/scripts/origin.sh {arguments}"));
        script
            .env("SOURCE", repository())
            .env("SETUP_CUDA_BINARY", "setup-cuda")
            .env("SETUP_CUDA_MIRROR", server.url());
        script
    };
    origin(&with_ranges, "ranges 13.0 libnvvm").assert_prints(&["serves ranges"])?;
    origin(&without_ranges, "ranges 13.0 libnvvm").assert_fails_with("ignores ranges")?;
    origin(&with_ranges, "blocks 13.0 libnvvm").assert_prints(&["has 6 xz blocks"])?;
    origin(&with_ranges, "blocks 13.0 libnvvm one").assert_fails_with("has 6 xz blocks")?;
    origin(&with_ranges, "blocks 13.0 cuda_nvtx one").assert_prints(&["has 1 xz blocks"])?;
    origin(&with_ranges, "blocks 13.0 cuda_nvtx several").assert_fails_with("is one xz block")?;
    origin(&with_ranges, "stubs 13.0 cuda_cudart").assert_prints(&["/libcuda.so"])?;
    origin(&with_ranges, "stubs 13.0 cuda_nvtx").assert_fails_with("has no stubs")?;

    job.script("source release.sh")
        .env("SOURCE", repository())
        .run_quietly()
}

pub fn timing(job: &Job) -> Result<()> {
    let script = r#"
        step=$SOURCE/.github/scripts/timing.sh
        export SET=compiler IMAGE=here RUNNER_OS=Linux
        for TOOL in uv micromamba setup-cuda; do
            export TOOL RUNNER_TEMP=$PWD/temp-$TOOL
            mkdir "$RUNNER_TEMP"
            "$step" start
            if [ $TOOL = setup-cuda ]; then
                eval "$(setup-cuda exec 13.0.99 setup-cuda env)"
            else
                "$step" install
            fi
            "$step" stop times
        done
        SET=libraries "$step" stop times
        "$step" table times
    "#;
    let uv = crate::tools::conda_env("uv", &["uv"])?.join("bin");
    let path = format!(
        "{}:{}:{}",
        job.path("bin").display(),
        uv.display(),
        std::env::var("PATH")?
    );
    // The package managers need this machine's settings.
    crate::cmd!("bash", "-euo", "pipefail", "-c", script)
        .current_dir(job.dir())
        .env("PATH", path)
        .env("SOURCE", repository())
        .env("SETUP_CUDA_MIRROR", &job.mirror)
        .env("SETUP_CUDA_ROOT", job.path("root"))
        .assert_prints(&[
            "| Tool | here, compiler | here, libraries |",
            "\n| uv | ",
            " | - |\n",
        ])
}
