//! The Actions cache, against other people's implementations.
//!
//! The official client must work with our stand-in service, and setup-cuda with Azurite.

use std::fs;

use anyhow::{Result, ensure};
use testkit::archive::noise;
use testkit::cache_service::CacheService;

use super::job::{AssertOutput, Job};
use crate::files::write;
use crate::official_cache::{self, Azurite};
use crate::shell::Run;

const PAYLOAD_BYTES: usize = 1_000_000;

#[derive(PartialEq)]
enum Protocol {
    V1,
    V2,
}

/// The environment that points a client at a service.
type Variables = [(&'static str, String)];

pub fn compatibility(job: &Job) -> Result<()> {
    let azurite = Azurite::start()?;
    check_both_clients(job, Protocol::V2, Some(&azurite))?;
    check_both_clients(job, Protocol::V2, None)?;
    check_both_clients(job, Protocol::V1, None)
}

fn check_both_clients(job: &Job, protocol: Protocol, azurite: Option<&Azurite>) -> Result<()> {
    let service = CacheService::start();
    if let Some(azurite) = azurite {
        service.state().blob_store = Some(azurite.blob_url_template.clone());
    }
    let variables = service.variables(protocol == Protocol::V2);
    official_client_saves_and_restores(job, &variables)?;
    setup_cuda_saves_and_restores(job, &variables)
}

fn official_client_saves_and_restores(job: &Job, variables: &Variables) -> Result<()> {
    let payload = noise(PAYLOAD_BYTES, 1);
    write(&job.path("payload/file"), &payload)?;
    run_official_client(job, variables, "save")?;
    fs::remove_dir_all(job.path("payload"))?;
    run_official_client(job, variables, "restore")?;

    let restored = fs::read(job.path("payload/file"))?;
    ensure!(restored == payload, "the restored file differs");
    let second_save = run_official_client(job, variables, "save");
    ensure!(second_save.is_err(), "the same key was saved twice");
    Ok(())
}

fn run_official_client(job: &Job, variables: &Variables, command: &str) -> Result<()> {
    official_cache::client(&[command, "key", "payload"])?
        .envs(variables.to_vec())
        .env("RUNNER_TEMP", job.dir())
        .env("GITHUB_WORKSPACE", job.dir())
        .current_dir(job.dir())
        .run_quietly()
}

/// The second install has an empty mirror, so its files can only come from the cache.
fn setup_cuda_saves_and_restores(job: &Job, variables: &Variables) -> Result<()> {
    let script = r"
        setup-cuda lock 13.0.99
        mkdir -p empty
        rm -rf root
        setup-cuda install --lockfile cuda.lock --cache true
        rm -rf root
        setup-cuda install --lockfile cuda.lock --cache true --mirror empty --json
        setup-cuda exec -- nvcc -cubin kernel/small.cu
    ";
    job.script(script)
        .envs(variables.to_vec())
        .assert_prints(&[r#""cache-hit": true"#])
}
