//! Runs tests/projects/workflow.yml under act.
//!
//! The workflow's last step fails on purpose after a cache miss, as a user's build may.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use testkit::Server;

use super::job::{AssertOutput, Job};
use crate::files::dev_dir;
use crate::shell::Run;
use crate::workspace::{repository, target_dir};
use crate::{cmd, tools};

/// What the workflow expects of the Actions cache.
#[derive(PartialEq)]
enum Cache {
    Miss,
    Hit,
}

/// A failed job still saves to the cache, and the next job restores with the mirror gone.
pub fn workflow(job: &Job) -> Result<()> {
    create_repository(job)?;
    let binary = job.path("bin/setup-cuda");
    let variables = [format!("SETUP_CUDA_BINARY={}", binary.display())];
    let mirror = Server::folder(&job.mirror);
    let url = mirror.url();

    let log = act(job, &url, Cache::Miss, &variables)?.read_failure()?;
    ensure!(log.contains("CUDA 13000"), "{log}");
    ensure!(log.contains("Saved libnvvm to the Actions cache"), "{log}");

    drop(mirror);
    act(job, &url, Cache::Hit, &variables)?.assert_prints(&[
        "restored from the Actions cache",
        "CUDA 13000",
        "Job succeeded",
    ])
}

/// With no binary pinned or given, the shim builds one with cargo.
pub fn workflow_building_the_binary(job: &Job) -> Result<()> {
    create_repository(job)?;
    let home = env::var("HOME")?;
    let cargo_home = env::var("CARGO_HOME").unwrap_or(format!("{home}/.cargo"));
    let rustup_home = env::var("RUSTUP_HOME").unwrap_or(format!("{home}/.rustup"));
    let variables = [
        format!("CARGO_HOME={cargo_home}"),
        format!("RUSTUP_HOME={rustup_home}"),
        "CARGO_NET_OFFLINE=true".into(),
        format!("CARGO_TARGET_DIR={}", warm_target_dir()?.display()),
    ];
    let mirror = job.mirror.to_string_lossy();

    let log = act(job, &mirror, Cache::Miss, &variables)?.read_failure()?;
    ensure!(log.contains("Build setup-cuda"), "{log}");
    ensure!(log.contains("CUDA 13000"), "{log}");
    Ok(())
}

/// A copy of our release build, so that the shim need not compile the dependencies again.
fn warm_target_dir() -> Result<PathBuf> {
    let dir = dev_dir()?.join("act-target");
    if !dir.exists() {
        std::fs::create_dir(&dir)?;
        cmd!("cp", "-a", target_dir().join("release"), &dir).run()?;
    }
    Ok(dir)
}

/// Commits the working tree to `repo`, with a lockfile and with the test workflow as its only one.
pub fn create_repository(job: &Job) -> Result<()> {
    let script = r#"
        mkdir -p repo/.github/workflows
        git -C "$SOURCE" ls-files -co --exclude-standard -z ':!.github' |
            tar -C "$SOURCE" --null -T - --ignore-failed-read -cf - |
            tar -C repo -xf -
        cd repo
        cp ../workflow.yml .github/workflows
        setup-cuda lock 13.0.99
        git init -q
        git add .
        git -c user.name=test -c user.email=test@localhost commit -qm test
    "#;
    job.script(script).env("SOURCE", repository()).run_quietly()
}

fn act(job: &Job, mirror: &str, expected: Cache, variables: &[String]) -> Result<Command> {
    let expects_hit = expected == Cache::Hit;
    // Each run has a root of its own, as on a fresh runner.
    let root = job.path(&format!("root-{expects_hit}"));
    let common_variables = [
        format!("MIRROR={mirror}"),
        format!("FIXTURES={}", job.mirror.display()),
        format!("EXPECTED_HIT={expects_hit}"),
        format!("SETUP_CUDA_ROOT={}", root.display()),
        format!("SETUP_CUDA_SYSROOT={}", job.path("system").display()),
    ];
    act_in(job, &[&common_variables, variables].concat())
}

/// Runs the workflow on this machine, without Docker. Each variable is `NAME=value`.
pub fn act_in(job: &Job, variables: &[String]) -> Result<Command> {
    let docker_host = format!("unix://{}", job.path("no-docker").display());
    let mut act = cmd!(tools::bin_dir()?.join("act"), "push");
    act.args(["-P", "ubuntu-latest=-self-hosted"])
        .args(["--container-daemon-socket", "-"])
        .arg("--action-offline-mode")
        .args(["--cache-server-addr", "127.0.0.1"])
        .args(["--artifact-server-addr", "127.0.0.1"])
        .args(["-s", "GITHUB_TOKEN=unused"])
        .arg("--cache-server-path")
        .arg(job.path("act-cache"))
        .current_dir(job.path("repo"))
        .env_clear()
        .env("HOME", job.dir())
        .env("PATH", tools::search_path()?)
        .env("ACT_DISABLE_VERSION_CHECK", "1")
        .env("DOCKER_HOST", docker_host);
    for variable in variables {
        act.args(["--env", variable]);
    }
    Ok(act)
}
