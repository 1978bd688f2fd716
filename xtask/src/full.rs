//! What is too slow or too large for .ci/run.

use anyhow::Result;

use crate::shell::{Run, repository};
use crate::{cmd, e2e, fixtures, release};

pub fn run() -> Result<()> {
    e2e::run(&e2e::Args {
        large: true,
        ..Default::default()
    })?;
    cmd!("cargo", "test", "--locked", "can_be_killed")
        .env("KILL_ROUNDS", "200")
        .current_dir(repository())
        .run()?;
    release::prove(&fixtures::mirror(false)?)
}
