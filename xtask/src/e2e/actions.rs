//! The action under act, and the cache against real peers.

use std::process::Command;

use anyhow::{Result, ensure};
use testkit::Server;
use testkit::cache_service::CacheService;

use super::job::{Expect, Job};
use crate::shell::{Run, dev_dir, repository, write};
use crate::{cmd, official_cache, tools};

fn check_out(job: &Job) -> Result<()> {
    let copy = r#"mkdir -p repo/.github/workflows
        git -C "$SOURCE" ls-files -co --exclude-standard -z ':!.github' | tar -C "$SOURCE" --null -T - --ignore-failed-read -cf - | tar -C repo -xf -
        cd repo; cp ../workflow.yml .github/workflows; setup-cuda lock 13.0.99
        git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm test"#;
    job.script(copy)
        .env("SOURCE", repository())
        .text()
        .map(drop)
}

/// Each run has a root of its own, as on a fresh runner.
fn act(job: &Job, mirror: &str, expects_hit: bool, variables: &[String]) -> Result<Command> {
    let mut act = cmd!(
        tools::bin()?.join("act"),
        "push",
        "-P",
        "ubuntu-latest=-self-hosted",
        "--container-daemon-socket",
        "-",
        "--action-offline-mode"
    );
    act.args([
        "--cache-server-addr",
        "127.0.0.1",
        "--artifact-server-addr",
        "127.0.0.1",
        "-s",
        "GITHUB_TOKEN=unused",
    ]);
    act.arg("--cache-server-path")
        .arg(job.path("act-cache"))
        .current_dir(job.path("repo"))
        .env_clear();
    act.env("HOME", job.dir())
        .env("PATH", tools::path()?)
        .env("ACT_DISABLE_VERSION_CHECK", "1");
    act.env(
        "DOCKER_HOST",
        format!("unix://{}", job.path("no-docker").display()),
    );
    let common = [
        format!("MIRROR={mirror}"),
        format!("FIXTURES={}", job.mirror.display()),
        format!("EXPECTED_HIT={expects_hit}"),
        format!(
            "SETUP_CUDA_ROOT={}",
            job.path(&format!("root-{expects_hit}")).display()
        ),
        format!("SETUP_CUDA_SYSROOT={}", job.path("system").display()),
    ];
    act.args(
        common
            .iter()
            .chain(variables)
            .flat_map(|variable| ["--env", variable]),
    );
    Ok(act)
}

pub fn workflow(job: &Job) -> Result<()> {
    check_out(job)?;
    let binary = [format!(
        "SETUP_CUDA_BINARY={}",
        job.path("bin/setup-cuda").display()
    )];
    let mirror = Server::folder(&job.mirror);
    let url = mirror.url();
    let log = act(job, &url, false, &binary)?.failure()?;
    ensure!(
        log.contains("CUDA 13000") && log.contains("Saved libnvvm to the Actions cache"),
        "{log}"
    );
    drop(mirror);
    act(job, &url, true, &binary)?.prints(&[
        "restored from the Actions cache",
        "CUDA 13000",
        "Job succeeded",
    ])
}

pub fn workflow_building_the_binary(job: &Job) -> Result<()> {
    check_out(job)?;
    let home = std::env::var("HOME")?;
    let inherited = |name: &str, folder: &str| {
        format!(
            "{name}={}",
            std::env::var(name).unwrap_or(format!("{home}/{folder}"))
        )
    };
    // A copy of our own dependencies spares it from compiling them again.
    let target = dev_dir()?.join("act-target");
    if !target.exists() {
        std::fs::create_dir(&target)?;
        cmd!(
            "cp",
            "-a",
            crate::shell::target_dir().join("release"),
            &target
        )
        .run()?;
    }
    let variables = [
        inherited("CARGO_HOME", ".cargo"),
        inherited("RUSTUP_HOME", ".rustup"),
        "CARGO_NET_OFFLINE=true".into(),
        format!("CARGO_TARGET_DIR={}", target.display()),
    ];
    let log = act(job, &job.mirror.to_string_lossy(), false, &variables)?.failure()?;
    ensure!(
        log.contains("Build setup-cuda") && log.contains("CUDA 13000"),
        "{log}"
    );
    Ok(())
}

/// Our stand-in for the service must satisfy the official client, and we must satisfy Azurite.
pub fn cache_peers(job: &Job) -> Result<()> {
    let (_azurite, blobs) = official_cache::azurite()?;
    for (v2, blob_store) in [(true, Some(blobs)), (true, None), (false, None)] {
        let service = CacheService::start();
        service.state().blob_store = blob_store;
        let official = |command: &str| -> Result<String> {
            let mut client = official_cache::client(&[command, "key", "payload"])?;
            client
                .envs(service.variables(v2))
                .env("RUNNER_TEMP", job.dir())
                .env("GITHUB_WORKSPACE", job.dir())
                .current_dir(job.dir())
                .text()
        };
        let payload = testkit::archive::noise(1_000_000, 1);
        write(&job.path("payload/file"), &payload)?;
        official("save")?;
        std::fs::remove_dir_all(job.path("payload"))?;
        official("restore")?;
        ensure!(std::fs::read(job.path("payload/file"))? == payload && official("save").is_err());

        let twice = "setup-cuda lock 13.0.99; mkdir -p empty; rm -rf root; setup-cuda install --lockfile cuda.lock --cache true; rm -rf root
            setup-cuda install --lockfile cuda.lock --cache true --mirror empty --json; setup-cuda exec -- nvcc -cubin kernel/small.cu";
        job.script(twice)
            .envs(service.variables(v2))
            .prints(&["\"cache-hit\": true"])?;
    }
    Ok(())
}
