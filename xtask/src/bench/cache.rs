//! Saving and restoring, against a cold install and the official client on the same server.

use std::process::Command;

use anyhow::{Result, ensure};
use testkit::Throttle;
use testkit::cache_service::{CacheService, Entry};

use super::measure::{Bench, Measurement};
use super::report::{Baseline, Goal, Report};
use super::workload::{Selection, Workload};
use super::{MB, megabytes};
use crate::fixtures::{self, Size};
use crate::official_cache;
use crate::shell::Run;

/// The key under which the official client saves the toolkit.
const OFFICIAL_KEY: &str = "official";
const RESTORE: &str = "With cuBLAS and cuRAND, from the cache";
const TOTAL_MB_PER_SECOND: u64 = 150;

pub fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let cache = CacheBench {
        bench,
        workload: Workload::new(&mirror, Selection::WithLibraries),
        service: CacheService::start(),
    };
    // The last saves leave the entries that the restores read.
    let [save, official_save] = bench.measure([&|| cache.our_save(), &|| cache.official_save()])?;
    let [restore, official_restore, cold_install] = bench.measure([
        &|| Ok(cache.our_restore()),
        &|| cache.official_restore(),
        &|| Ok(cache.workload.install(bench)),
    ])?;
    let limited_restore = cache.measure_limited_restore()?;
    let our_mb = cache.megabytes_saved_by(Client::Ours);
    let official_mb = cache.megabytes_saved_by(Client::Official);

    let case = format!("With cuBLAS and cuRAND, saving {our_mb:.0} MB");
    let official = format!("official client ({official_mb:.0} MB)");
    let baseline = Baseline::new(&official, official_save.seconds);
    report.row(&case, save, baseline, Goal::AtMost(1.0));

    let baseline = Baseline::new("our cold install", cold_install.seconds);
    report.row(RESTORE, restore, baseline, Goal::FasterBy(2.5));

    let baseline = Baseline::new("official client", official_restore.seconds);
    report.row(RESTORE, restore, baseline, Goal::FasterBy(1.5));

    let case = format!("{RESTORE}, {TOTAL_MB_PER_SECOND} MB/s in all");
    let baseline = Baseline::new("transfer", our_mb / TOTAL_MB_PER_SECOND as f64);
    report.row(&case, limited_restore, baseline, Goal::AtMost(1.2));
    Ok(())
}

#[derive(Clone, Copy)]
enum Client {
    Ours,
    Official,
}

impl Client {
    fn saved(self, entry: &Entry) -> bool {
        match self {
            Self::Ours => entry.key != OFFICIAL_KEY,
            Self::Official => entry.key == OFFICIAL_KEY,
        }
    }
}

struct CacheBench<'a> {
    bench: &'a Bench,
    workload: Workload,
    service: CacheService,
}

impl CacheBench<'_> {
    /// Runs the action's main step, and returns its post step, which saves.
    fn our_save(&self) -> Result<Command> {
        self.clear_entries_of(Client::Ours);
        let mirror = self.workload.server.url();
        let components = self.workload.selection.input();
        self.bench
            .post_step_after_main(&mirror, components, &self.service)
    }

    fn official_save(&self) -> Result<Command> {
        self.clear_entries_of(Client::Official);
        self.workload
            .install(self.bench)
            .arg("--install-dir")
            .arg(self.bench.work_dir().join("cuda"))
            .run_quietly()?;
        let client = official_cache::client(&["save", OFFICIAL_KEY, "cuda"])?;
        Ok(self.with_cache(client))
    }

    fn our_restore(&self) -> Command {
        self.with_cache(self.workload.install(self.bench))
    }

    fn official_restore(&self) -> Result<Command> {
        let client = official_cache::client(&["restore", OFFICIAL_KEY, "cuda"])?;
        Ok(self.with_cache(client))
    }

    fn measure_limited_restore(&self) -> Result<Measurement> {
        self.service.server.throttle(Throttle {
            in_all: Some(TOTAL_MB_PER_SECOND * MB),
            each_connection: None,
        });
        let mirror = &self.workload.server;
        // Discards the requests of earlier runs.
        mirror.take_requests();
        let [restore] = self.bench.measure([&|| Ok(self.our_restore())])?;
        for request in mirror.take_requests() {
            let is_manifest = request.path.ends_with(".json");
            ensure!(is_manifest, "the restore downloaded a package");
        }
        Ok(restore)
    }

    fn with_cache(&self, command: Command) -> Command {
        self.bench.with_cache(command, &self.service)
    }

    /// Entries are blanked, not removed, since the service identifies them by index.
    fn clear_entries_of(&self, client: Client) {
        for entry in &mut self.service.state().entries {
            if client.saved(entry) {
                *entry = Entry::default();
            }
        }
    }

    fn megabytes_saved_by(&self, client: Client) -> f64 {
        let state = self.service.state();
        let entries = state.entries.iter().filter(|entry| client.saved(entry));
        megabytes(entries.map(|entry| entry.size).sum())
    }
}
