//! The checks that are too slow or too large for .ci/run.

use anyhow::Result;

use crate::fixtures::{self, Size};
use crate::shell::Run;
use crate::workspace::{Profile, repository};
use crate::{cmd, cross, e2e, release, sweep};

pub fn run() -> Result<()> {
    e2e::run(&e2e::Args {
        large: true,
        profile: Profile::Release,
        ..Default::default()
    })?;
    cmd!(
        std::env::current_exe()?,
        "e2e",
        "cached-changes",
        "--profile=release"
    )
    .envs([("CACHE_SEED", "2"), ("CACHE_STEPS", "100")])
    .run()?;
    sweep::run(&sweep::Args {
        profile: Profile::Release,
        ..Default::default()
    })?;
    cmd!("cargo", "test", "--locked", "can_be_killed")
        .env("KILL_ROUNDS", "200")
        .current_dir(repository())
        .run()?;
    cmd!("cargo", "test", "--locked", "sequences::")
        .env("SEQUENCES", "200")
        .current_dir(repository())
        .run()?;
    cross::cargo(cross::WINDOWS, "test")?
        .arg("--locked")
        .run()?;
    release::prove(&fixtures::build_mirror(Size::Small)?)
}
