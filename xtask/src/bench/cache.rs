//! Saving and restoring, against a cold install and the official client on the same server.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::Throttle;
use testkit::cache_service::CacheService;

use super::install::Set;
use super::measure::{Bench, Goal};
use crate::shell::Run;
use crate::{fixtures, official_cache};

pub fn run(bench: &mut Bench) -> Result<()> {
    let (set, service) = (
        Set::new(&fixtures::mirror(true)?, true),
        CacheService::start(),
    );
    let with_cache = |mut command: Command| {
        command
            .envs(service.variables(true))
            .env("SETUP_CUDA_CACHE", "true");
        command
            .env("RUNNER_TEMP", bench.work())
            .env("GITHUB_WORKSPACE", bench.work())
            .current_dir(bench.work());
        command
    };
    let forget = |ours: bool| {
        service
            .state()
            .entries
            .iter_mut()
            .filter(|entry| (entry.key != "official") == ours)
            .for_each(|entry| *entry = Default::default())
    };
    let our_save = || {
        forget(true);
        let (mut main, state) = (
            with_cache(bench.ours(&set.server.url(), "action main")),
            bench.work().join("state"),
        );
        main.env("INPUT_CUDA-VERSION", "13.0.99")
            .env("INPUT_COMPONENTS", set.components)
            .env("GITHUB_STATE", &state)
            .text()?;
        let mut post = with_cache(bench.ours(&set.server.url(), "action post"));
        post.env(
            "STATE_pending",
            std::fs::read_to_string(state)?
                .lines()
                .nth(1)
                .context("no state")?,
        );
        Ok(post)
    };
    let their_save = || {
        forget(false);
        set.ours(bench)
            .arg("--install-dir")
            .arg(bench.work().join("cuda"))
            .text()?;
        official_cache::client(&["save", "official", "cuda"]).map(with_cache)
    };
    let [saved, official_saved] = bench.race([&our_save, &their_save])?;

    let our_restore = || Ok(with_cache(set.ours(bench)));
    let their_restore = || official_cache::client(&["restore", "official", "cuda"]).map(with_cache);
    let [restored, official_restored, cold] =
        bench.race([&our_restore, &their_restore, &|| Ok(set.ours(bench))])?;
    service.server.throttle(Throttle {
        in_all: Some(150_000_000),
        each_connection: None,
    });
    set.server.take_requests();
    let [limited] = bench.race([&our_restore])?;
    ensure!(
        set.server
            .take_requests()
            .iter()
            .all(|request| request.path.ends_with(".json")),
        "the restore downloaded a package"
    );

    let megabytes = |ours: bool| -> f64 {
        service
            .state()
            .entries
            .iter()
            .filter(|entry| (entry.key != "official") == ours)
            .map(|entry| entry.size as f64 / 1e6)
            .sum()
    };
    let official = format!("official client ({:.0} MB)", megabytes(false));
    bench.report(
        &format!("save ({:.0} MB)", megabytes(true)),
        saved,
        &official,
        official_saved.seconds,
        Goal::AtMost(1.0),
    );
    bench.report(
        "restore",
        restored,
        "our cold install",
        cold.seconds,
        Goal::FasterBy(2.5),
    );
    bench.report(
        "restore",
        restored,
        "official client",
        official_restored.seconds,
        Goal::FasterBy(1.5),
    );
    bench.report(
        "restore, 150 MB/s in all",
        limited,
        "transfer",
        megabytes(true) / 150.0,
        Goal::AtMost(1.2),
    );
    Ok(())
}
